"""Zip and tar archives, read in memory: nothing is unpacked onto the disk."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from workdepth.graphs.files import OGB_EDGES, looks_like_graph, short_name
from workdepth.graphs.options import GraphError


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[list[str], Callable[[str], bytes]]]:
    """Yield the names of the files inside, and a function that reads one."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield [name for name in zipped.namelist() if not name.endswith("/")], zipped.read
        return
    with tarfile.open(path) as tar:

        def read(name: str) -> bytes:
            file = tar.extractfile(name)
            assert file is not None, "only regular files are listed"
            return file.read()

        yield [member.name for member in tar if member.isfile()], read


def choose_member(archive: Path, names: Sequence[str], wanted: str | None) -> str:
    graphs = [name for name in names if looks_like_graph(PurePosixPath(name))] or list(names)
    if wanted is not None:
        found = [wanted] if wanted in names else [n for n in names if n.endswith(f"/{wanted}")]
    else:
        # SuiteSparse, OGB and KONECT each keep other files beside the graph, under fixed names.
        usual = (f"/{short_name(archive)}.mtx", f"/raw/{OGB_EDGES}")
        found = [n for n in graphs if f"/{n}".endswith(usual) or "/out." in f"/{n}"] or graphs
    if len(found) != 1:
        listed = ", ".join(graphs[:20]) + (", ..." if len(graphs) > 20 else "")
        cause = "holds several files" if found else f"holds no {wanted or 'files'}"
        raise GraphError(f"{cause}; choose with --member (member=) from: {listed}")
    return found[0]
