"""Matrix Market, coordinate and array.

SciPy's reader stops at the first character of a value that it does not expect and keeps what
came before, so `1,5` would be read as 1. This one goes through the strict column parser.
"""

import re

import numpy as np

from workdepth.graphs.graph import Array, Graph, check_size, counted_from, from_entries
from workdepth.graphs.options import GraphError
from workdepth.graphs.readers.text import Body, Line, check_count, content_lines, whole_numbers

BANNER = re.compile(rb"\s*%%?\s*MatrixMarket\b(.*)", re.IGNORECASE)
BANNER_WORDS = re.compile(
    r"matrix (coordinate|array) (real|double|integer|pattern) "
    r"(general|symmetric|skew-symmetric|hermitian)"
)


def read_matrix_market(data: bytes, banner: str) -> Graph:
    banner = " ".join(banner.lower().split())
    if "complex" in banner:
        raise GraphError("complex values are not supported")
    if not (words := BANNER_WORDS.match(banner)):
        raise GraphError(f"unknown kind of Matrix Market file: {banner!r}")
    storage, field, symmetry = words.groups()
    if not (size_line := next(content_lines(data), None)):
        raise GraphError("the size line is missing after the Matrix Market banner")

    if storage == "array":
        shape, rows, cols, values = _array_entries(data, size_line, symmetry)
    else:
        shape, rows, cols, values = _coordinate_entries(data, size_line, field)
    if symmetry != "general":
        if shape[0] != shape[1]:
            raise GraphError(f"a {symmetry} matrix must be square, not {shape[0]} x {shape[1]}")
        off = rows != cols
        sign = -1 if symmetry == "skew-symmetric" else 1
        rows, cols = np.append(rows, cols[off]), np.append(cols, rows[off])
        values = np.append(values, sign * values[off])
    return counted_from(1, from_entries(rows, cols, values, shape), f"Matrix Market: {words[0]}")


def _coordinate_entries(
    data: bytes, size_line: Line, field: str
) -> tuple[tuple[int, int], Array, Array, Array]:
    height, width, count = whole_numbers(size_line, (3,), "rows cols entries")
    check_size(height, width, count)
    kinds = [int, int] if field == "pattern" else [int, int, float]
    body = Body(data, size_line.end, len(kinds))
    rows, cols, *weights = body.read(dict(enumerate(kinds)))
    check_count(count, len(rows))
    values = np.asarray(weights[0]) if weights else np.ones(count)
    return (height, width), body.positions(rows, height, 1), body.positions(cols, width, 1), values


def _array_entries(
    data: bytes, size_line: Line, symmetry: str
) -> tuple[tuple[int, int], Array, Array, Array]:
    height, width = whole_numbers(size_line, (2,), "rows cols")
    check_size(height, width, height * width)
    values = np.asarray(Body(data, size_line.end, 1).read({0: float})[0])
    # Values run down the columns: all of each, or from the diagonal, or from just below it.
    skipped = {"general": -width, "skew-symmetric": 1}.get(symmetry, 0)
    stored = np.clip(height - skipped - np.arange(width), 0, height)
    check_count(int(stored.sum()), len(values))
    cols, rows = np.triu_indices(width, skipped, height)
    nonzero = values != 0
    return (height, width), rows[nonzero], cols[nonzero], values[nonzero]
