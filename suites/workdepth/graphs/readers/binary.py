"""NumPy's `.npz` and `.npy`, never with pickle, and Parquet."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array, load_npz

from workdepth.graphs.graph import Array, Graph, Matrix, check_size, counted_from, from_entries
from workdepth.graphs.options import GraphError, ReadOptions
from workdepth.graphs.readers.columns import (
    SOURCE,
    TARGET,
    WEIGHT,
    choose_columns,
    column_notes,
    graph_from_edges,
    is_bipartite,
    named,
)
from workdepth.graphs.readers.text import Column

USUAL_NAMES = ("adj", "adj_matrix", "edges", "edge_index", "edge_list", "edgelist")


def read_npy(data: bytes, options: ReadOptions) -> Graph:
    return _from_edge_array(np.load(io.BytesIO(data), allow_pickle=False), "NumPy", [], options)


def read_npz(data: bytes, options: ReadOptions) -> Graph:
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    keys = list(arrays)
    if "format" in keys and "shape" in keys:
        return _from_sparse(load_npz(io.BytesIO(data)), "npz: a SciPy sparse matrix")
    weights = [keys[i] for i in named(WEIGHT, keys)[:1]]
    ends = named(SOURCE, keys)[:1] + named(TARGET, keys)[:1]
    if options.member is None and len(ends) == 2:
        chosen = [keys[i] for i in ends] + weights
        return _from_columns([arrays[key] for key in chosen], f"npz: {', '.join(chosen)}", options)

    prefixes = [key.removesuffix("indptr") for key in keys if key.endswith("indptr")]
    matrices = {prefix.rstrip("_."): prefix for prefix in prefixes}
    offered = list(matrices) or keys
    likely = [name for name in (*matrices, *keys) if name in USUAL_NAMES] or offered
    member = likely[0] if options.member is None and len(likely) == 1 else options.member
    if member in matrices:
        return _from_sparse(_csr_from(arrays, matrices[member]), f"npz: {matrices[member]}* as CSR")
    if member is None or member not in keys:
        raise GraphError(f"choose the graph with --member (member=) from: {', '.join(offered)}")
    values = [arrays[key] for key in weights if key != member]
    return _from_edge_array(arrays[member], f"npz: {member}", values, options)


def _csr_from(arrays: Mapping[str, Array], prefix: str) -> Matrix:
    if prefix + "indices" not in arrays:
        raise GraphError(f"has {prefix}indptr but no {prefix}indices")
    offsets, columns = arrays[prefix + "indptr"], arrays[prefix + "indices"]
    rows, cols = arrays.get(prefix + "shape", [len(offsets) - 1] * 2)
    values = arrays.get(prefix + "data", np.ones(len(columns)))
    return csr_array((values, columns, offsets), shape=(rows, cols))


def _from_sparse(matrix: Any, note: str) -> Graph:
    if matrix.ndim != 2:
        raise GraphError(f"a graph has two dimensions, not {matrix.ndim}")
    check_size(matrix.shape[0], matrix.shape[1], matrix.nnz)
    if matrix.format in ("csr", "csc", "bsr"):  # SciPy trusts their indices unless asked
        matrix.check_format(full_check=True)
    entries = matrix.tocoo()
    return counted_from(0, from_entries(entries.row, entries.col, entries.data, matrix.shape), note)


def _from_edge_array(edges: Array, note: str, values: list[Array], options: ReadOptions) -> Graph:
    if edges.ndim != 2 or 2 not in edges.shape:
        raise GraphError(f"an array of edges has shape (m, 2) or (2, m), not {edges.shape}")
    by_rows = edges.shape[0] == 2 and (edges.shape[1] != 2 or note.endswith("edge_index"))
    return _from_columns([*(edges if by_rows else edges.T), *values], note, options)


def _from_columns(arrays: list[Array], note: str, options: ReadOptions) -> Graph:
    if any(map(np.iscomplexobj, arrays)):
        raise GraphError("complex values are not supported")
    if len({array.shape for array in arrays}) > 1 or arrays[0].ndim != 1:
        raise GraphError(f"the edge arrays differ in shape: {[array.shape for array in arrays]}")
    columns = _typed([pa.chunked_array([array]) for array in arrays])
    graph = graph_from_edges(columns, bool(options.bipartite))
    return Graph(graph.matrix, graph.ids, (note, *graph.notes))


def read_parquet(data: bytes, options: ReadOptions) -> Graph:
    table = pq.ParquetFile(pa.BufferReader(data)).read()
    table = table.select([n for n in table.column_names if not n.startswith("__index_level_")])
    names = table.column_names
    numeric = [pa.types.is_integer(t) or pa.types.is_floating(t) for t in table.schema.types]
    chosen = choose_columns(names, numeric, options)
    for i in chosen:
        if table[i].null_count:
            row = table[i].is_null().index(True).as_py() + 1
            raise GraphError(f"row {row} has no value in column {names[i]!r}")
    bipartite = is_bipartite([names[i] for i in chosen[:2]], options)
    graph = graph_from_edges(_typed([table[i] for i in chosen]), bipartite)
    notes = ("Parquet", *column_notes(names, chosen, len(names)), *graph.notes)
    return Graph(graph.matrix, graph.ids, notes)


def _typed(columns: list[Column]) -> list[Column]:
    """Cast ids to integers or names and weights to floats; PyArrow refuses to lose digits."""

    def as_ids(ids: Column) -> Column:
        if pa.types.is_dictionary(ids.type):
            ids = ids.cast(ids.type.value_type)
        return ids.cast(pa.int64() if pa.types.is_primitive(ids.type) else pa.string())

    return [*map(as_ids, columns[:2]), *(weights.cast(pa.float64()) for weights in columns[2:])]
