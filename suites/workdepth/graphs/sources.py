"""One way in for every graph: a path, a name or a generator spec, or a mini-batch of one."""

import difflib
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from workdepth.graphs.catalogue import NamedGraph, fetch, local_copy, look_up, named_graphs
from workdepth.graphs.files import OGB_FILES, graph_files, ogb_folder, short_name
from workdepth.graphs.generators import GENERATORS, Generator, generate, parse_spec, recipe_hash
from workdepth.graphs.graph import Graph, Ids, Matrix, from_entries, mirrored
from workdepth.graphs.options import GraphError, ReadOptions, blaming
from workdepth.graphs.samplers import SAMPLERS, Sampled, parse_sampled, sampler_hash, split_sampled
from workdepth.graphs.samplers.whole import Batch
from workdepth.graphs.suitesparse import select

Source: TypeAlias = str | Path

AS_IT_IS = ReadOptions()


@overload
def load_graph(source: Source, *, return_ids: Literal[False] = False, **options: Any) -> Matrix: ...
@overload
def load_graph(
    source: Source, *, return_ids: Literal[True], **options: Any
) -> tuple[Matrix, Ids]: ...
def load_graph(
    source: Source, *, return_ids: bool = False, **options: Any
) -> Matrix | tuple[Matrix, Ids]:
    """Return a graph as a `scipy.sparse.csr_array`; the options are those of `ReadOptions`.

    With `return_ids`, also return the id that the source gave each vertex: one array, or a pair
    where rows and columns are separate sets.
    """
    graph = read_graph(source, ReadOptions(**options))
    return (graph.matrix, graph.ids) if return_ids else graph.matrix


def read_graph(source: Source, options: ReadOptions = AS_IT_IS) -> Graph:
    """Return a graph with its name, its credit and notes on how it was read."""
    with blaming(source):
        match _resolve(source):
            case Generator() as generator:
                graph = generate(generator)
            case NamedGraph() as entry:
                options = options.over(entry.options)
                graph = _from_networkx(entry) if entry.networkx else _download(entry, options)
                graph = replace(graph, credit=f"{entry.credit}. Licence: {entry.licence}")
            case Path() as path:
                graph = _read(path, options)
            case Sampled(Batch() as batch, inner) if recipe := _generator(inner):
                graph = batch.generated(recipe)
            case Sampled(sampler, inner):  # the options say how to read what is sampled
                graph, options = sampler.sample(read_graph(inner, options)), AS_IT_IS
        if options.symmetric:
            if isinstance(graph.ids, tuple):
                raise GraphError("--symmetric (symmetric=True) needs one set of ids, not two")
            graph = replace(graph, matrix=mirrored(graph.matrix)).noting("mirrored")
    return replace(graph, name=graph_name(source))


def graph_name(source: Source) -> str:
    """Return a short name for tables, without reading the graph."""
    if path := _existing(source):
        return short_name(path)
    sampler, inner = split_sampled(str(source))
    return sampler + graph_name(inner) if sampler else inner


def beside(folder: Path, source: Source) -> str:
    """Return the source with its path taken from `folder`, if it is found there."""
    if (folder / source).exists():
        return str(folder / source)
    sampler, inner = split_sampled(str(source))
    return sampler + beside(folder, inner) if sampler and inner else str(source)


def fingerprint(source: Source, options: ReadOptions = AS_IT_IS) -> str:
    """Return a hash that changes when the graph would. Nothing is downloaded or generated."""
    with blaming(source):
        match _resolve(source):
            case Generator() as generator:
                content = recipe_hash(generator)
            case NamedGraph() as entry:
                options, copy = options.over(entry.options), local_copy(entry.url)
                content = _hash_file(copy) if copy else entry.sha256 or entry.url or entry.networkx
            case Path() as path:
                raw = ogb_folder(path)
                content = "".join(map(_hash_file, [raw / f for f in OGB_FILES] if raw else [path]))
            case Sampled(sampler, inner):
                content = sampler_hash(sampler) + fingerprint(inner, options)
    return hashlib.sha256(f"{content} {options}".encode()).hexdigest()[:16]


def expand(source: Source) -> list[str]:
    """Return the graphs that a folder or a SuiteSparse filter stands for; else the source."""
    with blaming(source):
        if (path := _existing(source)) and path.is_dir() and not ogb_folder(path):
            return [str(file) for file in graph_files(path)]
        sampler, inner = split_sampled(str(source))
        if sampler and not path:
            return [sampler + each for each in expand(inner)]
        collection, _, filters = str(source).partition(":")
        return select(filters) if collection == "suitesparse" and "=" in filters else [str(source)]


def expected_size(source: Source) -> tuple[int, int, int] | None:
    """Return rows, columns and entries where they are known in advance."""
    with blaming(source):
        match _resolve(source):
            case Generator() as generator:
                return *generator.shape, generator.entries
            case NamedGraph(rows=int(rows), cols=int(cols), nnz=int(nnz)):
                return rows, cols, nnz
            case Sampled(Batch() as batch, inner) if recipe := _generator(inner):
                return batch.size(recipe)
            case _:
                return None


def is_generated(source: Source) -> bool:
    """Whether the graph, or the one that it is sampled from, comes from a generator."""
    with blaming(source):
        found = _resolve(source)
    return (
        is_generated(found.source) if isinstance(found, Sampled) else isinstance(found, Generator)
    )


def _existing(source: Source) -> Path | None:
    path = Path(source).expanduser()
    return path if source != "" and path.exists() else None


def _generator(source: str) -> Generator | None:
    return found if isinstance(found := _resolve(source), Generator) else None


def _resolve(source: Source) -> Path | NamedGraph | Generator | Sampled:
    if path := _existing(source):
        return path
    if isinstance(source, Path):
        raise GraphError("no such file")
    if split_sampled(source)[0]:
        return parse_sampled(source)
    kind = source.partition(":")[0]
    if kind in GENERATORS:
        return parse_spec(source)
    if entry := look_up(source):
        return entry
    known = [*named_graphs(), *GENERATORS, *SAMPLERS, "snap", "suitesparse", "ogb"]
    close = difflib.get_close_matches(kind.partition("@")[0], known, 1)
    hints = "".join(f"; did you mean {name}?" for name in close)
    raise GraphError(f"no such file, named graph or generator{hints}")


def _read(path: Path, options: ReadOptions) -> Graph:
    from workdepth.graphs.readers import read_file  # brings PyArrow with it

    return read_file(path, options)


def _download(entry: NamedGraph, options: ReadOptions) -> Graph:
    path = fetch(entry.url, entry.sha256)
    graph = _read(path, options)
    if entry.sha256 and _hash_file(path) != entry.sha256:
        return graph.noting(f"{path} differs from the published file")
    return graph


def _from_networkx(entry: NamedGraph) -> Graph:
    import networkx as nx

    network = getattr(nx, entry.networkx)()
    ids = sorted(network)
    edges = nx.to_scipy_sparse_array(network, ids).tocoo()
    matrix = from_entries(edges.row, edges.col, edges.data, (len(ids), len(ids)))
    return Graph(matrix, np.array(ids), (f"NetworkX's {entry.networkx}, weighted",))


def _hash_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise GraphError(f"is unreadable: {error}") from error
