"""The predicted time, memory and binding term of each schedule."""

from dataclasses import asdict
from typing import Any

from workdepth.errors import UsageError
from workdepth_kernels.cost import choice, counts, model, structure
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure
from workdepth_kernels.problem import SCHEDULES, Problem

MOST_ENTRIES = 1e11


def from_statistics(rows: float, entries: float, alpha: float | None) -> Structure:
    if not 1 <= rows <= MOST_ENTRIES:
        raise UsageError(f"rows: expected 1 to {MOST_ENTRIES:g}, got {rows:g}")
    if not 1 <= entries <= min(MOST_ENTRIES, rows * rows):
        raise UsageError(
            f"entries: expected 1 to {min(MOST_ENTRIES, rows * rows):g}, got {entries:g}"
        )
    if alpha is not None and not 1.5 <= alpha <= 100:
        raise UsageError(f"alpha: expected 1.5 to 100, got {alpha:g}")
    return structure.power_law(int(rows), int(entries), alpha)


def forecast(problem: Problem, graph: Structure, profile: Profile) -> list[dict[str, Any]]:
    if not graph.nnz:
        raise UsageError("the graph has no entries")
    default, rows = choice.best(problem, graph, profile), []
    for schedule in SCHEDULES[problem.op]:
        config = choice.best(problem, graph, profile, schedule)
        memory = counts.memory_bytes(problem, graph, config)
        rows.append(
            {"schedule": schedule, "is_default": config == default}
            | asdict(model.predict(problem, graph, config, profile))
            | {"memory_bytes": memory, "fits": bool(memory <= profile.memory_bytes)}
        )
    return rows
