"""Mini-batches of another source, from a spec such as `neighbours:batch=512,fanout=10@cora`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from workdepth.graphs.generators.base import require
from workdepth.graphs.samplers.blocks import Clusters, Layerwise, Neighbours, Sampler
from workdepth.graphs.samplers.whole import Batch
from workdepth.graphs.specs import parse_whole, split_settings

SAMPLERS: Mapping[str, type[Sampler | Batch]] = {
    "neighbours": Neighbours,
    "layerwise": Layerwise,
    "clusters": Clusters,
    "batch": Batch,
}


@dataclass(frozen=True)
class Sampled:
    sampler: Sampler | Batch
    source: str


def split_sampled(source: str) -> tuple[str, str]:
    """The sampler's part with its `@`, which is empty if there is none, and the rest."""
    head, at, rest = source.partition("@")
    return (head + at, rest) if head.partition(":")[0] in SAMPLERS else ("", source)


def parse_sampled(spec: str) -> Sampled:
    head, source = split_sampled(spec)
    kind, _, text = head.removesuffix("@").partition(":")
    require(bool(source), f"name the graph to sample after an @, as in {kind}@cora")
    settings: dict[str, Any] = {
        key: parse_whole(key, value)
        for key, value in split_settings(text, get_type_hints(SAMPLERS[kind])).items()
    }
    for key, value in settings.items():
        least = 0 if key == "seed" else 1
        require(least <= value < 2**31, f"{key} must be from {least} to {2**31 - 1:,}")
    return Sampled(SAMPLERS[kind](**settings), source)


def sampler_hash(sampler: Sampler | Batch) -> str:
    """Hash all that decides the sample: the keys, this code, and NumPy's random streams."""
    here = Path(__file__).parent
    modules = [
        *sorted(here.glob("*.py")),
        here.with_name("orders.py"),
        here.with_name("traversals.py"),
    ]
    recipe = f"{sampler} {np.__version__}".encode()
    return hashlib.sha256(recipe + b"".join(map(Path.read_bytes, modules))).hexdigest()
