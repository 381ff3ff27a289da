"""What a partition costs, counted; and what hashing is expected to cost, by formula."""

from dataclasses import asdict, dataclass

import numpy as np

from workdepth.graphs.graph import Array
from workdepth.graphs.partitions.placement import Ends, Partition


@dataclass(frozen=True)
class Quality:
    """Means leave out what cannot be cut: isolated vertices, and an edge cut's loops."""

    replication: float
    """The mean number of parts that hold a vertex."""
    cut_fraction: float
    """The share of entries with ends in two parts; in a vertex cut, of vertices with a mirror."""
    balance: float
    """The entries of the fullest part, over the mean."""
    bytes_per_layer: float
    """What one product sends: values from masters to mirrors, and partial sums back."""


def quality(cut: Partition, vertex_bytes: int) -> Quality:
    ends, owner = cut.ends, cut.vertex_part
    replicas = cut.replicas[_connected(ends)]
    apart = (owner[ends.row] != owner[ends.column])[ends.row != ends.column]
    loads = np.bincount(cut.entry_part, minlength=cut.parts)
    return Quality(
        replication=_mean(replicas, 1),
        cut_fraction=_mean(apart if cut.cuts_edges else replicas > 1, 0),
        balance=float(loads.max() / loads.mean()) if loads.any() else 1.0,
        bytes_per_layer=(cut.readers.nnz + cut.writers.nnz) * vertex_bytes,
    )


def figures(cut: Partition, vertex_bytes: int) -> dict[str, float]:
    """Each figure of `Quality` by name, and its expected value as `expected_NAME`."""
    expected = asdict(expected_quality(cut, vertex_bytes))
    return asdict(quality(cut, vertex_bytes)) | {
        f"expected_{name}": value for name, value in expected.items()
    }


def expected_quality(cut: Partition, vertex_bytes: int) -> Quality:
    """For the hashed method of the same kind. It depends on the degrees and on nothing else."""
    formulas = _hashed_edge_cut if cut.cuts_edges else _hashed_vertex_cut
    replicas, cut_fraction, messages = formulas(cut.ends, cut.parts)
    return Quality(_mean(replicas, 1), cut_fraction, 1.0, float(messages.sum()) * vertex_bytes)


def _hashed_edge_cut(ends: Ends, p: int) -> tuple[Array, float, Array]:
    """Each other part mirrors a vertex unless it owns none of the rows that read it."""
    read_by = ends.count(ends.column[ends.row != ends.column])[_connected(ends)]
    mirrors = (p - 1) * hit(p, read_by)
    return 1 + mirrors, 1 - 1 / p if read_by.any() else 0.0, mirrors


def _hashed_vertex_cut(ends: Ends, p: int) -> tuple[Array, float, Array]:
    """The replicas are those of Gonzalez et al., PowerGraph, theorem 5.2."""
    u, v, _ = ends.edges()
    connected = _connected(ends)
    degree = (ends.count(u) + ends.count(v[u != v]))[connected]

    def mirrors(entries: Array) -> Array:
        """Of the parts that hold these of a vertex's edges, those that are not its master."""
        master_is_one = 1 - (1 - entries / degree) * (1 - 1 / p) ** entries
        expected: Array = p * hit(p, entries) - master_is_one
        return np.maximum(expected, 0)

    messages = sum(mirrors(ends.count(end)[connected]) for end in (ends.row, ends.column))
    return p * hit(p, degree), _mean(1 - (1 / p) ** (degree - 1), 0), np.asarray(messages)


def hit(p: int, throws: Array) -> Array:
    """The chance that a given one of p parts gets at least one of so many throws."""
    return 1 - (1 - 1 / p) ** throws


def _connected(ends: Ends) -> Array:
    return np.flatnonzero(ends.count(ends.row) + ends.count(ends.column))


def _mean(values: Array, of_nothing: float) -> float:
    return float(values.mean() if len(values) else of_nothing)
