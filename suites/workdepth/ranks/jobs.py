"""The operations that run on ranks: each one's matrix, its program, and its reference."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array
from workdepth.workloads.programs.ranking import DAMPING
from workdepth.workloads.programs.ranking_operation import ERRORS

from .division import Division, Entries
from .inputs import features, values, weights
from .reference import BlockMatrix

Call = Callable[[], Any]


@dataclass(frozen=True)
class Job:
    # From the graph's entries and every vertex's row length, the entries of A, in the same order.
    matrix: Callable[[Spec, Entries, Array], Entries]
    program: Callable[[Division, Array], Call]
    # From the matrix, and the part of it that reads a layer late, if any: this rank's block.
    reference: Callable[[Spec, BlockMatrix, BlockMatrix | None, Array], Array]
    is_square: bool = True
    is_looped: bool = False  # a vertex with no self-loop is given one
    sums_errors: bool = False  # it is judged in the L1 norm, and not by its worst value


def _own_features(d: Division) -> Any:
    return d.rig.upload(features(d.spec, d.columns, d.features).astype(d.spec.dtype))


def _weighted(spec: Spec, a: Entries, degree: Array) -> Entries:
    return Entries(a.shape, a.row, a.column, values(spec, a.row, a.column)) if spec.weighted else a


def _spmm(d: Division, degree: Array) -> Call:
    d.x[...] = _own_features(d)
    return d.multiply


def _spmm_reference(spec: Spec, a: BlockMatrix, late: BlockMatrix | None, degree: Array) -> Array:
    return a @ features(spec, a.columns)


def _normalised(spec: Spec, a: Entries, degree: Array) -> Entries:
    scale = degree**-0.5
    return Entries(a.shape, a.row, a.column, scale[a.row] * scale[a.column])


def _gcn(d: Division, degree: Array) -> Call:
    h, layers = _own_features(d), [d.rig.upload(w) for w in weights(d.spec)]

    def forward() -> Any:
        d.x[...] = h
        for layer, w in enumerate(layers):
            if layer:
                d.xp.maximum(d.x, 0, out=d.x)
            d.transform(d.multiply(), w)
        d.drain()
        return d.x

    return forward


def _gcn_reference(spec: Spec, a: BlockMatrix, late: BlockMatrix | None, degree: Array) -> Array:
    h = earlier = features(spec, a.columns)
    for layer, w in enumerate(weights(spec)):
        h = np.maximum(h, 0) if layer else h
        out = a @ (h @ w)
        if late:  # take back what those entries gave, and give the earlier values
            out += late @ ((earlier - h) @ w)
        h, earlier = out, h
    return h


def _transposed(spec: Spec, a: Entries, degree: Array) -> Entries:
    return Entries(a.shape, a.column, a.row, a.value)


def _pagerank(d: Division, degree: Array) -> Call:
    xp, n, leaving = d.xp, len(degree), degree[d.rows, None]
    per_link = d.rig.upload((DAMPING / np.maximum(leaving, 1)).astype(d.spec.dtype))
    dangling = d.rig.upload(np.flatnonzero(leaving == 0))
    stuck_at_first = np.count_nonzero(degree == 0) / n  # the rank of all dangling vertices
    buffers = d.empty(len(d.rows), 1), d.empty(len(d.rows), 1)
    # What is left after a step is a geometric series in that step's change.
    least_change = ERRORS[d.spec.dtype] * (1 - DAMPING)

    def iterate() -> Any:
        (ranks, new), stuck = buffers, stuck_at_first
        ranks.fill(1 / n)
        for step in count(1):
            xp.multiply(ranks, per_link, out=d.x)
            xp.add(d.multiply(), float(1 - DAMPING + DAMPING * stuck) / n, out=new)
            moved = xp.abs(xp.subtract(new, ranks, out=ranks), out=ranks)
            sums = [d.rig.download(xp.sum(each)).item() for each in (moved, new[dangling])]
            change, stuck = d.team.total(sums)
            ranks, new = new, ranks
            # Any change beyond the second term is rounding, which may never die down.
            if min(2 * DAMPING**step, change) <= least_change:
                break
        return ranks

    return iterate


def _pagerank_reference(
    spec: Spec, a: BlockMatrix, late: BlockMatrix | None, degree: Array
) -> Array:
    """The series 1 + d P 1 + (d P)² 1 + ..., scaled to a sum of 1, needs no dangling rank."""
    term = np.ones((len(a.rows), 1))
    ranks = term.copy()
    while a.team.total(term.sum()) > 1e-3 * ERRORS[spec.dtype] * len(degree):
        term = a @ (DAMPING * term / np.maximum(degree[a.rows, None], 1))
        ranks += term
    return ranks / float(a.team.total(ranks.sum()))


JOBS = {
    "spmm": Job(_weighted, _spmm, _spmm_reference, is_square=False),
    "gcn": Job(_normalised, _gcn, _gcn_reference, is_looped=True),
    "pagerank": Job(_transposed, _pagerank, _pagerank_reference, sums_errors=True),
}
