"""Run a sweep's cases through pytest-benchmark: `pytest suites --benchmark-only`.

A test that asks for `measure` is run once for each row of the sweep. It is checked as in
`workdepth run`, but in one process and timed by pytest-benchmark, with the device synchronised.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pytest

from workdepth.errors import UsageError
from workdepth.implementations.registry import Entrant, Unsupported
from workdepth.results import store

from . import alone, provenance
from .agenda import draw_up
from .contest import timing_columns
from .rigs import Sample, get_rig, measured_profile
from .rows import RowMaker, degree_rows, describe_graph
from .spec import Spec
from .sweep import GraphSource, load_sweep
from .trial import Trial

_OPTIONS = {
    **dict.fromkeys(("graph", "op", "impl", "device", "reduce", "dtype", "layout", "plugin"), str),
    **dict.fromkeys(("width", "heads"), int),
}


@dataclass(frozen=True)
class Row:
    spec: Spec
    source: GraphSource
    entrant: Entrant


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("workdepth")
    group.addoption("--sweep", default="quick", help="a built-in sweep, or a TOML file")
    group.addoption("--out", type=Path, help="also write results.csv, into this new folder")
    for name, kind in _OPTIONS.items():
        group.addoption(f"--{name}", action="append", type=kind, help="as in `workdepth run`")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "measure" not in metafunc.fixturenames:
        return
    option = metafunc.config.getoption
    try:
        agenda = draw_up(
            load_sweep(option("sweep"), **{name: option(f"--{name}") for name in _OPTIONS})
        )
    except UsageError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
    rows = [
        Row(spec, agenda.graphs[spec.graph], each)
        for spec, entrants in agenda.cases.items()
        for each in entrants
    ]
    names = [f"{_group(row.spec)}-{row.entrant.label.removesuffix(' default')}" for row in rows]
    metafunc.parametrize("measure", rows, ids=names, indirect=True)


@pytest.fixture(scope="session")
def results(pytestconfig: pytest.Config) -> Iterator[store.Store | None]:
    folder = pytestconfig.getoption("out")
    if folder is None:
        yield None
        return
    with store.open_store(folder) as opened:
        if len(opened.run.table):
            pytest.exit(f"{folder} holds results already", pytest.ExitCode.USAGE_ERROR)
        yield opened


@pytest.fixture
def measure(
    request: pytest.FixtureRequest, benchmark: Any, results: store.Store | None
) -> Callable[[], None]:
    row: Row = request.param
    spec, implementation = row.spec, row.entrant.implementation

    def run() -> None:
        if spec.cache == "cold":
            pytest.skip("pytest-benchmark cannot empty the caches between calls")
        try:
            if refusal := implementation.refusal(spec):
                raise Unsupported(refusal)
            trial = alone.checked_trial(spec, row.source, row.entrant)
        except Unsupported as reason:
            pytest.skip(str(reason))
        call, wait = trial.call, trial.rig.synchronize
        benchmark.group = _group(spec)
        benchmark.extra_info |= asdict(spec) | {
            "impl": implementation.name,
            "config": row.entrant.config,
        }
        benchmark(call if spec.device == "cpu" else lambda: (call(), wait()))
        if results and benchmark.stats:
            _record(results, row, trial, benchmark.stats.stats.data)

    return run


def _group(spec: Spec) -> str:
    weights = "weighted" if spec.weighted else ""
    axes = (
        spec.op,
        spec.graph,
        f"k{spec.width}",
        f"h{spec.heads}",
        spec.reduce,
        weights,
        spec.dtype,
    )
    storage = spec.layout, spec.dense_layout, spec.order, spec.device
    return "-".join(filter(None, (*axes, *storage)))


def _record(results: store.Store, row: Row, trial: Trial, times: list[float]) -> None:
    spec, graph, profile = row.spec, alone.read(row.source), measured_profile(row.spec.device)
    machine = provenance.host() | (
        {"gpu": get_rig("cuda").describe()} if spec.device == "cuda" else {}
    )
    name = provenance.machine_name(machine)
    if spec.graph not in results.run.graphs:
        results.add_degrees(degree_rows(spec.graph, graph.matrix))
        results.describe(graphs={spec.graph: describe_graph(row.source, graph)})
    profiles = {store.profile_key(name, spec.device, spec.threads): asdict(profile)}
    results.describe(machines={name: machine}, profiles=profiles)
    make_row = RowMaker.of(name, spec, results.run.graphs[spec.graph], trial.case.host, profile)
    samples = [Sample(time, float("nan")) for time in times]
    columns = make_row(row.entrant, trial.conclude(profile) | timing_columns(samples))
    # Consecutive samples share their disturbances, so ten runs of them stand for rounds.
    rounds = [
        {"id": columns["id"], "round": 10 * i // len(times), "time_s": t}
        for i, t in enumerate(times)
    ]
    results.add([columns], rounds)
