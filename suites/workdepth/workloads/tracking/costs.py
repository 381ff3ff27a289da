"""Count the network, and predict the time of our sparse form."""

from dataclasses import replace
from math import ceil, log2

from workdepth_kernels.cost import model
from workdepth_kernels.cost.counts import INDEX_BYTES, Cost
from workdepth_kernels.cost.cpu_tiles import STEP_CYCLES
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.problem import Problem

from .network import COORDINATES, HIDDEN, ITERATION, LAYERS, NETWORKS

PASSES = len(ITERATION)
CUDA_TEAM = 8  # threads that share a hit's segments
_RUN = [LAYERS[name] for network in ITERATION for name in NETWORKS[network]]
_EDGE_PASSES = ITERATION.count("edge")
_ROW_BYTES = 4 * HIDDEN
# A tanh or a sigmoid is an exponential by polynomial and a division: 20 vector instructions, each
# in the place of a multiply-add, of which 15 depend on the one before.
_ACTIVATION_WORK, _ACTIVATION_DEPTH = 40, 15
_FETCH_CYCLES = 1.5  # for an index and the short row that it names
_THREADED_FROM = 20_000  # hits and segments; below this, sharing costs more than threads save


def threads_pay(hits: int, segments: int) -> bool:
    return hits + segments >= _THREADED_FROM


def least(hits: int, segments: int, degree: int) -> Cost:
    """With every layer that can be applied at the hits, and an activation as one operation."""
    depth = sum(2 + ceil(log2(layer.inputs)) for layer in _RUN) + ceil(log2(max(1, degree)))
    moved = 4 * COORDINATES * hits + (INDEX_BYTES + 4) * segments
    return Cost(_work(hits, segments, activation=1), depth, moved)


def _work(hits: int, segments: int, activation: int) -> int:
    work = 2 * 2 * HIDDEN * segments  # the two weighted sums
    for layer in _RUN:
        rows = hits if layer.per == "hit" else segments
        multiplied = hits if layer is LAYERS["edge_hidden"] else rows
        work += layer.outputs * (2 * layer.inputs * multiplied + activation * rows)
    return work


def predict(
    hits: int, segments: int, degree: int, profile: Profile, cold: bool = False
) -> model.Prediction:
    """`degree` is the most segments that meet one hit, coming in and going out."""
    fetches = (2 * _EDGE_PASSES + 2) * segments
    depth = sum(layer.inputs + _ACTIVATION_DEPTH for layer in _RUN) + degree // 2
    # Each segment's two ends, its two places in the hits' lists and its score; each hit's tables.
    moved = (6 * INDEX_BYTES + 4) * segments + 7 * _ROW_BYTES * hits
    if profile.device == "cpu":
        threads = profile.processors if threads_pay(hits, segments) else 1
        launch_s = profile.call_s + PASSES * profile.launch_s * (threads > 1)
        profile = replace(
            profile, flops=profile.flops * threads / profile.processors, launch_s=launch_s
        )
        fetch_s = fetches * _FETCH_CYCLES * profile.step_s / STEP_CYCLES / threads
    else:  # a step is a load: an index and then its row in each pass, and again along a list
        depth, fetch_s = 2 * (PASSES + ceil(degree / CUDA_TEAM)), 0.0
    cost = Cost(_work(hits, segments, _ACTIVATION_WORK), depth, moved)
    alone = model.from_cost(cost, Problem("tracking", HIDDEN, "float32"), profile, cold)
    return replace(alone, predicted_s=alone.predicted_s + fetch_s)
