"""Each engine as a contestant in each vertex program, and `workdepth`: the fastest way we have."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from workdepth.bench.case import Case
from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Metrics, Results
from workdepth.graphs.graph import Array
from workdepth.workloads.programs import als, cosegmentation, ranking_operation
from workdepth.workloads.programs.engines import run_program
from workdepth.workloads.programs.execution import Outcome
from workdepth.workloads.programs.propagation import propagation_program
from workdepth.workloads.programs.ranking import Surfer
from workdepth.workloads.programs.traffic import Traffic, count_traffic
from workdepth_kernels import PreparedGraph, prepare

from .registry import implementation

ours = partial(implementation, role="ours", pool="workdepth")
Run = Callable[..., Array]  # `run_program` with its graph and engine settled; gives the values

CONTESTANTS: dict[str, dict[str, str]] = {
    "workdepth-mapreduce": {"engine": "mapreduce"},
    "workdepth-pregel": {"engine": "pregel"},
    "workdepth-graphlab-vertex": {"engine": "graphlab", "consistency": "vertex"},
    "workdepth-graphlab-edge": {"engine": "graphlab", "consistency": "edge"},
    "workdepth-graphlab-full": {"engine": "graphlab", "consistency": "full"},
    "workdepth-graphlab-priority": {"engine": "graphlab", "scheduler": "priority"},
    "workdepth-powergraph": {"engine": "powergraph"},
}


@dataclass(frozen=True)
class Job:
    graph: PreparedGraph
    solve: Callable[[Run], Array]
    error: Callable[[Array], float] | None = None  # of the values, where each iteration has one


def _error_of(case: Case, error: Callable[[Results, Dataset], float], result: Array) -> float:
    return error({"out": result}, case.arrays.dataset)


def _pagerank(case: Case) -> Job:
    """Always in float64: float32's rounding at a hub passes the tolerance, and never settles."""
    graph = prepare(case.host.astype(np.float64))
    surfer = Surfer.of(graph)
    program = surfer.program(ranking_operation.ERRORS[case.dtype])
    return Job(
        graph,
        lambda run: surfer.ranks(run(program, surfer.share, most_iterations=1000)),
        lambda values: _error_of(case, ranking_operation.l1_error, surfer.ranks(values)),
    )


def _als(case: Case) -> Job:
    graph = als.bipartite(case.host)
    program, users = als.als_program(graph, case.width), np.arange(case.rows)
    return Job(
        prepare(graph),
        lambda run: run(program, case.start, active=users),
        partial(_error_of, case, als.held_out_error),
    )


def _cosegmentation(case: Case) -> Job:
    def smooth(run: Run, evidence: Array) -> Array:
        program = propagation_program(evidence, cosegmentation.COUPLING, cosegmentation.TOLERANCE)
        return run(program, evidence)

    return Job(
        prepare(case.host),
        lambda run: cosegmentation.cosegment(case.colours, case.guess, partial(smooth, run)),
    )


JOBS = {"pagerank": _pagerank, "als": _als, "cosegmentation": _cosegmentation}


def _enter(job_of: Callable[[Case], Job], options: dict[str, Any], case: Case) -> Callable[[], Any]:
    job, outcomes = job_of(case), list[Outcome]()

    def call(**more: Any) -> Array:
        def run(program: Any, initial: Array, **start: Any) -> Array:
            outcomes.append(run_program(program, job.graph, initial, **options, **start, **more))
            return outcomes[-1].values

        outcomes.clear()
        return job.solve(run)

    def metrics() -> Metrics:
        curve: dict[str, list[float]] = {"updates_so_far": [], "error_so_far": []}
        if error := job.error:

            def watch(outcome: Outcome) -> None:
                curve["updates_so_far"].append(outcome.updates)
                curve["error_so_far"].append(error(outcome.values))

            call(watch=watch)
        sent = sum((count_traffic(each, job.graph, case.parts) for each in outcomes), Traffic())
        counts = "iterations", "steps", "updates"
        totals = {name: sum(getattr(each, name) for each in outcomes) for name in counts}
        return {**totals, "messages": sent.messages, "message_bytes": sent.bytes, **curve}

    case.report(metrics)
    return call


for op, each_job in JOBS.items():
    for name, each_options in CONTESTANTS.items():
        ours(op, name=name)(partial(_enter, each_job, each_options))
    if op != "pagerank":
        ours(op, name="workdepth")(partial(_enter, each_job, {"engine": "graphlab"}))


@ours("pagerank", name="workdepth")
def fused_pagerank(case: Case) -> Callable[[], Array]:
    surfer, least_change = Surfer.of(case.host, dtype=case.dtype), float(case.least_change[0])
    case.report(lambda: {"iterations": surfer.iterate(least_change)[1]})
    return lambda: surfer.iterate(least_change)[0]
