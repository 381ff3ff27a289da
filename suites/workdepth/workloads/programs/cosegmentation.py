"""Co-segmentation: label a video's super-pixels, with one colour model for all of its frames.

A Gaussian mixture gives each super-pixel evidence from its colour. Loopy belief propagation smooths
that over neighbours in space and time. The mixture is then fitted again to the beliefs.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, misshapen
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array, Matrix
from workdepth.implementations.registry import Unsupported

from .posing import one_pass, pattern_of, value_bytes
from .propagation import plain_propagation, softmax

LABELS, ROUNDS = 4, 3
TOLERANCE = 1e-3  # in a belief's logarithm
# (neighbours - 1) * tanh(coupling / 2) < 1, so every schedule reaches the same beliefs
# (Mooij and Kappen, 2007).
COUPLING, _MOST_NEIGHBOURS = 0.4, 6
_PALETTE = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
_NOISE, _OBJECT_SIZE = 0.5, 500
_ALLOWED = 0.01  # in any marginal


def cosegment(colours: Array, guess: Array, smooth: Callable[[Array], Array]) -> Array:
    """Each label's marginal. `guess` is a colour for each; `smooth` turns evidence into beliefs."""
    marginals = softmax(-((colours[:, None] - guess) ** 2).sum(axis=2) / (2 * _NOISE**2))
    for _ in range(ROUNDS):
        marginals = softmax(smooth(mixture_evidence(colours, marginals)))
    return marginals


def mixture_evidence(colours: Array, marginals: Array) -> Array:
    """Fit a Gaussian to each label's share of the colours, and give each colour's log density."""
    evidence, floor = np.empty(marginals.shape, colours.dtype), 0.01 * np.eye(colours.shape[1])
    for label, shares in enumerate(marginals.T.astype(np.float64) + 1e-12):
        centred = colours - np.average(colours, axis=0, weights=shares)
        covariance = (centred.T * shares) @ centred / shares.sum() + floor
        distances = ((centred @ np.linalg.inv(covariance)) * centred).sum(axis=1)
        evidence[:, label] = -(distances + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    return evidence


def _video(grid: Matrix, rng: np.random.Generator) -> tuple[Array, Array]:
    """True labels and noisy colours. An object is all that lies nearest to one random point."""
    from scipy.sparse.csgraph import dijkstra  # slow to import

    n = grid.shape[0]
    centres = rng.choice(n, min(n, max(LABELS, n // _OBJECT_SIZE)), replace=False)
    nearest = dijkstra(grid, indices=centres, min_only=True, return_predecessors=True)[2]
    labels = np.unique(nearest, return_inverse=True)[1] % LABELS
    return labels, _PALETTE[labels] + rng.normal(0, _NOISE, (n, 3))


def _pose(spec: Spec, graph: Matrix, rng: np.random.Generator) -> Dataset:
    grid = pattern_of(graph, spec)
    is_undirected = grid.nnz and grid.shape[0] == grid.shape[1] and not (grid - grid.T).nnz
    if not is_undirected or np.diff(grid.indptr).max() > _MOST_NEIGHBOURS:
        raise Unsupported("cosegmentation needs an undirected grid, such as grid:n=27000,dims=3")
    labels, colours = _video(grid, rng)
    guess = _PALETTE + rng.normal(0, _NOISE / 3, _PALETTE.shape)
    smooth = partial(plain_propagation, grid, coupling=COUPLING, tolerance=TOLERANCE / 100)
    answers = {
        "labels": labels,
        "marginals": cosegment(colours, guess, smooth),
        "unsmoothed": cosegment(colours, guess, lambda evidence: evidence).argmax(axis=1),
    }
    operands = {"colours": colours.astype(spec.dtype), "guess": guess.astype(spec.dtype)}
    return Dataset(grid, operands, answers, (len(labels), LABELS))


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    if fault := misshapen(results, "out", dataset.out_shape):
        return Verdict(np.nan, fault)
    marginals, answers = results["out"], dataset.answers
    if not (error := float(abs(marginals - answers["marginals"]).max())) <= _ALLOWED:
        fault = f"a marginal is off by {error:.3g}"
    accuracies = {
        "accuracy": np.mean(marginals.argmax(axis=1) == answers["labels"]),
        "mixture_only_accuracy": np.mean(answers["unsmoothed"] == answers["labels"]),
    }
    return Verdict(error, fault, accuracies)


COSEGMENTATION = Operation(
    f"marginals of {LABELS} labels, by {ROUNDS} rounds of a Gaussian mixture and loopy propagation",
    ("parts",),
    _pose,
    _judge,
    lambda spec, graph: one_pass(spec, graph, work_per_entry=LABELS),
    lambda spec, rows, cols, nnz: 4 * (rows + nnz) * LABELS * value_bytes(spec),
)
