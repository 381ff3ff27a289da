"""Choose a schedule and its tuning values."""

from ..devices import Device
from ..graph import PreparedGraph
from ..problem import Config, Problem


def choose(graph: PreparedGraph, problem: Problem, device: Device, schedule: str | None) -> Config:
    schedule = schedule or "cut"
    if device.name == "cpu":
        return Config(
            schedule, 4096, 0 if graph.borrowed or not problem.gathers else 1024, gathers=12
        )
    from .cuda_tiles import propose

    return propose(schedule, problem, graph.rows, graph.cols, graph.nnz, device.profile())[0]
