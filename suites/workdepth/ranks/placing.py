"""Partition a graph whose rows lie on several ranks."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from workdepth.graphs.graph import Array, Matrix
from workdepth.graphs.partitions import Partition, partition
from workdepth.graphs.partitions.methods import EDGE_CUTS, HASHED, master_bids, masters
from workdepth.graphs.partitions.placement import Ends

from .team import Team


def place(team: Team, portion: Matrix, method: str, seed: int) -> Partition:
    """What `partition` gives for the whole graph: every vertex's part, and this portion's entries'.

    METIS and the greedy cut need every entry, so rank 0 collects them. Hashing does not.
    """
    if method in HASHED:
        cut = partition(portion, team.size, method, seed)
        if cut.cuts_edges:
            return cut
        bids = team.most(master_bids(cut.ends, cut.entry_part, seed))
        return replace(cut, vertex_part=masters(bids, team.size, seed))

    parcels: list[tuple[Array, Array] | None] = [None] * team.size
    portions = team.swap([_pattern(portion), *parcels[1:]])
    if team.rank == 0:
        cut = partition(sum(portions[1:], portions[0]), team.size, method, seed)
        ends = np.cumsum([each.nnz for each in portions])[:-1]
        parcels = [(cut.vertex_part, parts) for parts in np.split(cut.entry_part, ends)]
    return Partition(Ends.of(portion), team.size, method in EDGE_CUTS, *team.swap(parcels)[0])


def predicted_messages(team: Team, cut: Partition) -> int:
    """The vertices that one product should send. Portions may name the same mirror."""
    count = 0
    for mirrors in (cut.readers, cut.writers):
        vertex, part = mirrors.tocoo().coords
        named = vertex.astype(np.int64) * team.size + part
        count += len(np.unique(team.route(vertex % team.size, named)[0]))
    return int(team.total(count))


def _pattern(portion: Matrix) -> Matrix:
    """Ones for values, since a sum of matrices drops a stored zero."""
    return csr_array((np.ones(portion.nnz, bool), portion.indices, portion.indptr), portion.shape)
