"""Seeded graphs from a spec such as `powerlaw:n=1e6,degree=16,alpha=2.1`."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_type_hints
from zipfile import BadZipFile

import numpy as np

from workdepth.graphs.generators.base import Generator
from workdepth.graphs.generators.powerlaw import PowerLaw
from workdepth.graphs.generators.random_graphs import Communities, RMat, Uniform
from workdepth.graphs.generators.regular import Grid, Hub, Star
from workdepth.graphs.generators.rowwise import ChungLu
from workdepth.graphs.generators.sampling import unweighted
from workdepth.graphs.generators.tracks import Tracks
from workdepth.graphs.graph import Graph, Matrix, check_indexable, check_size, counted_from
from workdepth.graphs.specs import parse_value, split_settings
from workdepth_kernels.cache import cache_folder

__all__ = ["GENERATORS", "Generator", "generate", "parse_spec", "recipe_hash"]

GENERATORS: Mapping[str, type[Generator]] = {
    "powerlaw": PowerLaw,
    "chunglu": ChungLu,
    "rmat": RMat,
    "uniform": Uniform,
    "communities": Communities,
    "grid": Grid,
    "star": Star,
    "hub": Hub,
    "tracks": Tracks,
}

CACHED_FROM_ENTRIES = 5_000_000


def parse_spec(spec: str) -> Generator:
    kind, _, text = spec.partition(":")
    types = get_type_hints(GENERATORS[kind])
    settings: dict[str, Any] = {
        key: parse_value(key, value, types[key])
        for key, value in split_settings(text, types).items()
    }
    generator = GENERATORS[kind](**settings)
    check_indexable(*generator.shape, 0)
    check_indexable(0, 0, generator.entries)
    return generator


def recipe_hash(generator: Generator) -> str:
    """Hash all that decides the graph: the keys, this code, and NumPy's random streams."""
    recipe = f"{type(generator).__name__} {_settings(generator)} {np.__version__}"
    digest = hashlib.sha256(recipe.encode())
    folder = Path(__file__).parent
    for module in [*sorted(folder.glob("*.py")), folder.with_name("hashing.py")]:
        digest.update(module.read_bytes())
    return digest.hexdigest()


def generate(generator: Generator) -> Graph:
    check_size(*generator.shape, generator.entries)
    matrix = _cached(generator) if generator.entries >= CACHED_FROM_ENTRIES else _build(generator)
    settings = ", ".join(f"{key}={value}" for key, value in _settings(generator).items())
    alpha = generator.alpha if isinstance(generator, PowerLaw | ChungLu) else None
    return replace(counted_from(0, matrix, f"generated: {settings}"), alpha=alpha)


def _settings(generator: Generator) -> dict[str, Any]:
    return asdict(generator) | {"n": generator.vertices}


def _build(generator: Generator) -> Matrix:
    return generator.build(np.random.default_rng(generator.seed))


def _cached(generator: Generator) -> Matrix:
    path = cache_folder("generated") / f"{recipe_hash(generator)[:32]}.npz"
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return unweighted(stored["offsets"], stored["columns"], generator.shape[1])
    except (FileNotFoundError, BadZipFile, EOFError, ValueError):
        matrix = _build(generator)
    with TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez(draft, offsets=matrix.indptr, columns=matrix.indices)
        draft.replace(path)
    return matrix
