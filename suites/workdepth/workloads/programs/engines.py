"""Four ways to run one vertex program. Each function here is one iteration of an engine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workdepth.graphs.graph import Array

from .execution import Execution, Outcome
from .network import Network
from .program import NotConvergedError, VertexProgram

ENGINES = ("mapreduce", "pregel", "graphlab", "powergraph")
CONSISTENCIES = ("vertex", "edge", "full")
SCHEDULERS = ("sweep", "priority")
Watch = Callable[[Outcome], object]


def run_program(
    program: VertexProgram,
    a: Any,
    initial: ArrayLike,
    engine: str = "powergraph",
    *,
    consistency: str = "edge",
    scheduler: str = "sweep",
    active: ArrayLike | None = None,
    most_iterations: int = 10_000,
    watch: Watch | None = None,
) -> Outcome:
    """Run until no vertex has news. The entry (u, v) of `a` is an edge from u to v.

    `initial` has a row for each vertex; float32 stays so, and other types become float64.
    `active`, as ids or a mask, are the vertices that run first: by default all. `consistency` and
    `scheduler` are GraphLab's. `watch` is called after each iteration.
    """
    _require_among("engine", engine, ENGINES)
    _require_among("consistency", consistency, CONSISTENCIES)
    _require_among("scheduler", scheduler, SCHEDULERS)
    network = Network.of(a)
    values, starts = _as_values(initial, network.size), _as_mask(active, network.size)
    run = Execution(engine, program, network, values, starts)
    iterations: dict[str, Callable[[Execution], None]] = {
        "mapreduce": _map_reduce,
        "pregel": partial(_superstep, schedule="rows"),
        "graphlab": partial(_sweep_colours, consistency=consistency, scheduler=scheduler),
        "powergraph": partial(_superstep, schedule="cut"),
    }
    while run.news.any():
        if run.outcome.iterations >= most_iterations:
            raise NotConvergedError(
                f"{len(run.waiting):,} of {network.size:,} vertices are still active after"
                f" {most_iterations:,} iterations of {engine}. Raise the program's tolerance or"
                " most_iterations; if neighbours flip each other, try engine='graphlab'"
            )
        iterations[engine](run)
        run.outcome.iterations += 1
        if watch:
            watch(run.outcome)
    return run.outcome


def _map_reduce(run: Execution) -> None:
    """A job rewrites every record, changed or not. The driver stops after one that changes none."""
    vertices = run.waiting
    if not run.update(vertices, run.gathering.shuffle(vertices), tell_all=True):
        run.news[:] = 0


def _superstep(run: Execution, schedule: str) -> None:
    """Vertices with news run together. Pregel walks whole rows; PowerGraph splits a hub's."""
    vertices = run.waiting
    run.update(vertices, run.gathering.pull(vertices, schedule))


def _sweep_colours(run: Execution, consistency: str, scheduler: str) -> None:
    """Colours take turns and write in place, so each reads what the ones before it just wrote."""
    from .colouring import colour_classes  # Numba is slow to import

    for members in colour_classes(run.network, consistency):
        vertices = members[run.news[members] > 0]
        if scheduler == "priority" and len(vertices):
            urgency = run.news[vertices] / np.maximum(1, run.network.in_degrees[vertices])
            vertices = vertices[urgency >= np.median(urgency)]
        if len(vertices):
            run.update(vertices, run.gathering.pull(vertices, "rows"))


def _as_values(initial: ArrayLike, vertices: int) -> Array:
    values = np.asarray(initial)
    if values.dtype.kind not in "biuf" or values.shape[:1] != (vertices,):
        raise ValueError(
            f"initial: expected real numbers, a row for each of {vertices:,} vertices;"
            f" got {values.dtype} of shape {values.shape}"
        )
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


def _as_mask(active: ArrayLike | None, vertices: int) -> Array:
    given = np.ones(vertices, bool) if active is None else np.asarray(active)
    if given.dtype == bool and given.shape == (vertices,):
        return given
    if given.dtype == bool or not np.isin(given, np.arange(vertices)).all():
        raise ValueError(f"active: expected ids below {vertices:,}, or a mask of that length")
    return np.isin(np.arange(vertices), given)


def _require_among(name: str, value: str, known: tuple[str, ...]) -> None:
    if value not in known:
        raise ValueError(f"{name}: expected one of {', '.join(known)}, got {value!r}")
