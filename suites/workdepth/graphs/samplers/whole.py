"""Batches of small whole graphs, as one block-diagonal matrix."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import block_diag

from workdepth.graphs.generators import Generator, generate
from workdepth.graphs.generators.base import require
from workdepth.graphs.generators.sampling import offsets_of
from workdepth.graphs.graph import Array, Graph, check_size, counted_from, from_entries
from workdepth.graphs.options import GraphError

MOST_GRAPHS = 100_000


@dataclass(frozen=True, eq=False)
class Collection(Graph):
    """Several graphs along the diagonal."""

    sizes: Array = field(kw_only=True)  # the vertices of each


@dataclass(frozen=True)
class Batch:
    graphs: int = 32
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.graphs <= MOST_GRAPHS, f"graphs must be at most {MOST_GRAPHS:,}")

    def sample(self, graph: Graph) -> Graph:
        """Draw from a collection, without replacement."""
        if not isinstance(graph, Collection):
            raise GraphError("is one graph; batch takes an OGB graph-property set or a generator")
        held, offsets = len(graph.sizes), offsets_of(graph.sizes)
        require(self.graphs <= held, f"graphs={self.graphs}, but the source holds {held:,}")
        chosen = np.random.default_rng(self.seed).choice(held, self.graphs, replace=False)
        vertices = np.concatenate([np.arange(offsets[k], offsets[k + 1]) for k in chosen])
        matrix = graph.matrix[vertices][:, vertices]
        matrix.sort_indices()
        notes = *graph.notes, f"a batch of {self.graphs:,} of them, seed={self.seed}"
        return Graph(matrix, np.asarray(graph.ids)[vertices], notes, credit=graph.credit)

    def size(self, generator: Generator) -> tuple[int, int, int]:
        rows, cols = generator.shape
        return self.graphs * rows, self.graphs * cols, self.graphs * generator.entries

    def generated(self, generator: Generator) -> Graph:
        """Seeds are consecutive, and two batches' seeds do not overlap."""
        check_size(*self.size(generator))
        first = generator.seed + self.seed * self.graphs
        graphs = [generate(replace(generator, seed=first + k)) for k in range(self.graphs)]
        joined = block_diag([graph.matrix for graph in graphs], format="coo")
        matrix = from_entries(joined.row, joined.col, joined.data, joined.shape)
        note = f"a batch of {self.graphs:,} of them, with seeds from {first}"
        return counted_from(0, matrix, *graphs[0].notes, note)
