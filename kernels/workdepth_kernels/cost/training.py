"""Counts and predictions for a forward pass with its backward one. SpMM's weights are constant."""

from dataclasses import astuple, replace

from ..problem import Config, Problem
from . import counts
from .counts import SCORE_WORK, SOFTMAX_WORK, Cost
from .model import Prediction, from_cost, predict
from .profile import Profile
from .structure import Structure

Walk = tuple[Problem, Structure, Config]


def least(problem: Problem, graph: Structure) -> Cost:
    """A bound on any implementation, which may keep whatever it likes between the passes."""
    forward, values = counts.least(problem, graph), graph.nnz * problem.width
    per_value = {"spmm": 1 + problem.weighted, "segment": 0}.get(problem.op, 4)
    work = 0 if problem.reduce in ("max", "min") else per_value * values
    # The backward pass reads an array like the result, and writes one like each operand.
    gathered = min(graph.cols, graph.nnz) * sum(counts.gathered_rows(problem))
    moved = counts.streamed_bytes(problem, graph)[1] + gathered
    return Cost(forward.work + work, forward.depth, forward.bytes + moved)


def predict_walks(walks: list[Walk], profile: Profile, cold: bool) -> Prediction:
    """For a gradient made of forward kernels, which run one after another."""
    each = [predict(*walk, profile, cold) for walk in walks]
    totals = map(sum, zip(*(astuple(prediction)[:-1] for prediction in each), strict=True))
    work, depth, moved, brent_s, predicted_s = totals
    longest = max(each, key=lambda prediction: prediction.predicted_s)
    return Prediction(work, depth, moved, brent_s, predicted_s, longest.bound_by)


def predict_roughly(forward: Walk, backward: Walk, profile: Profile, cold: bool) -> Prediction:
    """For a gradient with kernels of its own. They are counted, but timed as the forward kernel."""
    timed = predict_walks([forward, backward], profile, cold)
    counted = from_cost(_count(forward, backward), forward[0], profile, cold)
    return replace(timed, work=counted.work, depth=counted.depth, brent_s=counted.brent_s)


def _count(forward: Walk, backward: Walk) -> Cost:
    problem, graph, _ = forward
    values, scores = graph.nnz * problem.width, graph.nnz * problem.heads
    more = {
        "spmm": (3 + problem.weighted) * values,  # a choice of winner; then a test and a sum
        "segment": 2 * values * (problem.reduce in ("max", "min")),
        "softmax": 4 * values,
        "gat": 6 * values + (SCORE_WORK + SOFTMAX_WORK) * scores + 4 * graph.rows * problem.width,
    }[problem.op]
    divisions = [counts.divide(structure, config) for _, structure, config in (forward, backward)]
    return Cost(
        counts.work(problem, graph, divisions[0]) + more,
        sum(counts.depth(problem, division) for division in divisions),
    )
