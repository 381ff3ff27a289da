"""Which columns of a table are the edges, and the graph that they make."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workdepth.graphs.graph import Array, Graph, from_entries
from workdepth.graphs.options import GraphError, ReadOptions, either
from workdepth.graphs.readers.text import Column

_NODE = "(node|vertex|user)?"
SOURCE = re.compile(f"{_NODE}(source|src|from|start|origin|head|subject|rows?|u|i){_NODE}(id)?")
TARGET = re.compile(
    f"{_NODE}(target|tgt|dst|dest|destination|to|end|tail|object|cols?|columns?|v|j){_NODE}(id)?"
)
WEIGHT = re.compile("(edge)?(weights?|w|values?|val|data|rating|score|count|cost|distance|length)")
NOT_WEIGHT = re.compile(".*(time|date|year|type|label|class|id).*|ts?|key")
NOT_END = re.compile(
    "(unix|date)?time(stamp)?|date|year|ts|(edge)?type|relation|interaction|predicate"
)
ROW_NUMBER = re.compile("|(edge)?id|index|unnamed0|no")
ITEM = re.compile("item|movie|film|product|book|song|track|artist|business|game|tag|word|term")

USE_COLUMNS = "--columns SOURCE,TARGET[,WEIGHT] (columns=)"


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def named(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    return [i for i, name in enumerate(names) if pattern.fullmatch(plain(name))]


def choose_columns(
    names: Sequence[str], numeric: Sequence[bool], options: ReadOptions
) -> list[int]:
    """Return the positions of the source, the target and, if there is one, the weight."""
    width = len(numeric)
    if options.columns is not None:
        return _requested(options.columns, names, width)
    if width < 2:
        raise GraphError("an edge list needs two columns, a source and a target")
    if not names:
        return [0, 1, 2] if width > 2 and numeric[2] else [0, 1]

    ends = named(SOURCE, names)[:1] + named(TARGET, names)[:1]
    if len(ends) < 2:
        set_aside = named(ROW_NUMBER, names[:1]) + named(WEIGHT, names) + named(NOT_END, names)
        ends = [i for i in range(width) if i not in set_aside][:2]
    if len(ends) < 2:
        ends = [0, 1]
    others = [i for i in range(width) if i not in ends]
    weights = [i for i in others if i in named(WEIGHT, names)]
    if len(weights) > 1:
        weights = [i for i in weights if "weight" in plain(names[i])] or weights
    if not weights:
        ruled_out = named(NOT_WEIGHT, names) + named(ROW_NUMBER, names)
        weights = [i for i in others if numeric[i] and i not in ruled_out]
    if len(weights) > 1:
        listed = " or ".join(names[i] for i in weights)
        raise GraphError(f"the weight could be {listed}; choose with {USE_COLUMNS}")
    return ends + weights


def _requested(request: str, names: Sequence[str], width: int) -> list[int]:
    positions = {str(i + 1): i for i in range(width)} | {n.lower(): i for i, n in enumerate(names)}
    wanted = [word.strip().lower() for word in request.split(",")]
    chosen = [positions[word] for word in wanted if word in positions]
    if len(wanted) not in (2, 3) or len(set(chosen)) != len(wanted):
        offered = ", ".join(names) or f"1 to {width}"
        raise GraphError(f"{USE_COLUMNS} takes two or three of {offered}; not {request!r}")
    return chosen


def column_notes(names: Sequence[str], chosen: Sequence[int], width: int) -> list[str]:
    labels = [repr(name) for name in names] or [f"column {i + 1}" for i in range(width)]
    source, target, *weight = (labels[i] for i in chosen)
    ignored = [label for i, label in enumerate(labels) if i not in chosen]
    return [
        f"edges from {source} to {target}, "
        + (f"weights in {weight[0]}" if weight else "unweighted"),
        *([f"ignored: {', '.join(ignored)}"] if ignored else []),
    ]


def is_bipartite(end_names: Sequence[str], options: ReadOptions) -> bool:
    """Settle whether there are two id spaces; a header such as `userId,movieId` raises doubt."""
    things = [ITEM.findall(name.lower()) for name in end_names]
    sided = named(SOURCE, end_names) and named(TARGET, end_names)
    if options.bipartite is None and things and things[0] != things[1] and not sided:
        raise GraphError(
            f"{' and '.join(end_names)} may be two separate sets of ids, or one; "
            f"say which with {either('bipartite')}"
        )
    return bool(options.bipartite)


def graph_from_edges(columns: Sequence[Column], bipartite: bool) -> Graph:
    """Build a compact graph from chunked columns of sources, targets and perhaps weights."""
    sources, targets, *weights = map(_composed, columns)
    values = np.asarray(weights[0]) if weights else None
    if bipartite:
        (row_ids, rows), (col_ids, cols) = renumber(sources), renumber(targets)
        matrix = from_entries(rows, cols, values, (len(row_ids), len(col_ids)))
        graph = Graph(
            matrix, (row_ids, col_ids), ("bipartite: each side renumbered in sorted order",)
        )
    else:
        if sources.type != targets.type:
            sources, targets = sources.cast(pa.string()), targets.cast(pa.string())
        ids, ends = renumber(pa.chunked_array(sources.chunks + targets.chunks, sources.type))
        matrix = from_entries(ends[: len(sources)], ends[len(sources) :], values, (len(ids),) * 2)
        span = f"{len(ids):,} ids" + (f" from {ids[0]} to {ids[-1]}" if len(ids) else "")
        graph = Graph(matrix, ids, (f"{span}, renumbered from 0 in sorted order",))
    repeats = len(sources) - matrix.nnz
    return graph.noting(f"{repeats:,} repeated edges summed") if repeats else graph


def _composed(column: Column) -> Column:
    """Spell each name one way: some systems store an accent apart from its letter."""
    if not pa.types.is_string(column.type) or pc.all(pc.string_is_ascii(column)).as_py():
        return column
    names = column.unique()
    composed = pa.array([normalize("NFC", name) for name in names.to_pylist()], pa.string())
    return pc.take(composed, pc.index_in(column, names))


def renumber(column: Column) -> tuple[Array, Array]:
    """Return the distinct ids in sorted order, and each element's place among them."""
    if pa.types.is_signed_integer(column.type) and len(column):
        low, high = (bound.as_py() for bound in pc.min_max(column).values())
        if high - low < min(4 * len(column), 2**31):  # a table is several times faster than a hash
            shifted = np.concatenate([c.to_numpy() - low for c in column.chunks], dtype=np.int32)
            used = np.zeros(high - low + 1, bool)
            used[shifted] = True
            places = shifted if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[shifted]
            return np.flatnonzero(used) + low, places
    encoded = column.dictionary_encode().combine_chunks()
    order = np.asarray(pc.sort_indices(encoded.dictionary))
    place_of = np.argsort(order).astype(np.int32)
    return np.asarray(encoded.dictionary)[order], place_of[np.asarray(encoded.indices)]
