"""Turn counts into seconds: by Brent's bound, and by the full model. See docs/model.md."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from ..plan import BUNDLE_SIZE
from ..problem import Config, Problem
from . import bundling, counts, cpu_tiles, cuda_tiles, traffic
from .counts import Cost, Division
from .profile import Profile
from .structure import Structure

_SCATTERED = 0.1  # more time for the bytes, where rows are visited and so written out of order


@dataclass(frozen=True)
class Prediction:
    work: float
    depth: float
    bytes: float  # to and from main memory
    brent_s: float
    predicted_s: float
    bound_by: str  # work, depth, bandwidth or launch


@dataclass(frozen=True)
class _Terms:
    """The seconds that each limit would take alone."""

    work: float
    depth: float
    bandwidth: float
    launch: float

    def prediction(self, cost: Cost, problem: Problem, profile: Profile) -> Prediction:
        # Issuing instructions and waiting for memory overlap, but never perfectly.
        total = self.launch + max(hypot(self.work, self.bandwidth), self.depth)
        brent = cost.work / _arithmetic_rate(problem, profile) + cost.depth * profile.step_s
        binding = max(vars(self), key=vars(self).__getitem__)
        binding = "depth" if self.depth >= total - self.launch > self.launch else binding
        return Prediction(cost.work, cost.depth, cost.bytes, brent, total, binding)


def predict(
    problem: Problem,
    graph: Structure,
    config: Config,
    profile: Profile,
    cold: bool = False,
    transposed: bool = False,
) -> Prediction:
    """The prediction for our kernels. With `transposed`, the dense arrays are column-major."""
    if not graph.nnz:
        return from_cost(counts.least(problem, graph), problem, profile, cold)
    division, least = counts.divide(graph, config), counts.least(problem, graph)
    on_device = _on_cpu if profile.device == "cpu" else _on_gpu
    terms, depth, moved = on_device(problem, graph, config, division, profile, cold)
    if transposed:
        copies = traffic.copy(counts.dense_bytes(problem, graph), 2 * least.bytes, profile)
        terms = _Terms(terms.work, terms.depth, terms.bandwidth + 2 * copies.seconds, terms.launch)
        moved += copies.memory_bytes
    cost = Cost(counts.work(problem, graph, division), depth, max(moved, least.bytes))
    return terms.prediction(cost, problem, profile)


def _on_cpu(
    problem: Problem,
    graph: Structure,
    config: Config,
    division: Division,
    profile: Profile,
    cold: bool,
) -> tuple[_Terms, int, float]:
    passes, in_bundles = cpu_tiles.passes(problem, config), bundling.applies(problem, config)
    gathered = bundling.gather_time(problem, graph, config, profile) if in_bundles else 1
    moved = traffic.traffic(problem, graph, config, passes, profile, cold, gathered)
    if config.clustered and not in_bundles:  # bundles are priced as scattered already
        moved += traffic.Traffic(_SCATTERED * moved.seconds, 0)
    if passes > 1:
        size = graph.cols * problem.width * problem.item_bytes
        moved += traffic.copy(size, size, profile)
    cycles = cpu_tiles.busy_cycles(problem, graph, config, division, profile)
    weight = np.dot(cpu_tiles.task_cycles(problem), (graph.nnz, division.pieces))
    threads = profile.processors if weight > cpu_tiles.SERIAL_CYCLES else 1
    work = cycles * profile.step_s / cpu_tiles.STEP_CYCLES / threads
    bandwidth = moved.seconds * profile.processors / threads
    # One thread walks the longest piece alone, at its own share of the rate of all.
    share = division.longest / (graph.nnz + division.pieces * (problem.op != "softmax"))
    share = min(1, share * BUNDLE_SIZE) if in_bundles else share
    depth = hypot(work, bandwidth) * threads * share
    stages = passes * (1 + (passes > 1) + len(division.merges) * (problem.op != "sddmm"))
    launch = profile.call_s * (1 + (stages - 1) / 3) + profile.launch_s * passes * (threads > 1)
    return (
        _Terms(work, depth, bandwidth, launch),
        passes * counts.depth(problem, division),
        moved.memory_bytes,
    )


def _on_gpu(
    problem: Problem,
    graph: Structure,
    config: Config,
    division: Division,
    profile: Profile,
    cold: bool,
) -> tuple[_Terms, int, float]:
    at_once, entries_per_step, passes = cuda_tiles.workers(problem, config, profile)
    moved = traffic.traffic(problem, graph, config, passes, profile, cold)
    # A piece waits for its bounds, then for its first columns, and then once a step.
    steps = passes * (graph.nnz / entries_per_step + 2 * division.pieces)
    arithmetic = counts.work(problem, graph, division) / _arithmetic_rate(problem, profile)
    work = max(steps / at_once * profile.step_s, arithmetic)
    depth = 2 + counts.depth(problem, division, entries_per_step)
    launches = (
        passes
        if problem.op == "sddmm"
        else 1 + len(division.merges) + (config.schedule == "atomic")
    )
    return (
        _Terms(work, depth * profile.step_s, moved.seconds, launches * profile.launch_s),
        depth,
        moved.memory_bytes,
    )


def from_cost(cost: Cost, problem: Problem, profile: Profile, cold: bool = False) -> Prediction:
    """The prediction for an implementation that states only its work, depth and bytes."""
    moved = traffic.in_order(cost.bytes, profile.read, np.inf if cold else cost.bytes, profile)
    work, launch = cost.work / _arithmetic_rate(problem, profile), profile.launch_s
    return _Terms(work, cost.depth * profile.step_s, moved.seconds, launch).prediction(
        cost, problem, profile
    )


def lower_bound_s(cost: Cost, problem: Problem, profile: Profile, cold: bool = False) -> float:
    footprint = np.inf if cold else cost.bytes
    moving = min(
        traffic.in_order(cost.bytes, curve, footprint, profile).seconds
        for curve in (profile.read, profile.write)
    )
    # A GPU's step is a load, and a tree's additions wait for no more than one.
    chain = (cost.depth if profile.device == "cpu" else 1) * profile.step_s
    return max(cost.work / _arithmetic_rate(problem, profile), chain, moving)


def _arithmetic_rate(problem: Problem, profile: Profile) -> float:
    return profile.flops / (2 if problem.dtype == "float64" else 1)
