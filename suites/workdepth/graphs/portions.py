"""Make or read one run of a graph's rows, so that no process holds all its entries.

The sources that allow it are the generator `chunglu`, and a CSR matrix from SciPy's `save_npz`.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast
from zipfile import BadZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.lib import npyio
from scipy.sparse import csr_array

from workdepth.graphs.generators import GENERATORS, parse_spec
from workdepth.graphs.generators.rowwise import ChungLu, run_of_rows
from workdepth.graphs.graph import Array, Graph, Matrix, check_size, counted_from
from workdepth.graphs.options import GraphError, ReadOptions, blaming
from workdepth.graphs.sources import graph_name

_HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_DAMAGE = ValueError, TypeError, OSError, EOFError, LookupError, BadZipFile, zlib.error


@dataclass(frozen=True)
class Outline:
    """A graph's degrees. It stands for the matrix wherever only those are read."""

    indptr: Array
    by_column: Array
    data = np.array([np.nan])  # the values are not read, so they have no sum

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, len(self.by_column)

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    def graph(self, source: str) -> Graph:
        graph, generator = counted_from(0, cast(Matrix, self), "read by parts"), _generator(source)
        return replace(graph, name=graph_name(source), alpha=generator.alpha if generator else None)


def has_portions(source: str, options: ReadOptions) -> bool:
    if options != ReadOptions():
        return False
    with suppress(GraphError):  # the usual reader says what is wrong
        if Path(source).suffix != ".npz":
            return _generator(source) is not None
        with _opened(source) as arrays:
            return arrays["format"].item() in (b"csr", "csr")
    return False


def read_portion(source: str, part: int, parts: int) -> Matrix:
    """The structure of the graph, with only one run of its rows filled."""
    with blaming(source):
        if generator := _generator(source):
            return generator.portion(part, parts)
        with _opened(source) as arrays:
            (rows, cols), offsets = arrays["shape"].tolist(), arrays["indptr"]
            if offsets[0] or (np.diff(offsets) < 0).any():
                raise ValueError("its row offsets do not rise from 0")
            mine = run_of_rows(offsets, part, parts)
            first, last = int(offsets[mine.start]), int(offsets[mine.stop])
            check_size(rows, cols, last - first)
            with arrays.zip.open("indices.npy") as file:
                dtype = _HEADERS[npy.read_magic(file)](file)[2]
                file.seek(first * dtype.itemsize, 1)
                columns = np.frombuffer(file.read((last - first) * dtype.itemsize), dtype).copy()
            structure = columns, offsets.clip(first, last) - first
            portion = csr_array((np.ones(last - first, bool), *structure), shape=(rows, cols))
            portion.check_format(full_check=True)
    portion.sum_duplicates()
    return portion


def _generator(source: str) -> ChungLu | None:
    is_named = GENERATORS.get(source.partition(":")[0]) is ChungLu and not Path(source).exists()
    return cast(ChungLu, parse_spec(source)) if is_named else None


@contextmanager
def _opened(source: str) -> Iterator[Any]:
    try:
        with Path(source).expanduser().open("rb") as file, npyio.NpzFile(file) as arrays:
            yield arrays
    except _DAMAGE as error:
        raise GraphError(f"cannot be read as a CSR matrix: {error}") from error
