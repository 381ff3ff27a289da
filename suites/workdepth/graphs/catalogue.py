"""Graphs by name: the packaged list, and `snap:`, `suitesparse:` and `ogb:`."""

import os
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from workdepth.graphs.options import GraphError, ReadOptions
from workdepth_kernels.cache import cache_folder

SNAP_URL = "https://snap.stanford.edu/data"
SUITESPARSE_URL = "https://sparse.tamu.edu"
OGB_URL = "https://snap.stanford.edu/ogb/data/nodeproppred"

# Vertices and entries as published, so that a dry run needs no download.
PUBLISHED_SIZES = {
    "snap:soc-LiveJournal1": (4_847_571, 68_993_773),
    "snap:roadNet-CA": (1_971_281, 5_533_214),
    "ogb:arxiv": (169_343, 1_166_243),
    "ogb:proteins": (132_534, 79_122_504),
    "ogb:products": (2_449_029, 123_718_280),
}


@dataclass(frozen=True)
class NamedGraph:
    """Where a graph comes from, whose it is, and how to read it. Unknown sizes are None."""

    kind: str
    credit: str
    licence: str = "see its source"
    rows: int | None = None
    cols: int | None = None
    nnz: int | None = None
    url: str = ""
    sha256: str | None = None
    networkx: str = ""  # the function that makes it, for those that need no download
    options: ReadOptions = field(default_factory=ReadOptions)


@cache
def named_graphs() -> Mapping[str, NamedGraph]:
    """Return the graphs that load by a bare name."""
    listed = tomllib.loads(Path(__file__).with_name("named.toml").read_text(encoding="utf-8"))
    return {
        name: NamedGraph(**facts | {"options": ReadOptions(**facts.get("options", {}))})
        for name, facts in listed.items()
    }


def look_up(source: str) -> NamedGraph | None:
    collection, colon, name = source.partition(":")
    if not colon or collection not in ("snap", "suitesparse", "ogb"):
        return next((e for n, e in named_graphs().items() if n.lower() == source.lower()), None)
    form = "GROUP/NAME" if collection == "suitesparse" else "NAME"
    if not re.fullmatch(re.sub("[A-Z]+", r"\\w[\\w.+-]*", form), name):
        raise GraphError(f"expected {collection}:{form}")

    if collection == "suitesparse":
        credit, undirected = "SuiteSparse Matrix Collection, Davis and Hu (2011)", False
        url = f"{SUITESPARSE_URL}/MM/{name}.tar.gz"
    elif collection == "snap":
        credit, undirected = "SNAP, Leskovec and Krevl (2014)", name.startswith("com-")
        stem = f"bigdata/communities/{name}.ungraph" if undirected else name
        url = f"{SNAP_URL}/{stem}.txt.gz"
    else:
        name = name.removeprefix("ogbn-")
        credit = "Open Graph Benchmark, Hu et al. (2020)"
        undirected, url = name in ("products", "proteins"), f"{OGB_URL}/{name}.zip"
    n, nnz = PUBLISHED_SIZES.get(f"{collection}:{name}", (None, None))
    options = ReadOptions(symmetric=undirected)
    return NamedGraph(collection, credit, rows=n, cols=n, nnz=nnz, url=url, options=options)


def local_copy(url: str) -> Path | None:
    """Return the file of the same name in `WORKDEPTH_DATA`, if there is one."""
    folder = os.environ.get("WORKDEPTH_DATA")
    path = Path(folder or "", _file_name(url)).expanduser()
    return path if folder and path.is_file() else None


def fetch(url: str, sha256: str | None = None) -> Path:
    """Return the user's own copy of a file, or else download it once."""
    if path := local_copy(url):
        return path
    # A folder for each remote one, because SuiteSparse's groups reuse names.
    folder = cache_folder("downloads") / _file_name(url.rpartition("/")[0]).replace(":", "-")
    try:
        import pooch

        name, progress = _file_name(url), sys.stderr.isatty()
        return Path(pooch.retrieve(url, sha256, name, folder, progressbar=progress))
    except (ImportError, OSError, ValueError) as error:
        raise GraphError(
            f"cannot download {url}: {error}. "
            f"To work offline, put {_file_name(url)} in a folder and set WORKDEPTH_DATA to it"
        ) from error


def _file_name(url: str) -> str:
    return url.rpartition("/")[2]
