"""Run a case in this process, with no workers: for a profiler, and for pytest-benchmark."""

import os
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from workdepth import graphs
from workdepth.errors import UsageError
from workdepth.implementations.loading import implementations
from workdepth.implementations.registry import Entrant, Unsupported
from workdepth.results.store import read_run

from .case import Arrays
from .catalogue import OPERATIONS
from .provenance import code_hash
from .rigs import get_rig
from .spec import Spec
from .sweep import GraphSource
from .trial import Trial, WrongResultError
from .workers import thread_variables


@lru_cache(maxsize=1)
def read(source: GraphSource) -> graphs.Graph:
    return graphs.read_graph(source.source, source.options)


@lru_cache(maxsize=2)
def _arrays(spec: Spec, source: GraphSource, exact: bool) -> Arrays:
    matrix: Any = graphs.reorder(read(source).matrix, spec.order, spec.seed)
    return Arrays(spec, OPERATIONS[spec.op].dataset(spec, matrix, exact), get_rig(spec.device))


def checked_trial(spec: Spec, source: GraphSource, entrant: Entrant) -> Trial:
    if refusal := entrant.implementation.refusal(spec):
        raise Unsupported(refusal)
    if OPERATIONS[spec.op].probe:
        Trial(entrant, _arrays(spec, source, exact=True))
    return Trial(entrant, _arrays(spec, source, exact=False))


def rerun_row(
    folder: Path, row_id: str, plugins: Sequence[Path], calls: int
) -> tuple[float, float, bool]:
    """A row's stored time, the time of a call now, and whether the code is the same."""
    import numba

    run = read_run(folder)
    rows = run.table[run.table["id"] == row_id].to_dict("records")
    if not rows:
        raise UsageError(f"{folder}: no row has the id {row_id!r}")
    row = rows[0]
    spec, graph = Spec(*(row[field.name] for field in fields(Spec))), run.graphs[row["graph"]]
    source = GraphSource(graph["source"], graphs.ReadOptions(**graph["options"]))
    if graphs.fingerprint(source.source, source.options) != graph["fingerprint"]:
        raise UsageError(f"{source.source}: has changed since the row was measured")
    entrants = [
        entrant
        for each in implementations(plugins)
        for entrant in each.entrants
        if (each.op, each.device, each.name, entrant.config)
        == (spec.op, spec.device, row["impl"], row["config"])
    ]
    if not entrants:
        raise UsageError(f"{row['impl']} is not known here: name its file with --plugin")
    os.environ |= thread_variables(spec.threads, ["OMP", "MKL"])  # for libraries not yet loaded
    numba.set_num_threads(min(spec.threads, numba.config.NUMBA_NUM_THREADS))
    try:
        trial = checked_trial(spec, source, entrants[0])
    except (WrongResultError, Unsupported) as error:
        raise UsageError(f"{row['impl']}: {error}") from None
    is_cold = spec.cache == "cold"
    samples = [
        trial.rig.sample(trial.call, 1 if is_cold else calls, is_cold)
        for _ in range(calls if is_cold else 1)
    ]
    is_same = row["code_hash"] == code_hash(entrants[0].implementation)
    return row["time_s"], sum(sample.time_s for sample in samples) / len(samples), is_same
