"""What the runner needs to know of an operation, be it a kernel, a model or a vertex program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth.graphs.graph import Matrix
from workdepth_kernels.cost.counts import Cost
from workdepth_kernels.cost.structure import Structure

from .dataset import Dataset
from .spec import Spec

Results = Mapping[str, NDArray[Any]]  # a call that returns one array has named it "out"
Metrics = Mapping[str, float | Sequence[float]]  # a number, or one for each step
Pose = Callable[[Spec, Matrix, np.random.Generator], Dataset]


@dataclass(frozen=True)
class Verdict:
    max_error: float  # relative to the size of what was computed
    fault: str = ""
    metrics: Metrics = field(default_factory=dict)


@dataclass(frozen=True)
class Operation:
    formula: str
    axes: tuple[str, ...]  # those of `axes.OPTIONAL` that it has
    pose: Pose  # the inputs and the answers; raises `Unsupported` for a graph that does not suit
    judge: Callable[[Results, Dataset, Spec, str], Verdict]  # the last is the working precision
    least: Callable[[Spec, Structure], Cost]  # a bound on any implementation
    footprint: Callable[[Spec, int, int, int], int]  # bytes, from rows, columns and entries
    probe: Pose | None = None  # small integers, on which an implementation is checked first

    def dataset(self, spec: Spec, graph: Matrix, exact: bool = False) -> Dataset:
        pose = self.probe if exact and self.probe else self.pose
        return pose(spec, graph, spec.random())


def compare(results: Results, expected: Results, tolerance: float) -> Verdict:
    """Require each expected array, to within `tolerance` of its largest value."""
    worst = 0.0
    for name, wanted in expected.items():
        if fault := misshapen(results, name, wanted.shape):
            return Verdict(np.nan, fault)
        scale = np.abs(wanted).max(initial=0) or 1.0
        error = float(np.abs(results[name] - wanted).max(initial=0) / scale)
        if not error <= tolerance:  # so that a NaN fails
            return Verdict(error, f"{name} is off by {error:.3g} of its largest value")
        worst = max(worst, error)
    return Verdict(worst)


def misshapen(results: Results, name: str, shape: tuple[int, ...]) -> str:
    if name not in results:
        return f"the call returned no {name}"
    got = results[name].shape
    return "" if got == shape else f"{name} has shape {got}, not {shape}"
