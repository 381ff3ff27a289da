"""Choose a schedule and its tuning values: those for which the model predicts the least time."""

from ..graph import PreparedGraph
from ..problem import Config, Problem
from . import cpu_tiles, cuda_tiles
from .model import predict
from .profile import Profile
from .structure import Structure, shuffled, structure_of

REPEATABLE = ("rows", "cut")  # ELL is a layout to ask for, and atomics change the bits
_WORTHWHILE = 0.93  # a costlier set-up must promise this share of the time, or less


def choose(
    graph: PreparedGraph, problem: Problem, profile: Profile, schedule: str | None
) -> Config:
    if not graph.nnz:
        return Config(schedule or "rows")
    if graph.borrowed and profile.device == "cpu":
        # For one call, even predicting would cost more than it could save.
        offsets = graph.row_offsets
        schedule = schedule or by_rule((offsets[1:] - offsets[:-1]).max(), graph.nnz, profile)
        return cpu_tiles.plain(schedule, problem, graph.cols, graph.nnz, profile)
    return best(problem, structure_of(graph), profile, schedule)


def by_rule(longest: int, nnz: int, profile: Profile) -> str:
    """The simple rule: cut rows when the longest holds more than a processor's share."""
    return "cut" if longest * profile.processors > nnz else "rows"


def best(
    problem: Problem, graph: Structure, profile: Profile, schedule: str | None = None
) -> Config:
    considered = None
    if profile.device == "cuda":
        # Only each schedule's best guess is taken untimed. Those differ in depth alone, so a pass
        # over the entries would tell nothing.
        considered = 1
        graph = shuffled(graph.rows, graph.cols, graph.nnz, graph.degrees, graph.counts)
    times = {
        config: predict(problem, graph, config, profile).predicted_s / (_WORTHWHILE if place else 1)
        for name in ([schedule] if schedule else REPEATABLE)
        for place, config in enumerate(_proposals(name, problem, graph, profile)[:considered])
    }
    return min(times, key=times.__getitem__)


def ranked(problem: Problem, graph: Structure, profile: Profile) -> list[Config]:
    """The default choice, then the others that are worth timing, most promising first."""
    choice = best(problem, graph, profile)
    others = [config for name in REPEATABLE for config in _proposals(name, problem, graph, profile)]
    others.sort(
        key=lambda config: (
            config.schedule != choice.schedule,
            predict(problem, graph, config, profile).predicted_s,
        )
    )
    near = cpu_tiles.neighbours(choice, problem) if profile.device == "cpu" else []
    return list(dict.fromkeys([choice, *near, *others]))


def _proposals(schedule: str, problem: Problem, graph: Structure, profile: Profile) -> list[Config]:
    if profile.device == "cpu":
        return cpu_tiles.propose(schedule, problem, graph, profile)
    return cuda_tiles.propose(schedule, problem, graph.rows, graph.cols, graph.nnz, profile)
