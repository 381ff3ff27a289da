"""Edge lists as SNAP, spreadsheets, data frames and NetworkX write them."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workdepth.graphs.graph import Graph, check_size, counted_from, from_entries
from workdepth.graphs.options import GraphError, ReadOptions, either
from workdepth.graphs.readers.columns import (
    USE_COLUMNS,
    choose_columns,
    column_notes,
    graph_from_edges,
    is_bipartite,
)
from workdepth.graphs.readers.layout import SEPARATORS, Layout, find_layout, is_number
from workdepth.graphs.readers.text import (
    COMMENT,
    Body,
    Column,
    check_count,
    content_lines,
    whole_numbers,
)

SAMPLED_LINES = 200
SPACED_COMMENT = r"[#%]+(\s|$)"
# A whole cell such as #N/A or #REF!. With the # first, the search skips from one to the next.
SPREADSHEET_ERROR = re.compile(
    rb"#(?<![^\n,;\t]#)(N/A|DIV/0!|NAME\?|(REF|VALUE|NUM)!)(?![^\n,;\t])"
)
USE_NAMES = "--names (names=True)"


def read_edge_list(data: bytes, options: ReadOptions, *, often_sized: bool) -> Graph:
    comment = SPACED_COMMENT if options.names else COMMENT
    data = _without_attribute_dicts(data)
    if not (sample := list(islice(content_lines(data, comment), SAMPLED_LINES))):
        raise GraphError("holds no edges")
    layout = find_layout(sample, options)
    if not layout.rows:
        raise GraphError("holds a header and no edges")
    _refuse_adjacency_matrix(layout, options)
    chosen = choose_columns(layout.names, layout.numeric, options)
    kinds = {i: _id_type(layout, i, options) for i in chosen[:2]} | dict.fromkeys(chosen[2:], float)
    numbered = str not in kinds.values()
    if not options.names:
        _refuse_spreadsheet_errors(data, layout, chosen[:2])
    if not numbered and not options.names:
        _refuse_hashtags(data, layout)

    sizes = _size_line(layout, options) if numbered else []
    start = layout.lines[0].end if sizes else layout.lines[0].start
    body = Body(data, start, layout.width, layout.delimiter, comment)
    columns = body.read(kinds, advice=f"; if the ids are names, use {USE_NAMES}")
    if sizes:
        graph = _sized_graph(body, columns, sizes)
    else:
        if not layout.names and numbered and options.size_line is None:
            _refuse_possible_size_line(body, columns, often_sized)
        if not layout.names and not numbered and options.header is None:
            _refuse_possible_header(body, columns)
        end_names = [layout.names[i] for i in chosen[:2] if layout.names]
        graph = graph_from_edges(columns, is_bipartite(end_names, options))
    notes = (
        f"edge list, separated by {SEPARATORS[layout.delimiter]}",
        *(f"title skipped: {line.text[:60]!r}" for line in layout.titles),
        *column_notes(layout.names, chosen, layout.width),
        *graph.notes,
        *_snap_notes(data[: sample[0].start], len(columns[0]), options),
    )
    return Graph(graph.matrix, graph.ids, notes)


def _without_attribute_dicts(data: bytes) -> bytes:
    """Turn NetworkX's `u v {'weight': 2}` into `u v 2`, and `u v {}` into `u v 1`."""
    if not re.search(rb"\{('.*)?\}\s*$", data[:4096], re.MULTILINE):
        return data
    data = re.sub(rb"\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}", rb"\1", data)
    return re.sub(rb"\{('.*)?\}", b"1", data)


def _id_type(layout: Layout, position: int, options: ReadOptions) -> type:
    beyond_64_bits = any(
        field.isdecimal() and int(field) >= 2**63
        for row in layout.rows
        for field in row[position : position + 1]
    )
    return int if layout.numeric[position] and not options.names and not beyond_64_bits else str


def _size_line(layout: Layout, options: ReadOptions) -> list[int]:
    """Return the declared sizes, if the first line is known to hold them."""
    first = layout.rows[0]
    if options.size_line:
        return whole_numbers(layout.lines[0], (1, 2, 3), "n m")
    if options.size_line is None and len(first) != layout.width and all(map(is_number, first)):
        raise GraphError(
            f"line {layout.lines[0].number} has {len(first)} fields where others have "
            f"{layout.width}; if it gives the graph's size, use --size-line (size_line=True)"
        )
    return []


