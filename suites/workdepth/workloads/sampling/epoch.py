"""Draw an epoch's first mini-batches, and count the work of a GCN on all of the epoch's.

A call returns, for each batch b, the "vertices b l" of each level l from 0 to L, where the last
are its targets; and for each layer l from 1, the "offsets b l" and "columns b l" of the block from
level l - 1 to level l. A block holds all entries between the two, or "fanout" of each row's.

Work is in multiply-adds: a layer takes k**2 for each column of its block, and k for each entry.
"""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict
from workdepth.bench.spec import Spec
from workdepth.graphs.generators.sampling import unweighted
from workdepth.graphs.graph import Array, Matrix
from workdepth.graphs.samplers.blocks import Block
from workdepth.implementations.registry import Unsupported
from workdepth_kernels.cost.counts import Cost

BATCH = 64  # targets
MOST_BATCHES = 4  # a whole epoch of neighbour sampling would hold c**L n entries


def batches_of(n: int) -> range:
    return range(min(MOST_BATCHES, ceil(n / BATCH)))


def as_results(batches: Iterable[Sequence[Block]]) -> dict[str, Array]:
    results = {}
    for b, blocks in enumerate(batches):
        results[f"vertices {b} 0"] = blocks[0].cols
        for layer, (matrix, rows, _) in enumerate(blocks, 1):
            arrays = {"vertices": rows, "offsets": matrix.indptr, "columns": matrix.indices}
            results |= {f"{name} {b} {layer}": array for name, array in arrays.items()}
    return results


def pose(spec: Spec, graph: Matrix, random: np.random.Generator) -> Dataset:
    if graph.shape[0] != graph.shape[1] or not graph.nnz:
        raise Unsupported("sampling needs a square matrix with entries")
    return Dataset(unweighted(graph.indptr, graph.indices), {}, {})


def judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    graph, k, layers = dataset.matrix, spec.width, range(1, spec.layers + 1)
    n, batches = graph.shape[0], batches_of(graph.shape[0])
    try:
        blocks = [[_checked_block(results, graph, b, layer) for layer in layers] for b in batches]
        targets = [results[f"vertices {b} {spec.layers}"] for b in batches]
        _require_vertices(np.concatenate(targets), n, "the targets")
        if any(len(targets[b]) != min(BATCH, n - b * BATCH) for b in batches):
            raise ValueError(f"a batch has {BATCH} targets")
    except KeyError as error:
        return Verdict(np.nan, f"the call returned no {error}")
    except ValueError as error:
        return Verdict(np.nan, str(error))
    to_epoch = n / sum(map(len, targets))
    columns = to_epoch * np.sum([[each.shape[1] for each in batch] for batch in blocks], axis=0)
    entries = to_epoch * np.sum([[each.nnz for each in batch] for batch in blocks], axis=0)
    work = k**2 * columns.sum() + k * entries.sum()
    return Verdict(0, metrics={"epoch_work": work, "columns": [*columns], "entries": [*entries]})


def _checked_block(results: Results, graph: Matrix, b: int, layer: int) -> Matrix:
    n, which = graph.shape[0], f"block {layer} of batch {b}"
    rows, cols = results[f"vertices {b} {layer}"], results[f"vertices {b} {layer - 1}"]
    _require_vertices(rows, n, f"the rows of {which}")
    _require_vertices(cols, n, f"the columns of {which}")
    offsets, columns = results[f"offsets {b} {layer}"], results[f"columns {b} {layer}"]
    block = csr_array((np.ones(len(columns)), columns, offsets), (len(rows), len(cols)))
    block.check_format()
    stored, ids = graph[rows], cols[block.indices]
    drawn = csr_array((block.data, ids, block.indptr), stored.shape).tocoo().tocsr()
    if (drawn > stored).nnz:
        raise ValueError(f"{which} repeats an entry, or has one that the graph lacks")
    if "fanout" in results:
        due = np.minimum(np.diff(stored.indptr), results["fanout"])
    else:
        due = stored @ np.bincount(cols, minlength=n)
    if not np.array_equal(np.diff(offsets), due):
        raise ValueError(f"{which} has a row with too few or too many entries")
    return block


def _require_vertices(vertices: Array, n: int, what: str) -> None:
    if not np.isin(vertices, np.arange(n)).all() or np.bincount(vertices).max(initial=0) > 1:
        raise ValueError(f"{what} are not distinct vertices of the graph")


EPOCH = Operation(
    formula="the blocks of an epoch's first mini-batches, with the work of the whole epoch",
    axes=("width", "layers"),
    pose=pose,
    judge=judge,
    least=lambda spec, graph: Cost(min(graph.rows, MOST_BATCHES * BATCH), spec.layers),
    footprint=lambda spec, rows, cols, nnz: (8 + 4 * MOST_BATCHES * spec.layers) * (nnz + rows),
)
