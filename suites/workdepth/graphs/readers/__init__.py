"""From a path to a graph: unwrap it, tell its format, and hand it to that format's reader."""

import codecs
import csv
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath

import pyarrow as pa

from workdepth.graphs.files import DECOMPRESSORS, OGB_EDGES, OGB_NODE_COUNTS, TAR, ogb_folder
from workdepth.graphs.graph import Graph
from workdepth.graphs.options import GraphError, ReadOptions, blaming
from workdepth.graphs.readers import binary, declared
from workdepth.graphs.readers.archives import choose_member, open_archive
from workdepth.graphs.readers.edge_list import read_edge_list
from workdepth.graphs.readers.matrix_market import BANNER, read_matrix_market
from workdepth.graphs.readers.ogb import read_ogb

BINARY_READERS = {
    ".npz": binary.read_npz,
    ".npy": binary.read_npy,
    ".parquet": binary.read_parquet,
    ".pq": binary.read_parquet,
}
OTHER_FORMATS = (
    ".gml", ".graphml", ".gexf", ".dot", ".gv", ".net", ".adjlist", ".json", ".xml", ".html",
    ".xls", ".xlsx", ".mat", ".rb", ".pt", ".pkl", ".pickle", ".h5", ".zst", ".7z",
)  # fmt: skip
DAMAGE = (
    ValueError, OSError, EOFError, csv.Error, zlib.error, lzma.LZMAError, tarfile.TarError,
    zipfile.BadZipFile, pa.ArrowException, KeyError, TypeError, RuntimeError,
)  # fmt: skip


def read_file(path: Path, options: ReadOptions) -> Graph:
    try:
        if raw := ogb_folder(path):
            return _read_ogb(lambda name: (raw / name).read_bytes())
        if path.is_dir():
            raise GraphError("is a folder; name one graph in it")
        if path.suffix.lower() == ".zip" or TAR.search(path.name):
            return _read_archive(path, options)
        return _read_bytes(path, path.read_bytes(), options)
    except GraphError:
        raise
    except DAMAGE as error:
        raise GraphError(f"is truncated, damaged or unreadable: {error}") from error


def _read_ogb(read: Callable[[str], bytes]) -> Graph:
    return read_ogb(lambda name: DECOMPRESSORS[".gz"](read(name)))


def _read_archive(path: Path, options: ReadOptions) -> Graph:
    with open_archive(path) as (names, read):
        member = choose_member(path, names, options.member)
        folder, name = posixpath.split(member)
        if name == OGB_EDGES and posixpath.join(folder, OGB_NODE_COUNTS) in names:
            return _read_ogb(lambda name: read(posixpath.join(folder, name)))
        data = read(member)
    with blaming(member):
        graph = _read_bytes(PurePath(member), data, replace(options, member=None))
    return graph.noting(f"read from member {member}")


def _read_bytes(name: PurePath, data: bytes, options: ReadOptions) -> Graph:
    suffix = name.suffix.lower()
    if suffix in DECOMPRESSORS:
        return _read_bytes(name.with_suffix(""), DECOMPRESSORS[suffix](data), options)
    if suffix in BINARY_READERS:
        return BINARY_READERS[suffix](data, options)
    if suffix in OTHER_FORMATS:
        raise GraphError(f"{suffix} files are not supported; save it as an edge list or as .mtx")

    data = _as_text(data)
    if banner := BANNER.match(data):
        return read_matrix_market(data, banner[1].decode())
    if banner := declared.KONECT_BANNER.match(data):
        return declared.read_konect(data, banner, options)
    if declared.DIMACS_PROBLEM.match(data):
        return declared.read_dimacs(data, options)
    if suffix in (".graph", ".metis"):
        with blaming("read as METIS"):
            return declared.read_metis(data)
    return read_edge_list(data, options, often_sized=suffix == ".mtx")


def _as_text(data: bytes) -> bytes:
    """Drop a byte-order mark and end each line with a line feed. PyArrow does the decoding."""
    if b"\0" in data[:4096]:
        raise GraphError("is binary or UTF-16, not UTF-8 text; save it as UTF-8")
    data = data.removeprefix(codecs.BOM_UTF8)
    # One byte is sought ten times as fast as two.
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
