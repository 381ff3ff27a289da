"""What a file's name says: its compression, whether it is a graph at all, and what to call it."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath

from workdepth.graphs.options import GraphError

DECOMPRESSORS: Mapping[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
TAR = re.compile(r"\.(tar(\.gz|\.bz2|\.xz)?|tgz)$", re.IGNORECASE)
_FORMATS = (
    "mtx|mm|txt|csv|tsv|edges|edgelist|el|wel|dat|graph|metis|gr|dimacs|col|clq|npz|npy|parquet|pq"
)
_ENDING = re.compile(rf"(\.ungraph)?(\.({_FORMATS}|zip|tar|tgz))?(\.(gz|bz2|xz))?$", re.IGNORECASE)
_GRAPH = re.compile(rf"^out\.|\.({_FORMATS}|zip|tar|tgz)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_PAPERWORK = re.compile(
    r"\.|(readme|licen[cs]e|copying|notice|manifest|expected|citation|changelog|requirements"
    r"|release|checksums|sha\d+sums|meta)(?![a-z])",
    re.IGNORECASE,
)

OGB_EDGES, OGB_NODE_COUNTS, OGB_EDGE_COUNTS = OGB_FILES = (
    "edge.csv.gz",
    "num-node-list.csv.gz",
    "num-edge-list.csv.gz",
)


def looks_like_graph(path: PurePath) -> bool:
    return bool(_GRAPH.search(path.name)) and not _PAPERWORK.match(path.name)


def ogb_folder(path: Path) -> Path | None:
    """Return OGB's `raw` folder, given it, its parent or its edge file."""
    candidates = [path.parent] if path.name == OGB_EDGES else [path, path / "raw"]
    return next((f for f in candidates if all((f / name).is_file() for name in OGB_FILES)), None)


def short_name(path: Path) -> str:
    if raw := ogb_folder(path):
        raw = raw.resolve()
        return raw.parent.name if raw.name == "raw" else raw.name
    return _ENDING.sub("", path.name, count=1).removeprefix("out.") or path.name


def graph_files(folder: Path) -> list[Path]:
    """List the graphs that lie directly in a folder."""
    found = [
        path
        for path in sorted(folder.iterdir())
        if (looks_like_graph(path) if path.is_file() else ogb_folder(path))
    ]
    if not found:
        raise GraphError("the folder holds no graph files")
    return found
