"""Text formats that declare their size and count from 1: KONECT, DIMACS and METIS."""

import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workdepth.graphs.graph import Array, Graph, check_size, counted_from, from_entries
from workdepth.graphs.options import GraphError, ReadOptions
from workdepth.graphs.readers.text import (
    NUMBER,
    Body,
    all_lines,
    check_count,
    content_lines,
    out_of_range,
    whole_numbers,
)

KONECT_BANNER = re.compile(rb"\s*%\s*(sym|asym|bip)\s+\w+\s*\n\s*(?:%\s*(\d+)\s+(\d+)\s+(\d+))?")
DIMACS_PROBLEM = re.compile(rb"\s*(c(\s.*)?\n\s*)*+p\s+[a-z]+\s+\d+\s+\d+\s")
DIMACS_COMMENT = r"[cn](\s|$)"  # `n` lines describe vertices
UNDIRECTED = "undirected, but read as listed; --symmetric mirrors it"


def read_konect(data: bytes, banner: re.Match[bytes], options: ReadOptions) -> Graph:
    kind = banner[1].decode()
    if not (first := next(content_lines(data), None)):
        raise GraphError("holds no edges")
    body = Body(data, first.start, max(len(first.text.split()), 2))
    kinds = [int, int, float][: body.width]  # a fourth field is a time
    sources, targets, *weights = map(np.asarray, body.read(dict(enumerate(kinds))))
    height, width = int(sources.max()), int(targets.max())
    if banner[2]:
        entries, height, width = map(int, banner.groups()[1:])
        check_size(height, width, entries)
        check_count(entries, len(sources))
    if not (kind == "bip" if options.bipartite is None else options.bipartite):
        height = width = max(height, width)
    rows, cols = body.positions(sources, height, 1), body.positions(targets, width, 1)
    matrix = from_entries(rows, cols, weights[0] if weights else None, (height, width))
    graph = counted_from(1, matrix, f"KONECT: {kind}, {'' if weights else 'un'}weighted")
    return graph.noting(UNDIRECTED) if kind == "sym" and not options.symmetric else graph


def read_dimacs(data: bytes, options: ReadOptions) -> Graph:
    problem, *first = islice(content_lines(data, DIMACS_COMMENT), 2)
    n, entries = whole_numbers(problem, (2,), "p KIND vertices edges", skip=2)
    check_size(n, n, entries)
    words = first[0].text.split() if first else ["a"]
    tag = words[0] if words[0] in ("a", "e") else ""
    width = max(len(words), len(tag) + 2)
    if width > len(tag) + 3:
        raise GraphError(f"line {first[0].number}: expected `a source target weight`")
    body = Body(data, problem.end, width, comment=DIMACS_COMMENT)
    kinds = dict(zip(range(len(tag), width), (int, int, float), strict=False))
    sources, targets, *weights = map(np.asarray, body.read(kinds))
    check_count(entries, len(sources))
    rows, cols = body.positions(sources, n, 1), body.positions(targets, n, 1)
    matrix = from_entries(rows, cols, weights[0] if weights else None, (n, n))
    graph = counted_from(1, matrix, f"DIMACS: {problem.text}")
    return graph.noting(UNDIRECTED) if tag != "a" and not options.symmetric else graph


def read_metis(data: bytes) -> Graph:
    if not (header := next(content_lines(data), None)):
        raise GraphError("holds no METIS header")
    n, edges, *flags = whole_numbers(header, (2, 3, 4), "vertices edges [fmt [ncon]]")
    check_size(n, n, 2 * edges)
    code = f"{flags[0] if flags else 0:03}"
    if not re.fullmatch("[01]{3}", code):
        raise GraphError(f"line {header.number}: METIS has no format code {code}")
    has_size, has_vertex_weights, has_edge_weights = map(int, code)
    leading = has_size + has_vertex_weights * (flags[1] if len(flags) > 1 else 1)
    stride = 1 + has_edge_weights

    numbers, owner, line_numbers = _vertex_lines(data[header.end :], header.number + 1, n)
    lengths = np.bincount(owner, minlength=n)
    if len(odd := np.flatnonzero((lengths < leading) | ((lengths - leading) % stride != 0))):
        raise GraphError(f"line {line_numbers[odd[0]]}: format code {code} needs another number")
    place = np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner] - leading
    at = np.flatnonzero((place >= 0) & (place % stride == 0))
    rows, ids = owner[at], numbers[at]
    if len(bad := np.flatnonzero((ids < 1) | (ids > n) | (ids % 1 != 0))):
        vertex = float(ids[bad[0]])
        cause = f"{vertex} is not an id" if vertex % 1 else out_of_range(int(vertex), n, 1)
        raise GraphError(f"line {line_numbers[rows[bad[0]]]}: {cause}")
    if len(ids) != 2 * edges:  # some writers list a self-loop once
        check_count(2 * edges, len(ids) + int(np.sum(ids == rows + 1)), "neighbours")
    matrix = from_entries(rows, ids - 1, numbers[at + 1] if has_edge_weights else None, (n, n))
    return counted_from(1, matrix, f"METIS: format code {code}")


def _vertex_lines(data: bytes, first_number: int, n: int) -> tuple[Array, Array, Array]:
    """Return every number, the vertex on whose line it stands, and each vertex's line number."""
    lines = pc.ascii_trim_whitespace(all_lines(data))
    kept = pc.invert(pc.starts_with(lines, "%"))
    lines, line_numbers = lines.filter(kept), np.flatnonzero(kept) + first_number
    # A blank line is a vertex with no neighbours, except after the last vertex.
    filled = np.flatnonzero(pc.not_equal(lines, ""))
    check_count(n, max(min(len(lines), n), int(filled.max(initial=-1)) + 1), "vertices")
    words = pc.ascii_split_whitespace(lines.take(filled))
    fields, owner = words.flatten(), filled[np.asarray(pc.list_parent_indices(words))]
    if (bad := pc.index(pc.match_substring_regex(fields, f"^{NUMBER}$"), False).as_py()) >= 0:
        word = fields[bad].as_py()[:60]
        raise GraphError(f"line {line_numbers[owner[bad]]}: {word!r} is not a number")
    return np.asarray(fields.cast(pa.float64())), owner, line_numbers
