"""Run a sweep's cases through pytest-benchmark: `pytest suites --benchmark-only`.

A test that asks for `measure` is run once for each row of the sweep. It is checked as in
`workdepth run`, but in one process and timed by pytest-benchmark, with the device synchronised.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from workdepth.axes import OPTIONAL
from workdepth.errors import UsageError
from workdepth.implementations.registry import Unsupported
from workdepth.results.store import open_store
from workdepth_kernels.devices import get_device

from . import alone, provenance
from .agenda import draw_up
from .contest import timing_columns
from .ledger import Ledger
from .rigs import Sample, get_rig, measured_profile
from .spec import Spec
from .sweep import load_sweep
from .trial import outcome_of

_OPTIONS = {
    **dict.fromkeys(
        ("graph", "op", "impl", "device", "reduce", "phase", "dtype", "layout", "plugin"), str
    ),
    **dict.fromkeys(("width", "heads", "layers", "parts"), int),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("workdepth")
    group.addoption("--sweep", default="quick", help="a built-in sweep, or a TOML file")
    group.addoption("--out", type=Path, help="also write results.csv, into this new folder")
    for name, kind in _OPTIONS.items():
        group.addoption(f"--{name}", action="append", type=kind, help="as in `workdepth run`")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    """Options that choose rows leave out the benchmarks that are not rows."""
    if any(config.getoption(f"--{name}") for name in _OPTIONS):
        items[:] = [item for item in items if "measure" in item.fixturenames]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "measure" not in metafunc.fixturenames:
        return
    option = metafunc.config.getoption
    try:
        agenda = draw_up(
            load_sweep(option("sweep"), **{name: option(f"--{name}") for name in _OPTIONS})
        )
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    rows = [
        (spec, agenda.graphs[spec.graph], each)
        for spec, entrants in agenda.cases.items()
        for each in entrants
    ]
    names = [f"{_group(spec)}-{each.label.removesuffix(' default')}" for spec, _, each in rows]
    metafunc.parametrize("measure", rows, ids=names, indirect=True)


@pytest.fixture(scope="session")
def ledger(pytestconfig: pytest.Config) -> Iterator[Ledger | None]:
    folder = pytestconfig.getoption("out")
    if folder is None:
        yield None
        return
    with open_store(folder) as store:
        if len(store.run.table):
            pytest.exit(f"{folder} holds results already", pytest.ExitCode.USAGE_ERROR)
        yield Ledger(store, {})


@pytest.fixture
def measure(
    request: pytest.FixtureRequest, benchmark: Any, ledger: Ledger | None
) -> Callable[[], None]:
    spec, source, entrant = request.param

    def record(outcome: dict[str, Any], rounds: list[list[Sample]]) -> None:
        if ledger:
            graph = alone.read(source)
            gpu = None if spec.device == "cpu" else get_rig("cuda").describe()
            ledger.note_machine(spec.device, provenance.machine(gpu))
            ledger.note_graph(spec.graph, source, graph)
            ledger.note_profile(spec, measured_profile(spec.device))
            ledger.add(spec, entrant, graph.matrix, outcome, rounds)

    def run() -> None:
        try:
            if spec.cache == "cold":
                raise Unsupported("pytest-benchmark cannot empty the caches between calls")
            trial = alone.checked_trial(spec, source, entrant)
            call, wait = trial.call, trial.rig.synchronize
            benchmark.group = _group(spec)
            benchmark.extra_info |= asdict(spec) | {
                "impl": entrant.implementation.name,
                "config": entrant.config,
            }
            benchmark(call if spec.device == "cpu" else lambda: (call(), wait()))
            outcome = trial.conclude(
                measured_profile(spec.device) if ledger else get_device(spec.device).profile()
            )
        except Exception as error:
            record(outcome_of(error), [])
            if isinstance(error, Unsupported):
                pytest.skip(str(error))
            raise
        if benchmark.stats:
            samples = [Sample(time, float("nan")) for time in benchmark.stats.stats.data]
            # Consecutive samples share their disturbances, so ten runs of them stand for rounds.
            step = -(-len(samples) // 10)
            rounds = [samples[first : first + step] for first in range(0, len(samples), step)]
            record(outcome | timing_columns(samples), rounds)

    return run


def _group(spec: Spec) -> str:
    problem = f"{spec.op}-{spec.graph}-k{spec.width}-h{spec.heads}-{spec.reduce}-{spec.dtype}"
    weights = "-weighted" if spec.weighted else ""
    unusual = (
        f"-{axis}={getattr(spec, axis)}"
        for axis in ("layers", "parts", "phase")
        if getattr(spec, axis) != OPTIONAL[axis]
    )
    where = f"{spec.layout}-{spec.dense_layout}-{spec.order}-{spec.device}"
    return f"{problem}{weights}{''.join(unusual)}-{where}"