def _sized_graph(body: Body, columns: Sequence[Column], sizes: Sequence[int]) -> Graph:
    sources, targets, *weights = (np.asarray(column) for column in columns)
    shape = sizes[0], sizes[1 if len(sizes) == 3 else 0]
    entries = sizes[-1] if len(sizes) > 1 else len(sources)
    check_size(*shape, entries)
    check_count(entries, len(sources))
    base = int(sources.all() and targets.all())
    rows, cols = body.positions(sources, shape[0], base), body.positions(targets, shape[1], base)
    matrix = from_entries(rows, cols, weights[0] if weights else None, shape)
    return counted_from(base, matrix, f"sized by its first line, with ids from {base}")


def _refuse_possible_size_line(body: Body, columns: Sequence[Column], often_sized: bool) -> None:
    first, edges = [column[0].as_py() for column in columns], len(columns[0]) - 1
    if edges and (first[-1] == edges or often_sized):
        bounds = first[:2] if len(first) == 3 else first[:1] * 2
        if all(pc.max(ids[1:]).as_py() <= n for ids, n in zip(columns[:2], bounds, strict=True)):
            body.refuse(
                0, f"may be the graph's size or an edge; say which with {either('size_line')}"
            )


def _refuse_possible_header(body: Body, columns: Sequence[Column]) -> None:
    """Among names, a header would look like the only edge that touches no other."""
    ends = pa.chunked_array([c for ids in columns[:2] for c in ids.cast(pa.string()).chunks])
    edges = len(columns[0])
    if edges < 3 or pc.sum(pc.is_in(ends, ends.take([0, edges]))).as_py() > 2:
        return
    codes = np.asarray(ends.dictionary_encode().combine_chunks().indices)
    alone = (np.bincount(codes)[codes] == 1).reshape(2, edges).all(axis=0)
    if alone[0] and alone.sum() == 1:
        body.refuse(0, f"may be a header or an edge; say which with {either('header')}")


def _refuse_spreadsheet_errors(data: bytes, layout: Layout, ends: Sequence[int]) -> None:
    """One would pass for a comment at the start of a line, and for a vertex among names."""
    for cell in SPREADSHEET_ERROR.finditer(data):
        line_start = data.rfind(b"\n", 0, cell.start()) + 1
        if data.count(layout.delimiter.encode(), line_start, cell.start()) in (0, *ends):
            number = data.count(b"\n", 0, line_start) + 1
            raise GraphError(f"line {number}: {cell[0].decode()} is a spreadsheet's error")


def _refuse_hashtags(data: bytes, layout: Layout) -> None:
    """Among names, `#tag,other` could as well be an edge as a comment."""
    if not any(mark in data for mark in (b"#", b"%")):
        return
    field, gap = rf"[^{layout.delimiter}\n]*", re.escape(layout.delimiter)
    shaped_like_a_row = rf"^[#%]\w{field}({gap}{field}){{{layout.width - 1}}}$"
    header_end = layout.lines[0].start if layout.names else 0
    for tag in re.compile(shaped_like_a_row.encode(), re.MULTILINE).finditer(data, header_end):
        if not re.match(rb"[#%](source|src|from)", tag[0], re.IGNORECASE):
            number = data.count(b"\n", 0, tag.start()) + 1
            raise GraphError(
                f"line {number} may be a comment or an edge; for an edge use {USE_NAMES}, "
                "for a comment put a space after its first character"
            )


def _refuse_adjacency_matrix(layout: Layout, options: ReadOptions) -> None:
    fields = {field for row in layout.rows for field in row}
    square = len(layout.rows) == layout.width > 2 and fields <= {"0", "1"}
    wide = sum(layout.numeric) > 4
    if not layout.names and options.columns is None and (square or wide):
        raise GraphError(
            f"{layout.width} unnamed columns look like a dense matrix or adjacency lists; "
            f"if each line is one edge, choose with {USE_COLUMNS}"
        )


def _snap_notes(comments: bytes, edges: int, options: ReadOptions) -> list[str]:
    notes = []
    # Only a note: a list may count each undirected edge once and store it twice.
    if (stated := re.search(rb"Edges: (\d+)", comments)) and int(stated[1]) != edges:
        notes.append(f"its comments state {int(stated[1]):,} edges, but it lists {edges:,}")
    if b"undirected" in comments.lower() and not options.symmetric:
        notes.append("called undirected, but read as listed; --symmetric mirrors it")
    return notes
