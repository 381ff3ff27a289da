"""What every generator has: keys with defaults, a size known in advance, and a seed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.graph import Array, Matrix
from workdepth.graphs.options import GraphError


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise GraphError(complaint)


@dataclass(frozen=True)
class Generator(ABC):
    """A recipe for an unweighted graph. Its fields are the keys of its spec."""

    n: int = 100_000
    seed: int = 0
    shuffle: bool = True

    def __post_init__(self) -> None:
        require(self.n >= 1, "n must be at least 1")
        require(self.seed >= 0, "seed must not be negative")

    @classmethod
    def defaults(cls) -> dict[str, object]:
        return {field.name: field.default for field in fields(cls)}

    @property
    def vertices(self) -> int:
        return self.n

    @property
    def shape(self) -> tuple[int, int]:
        return self.vertices, self.vertices

    @property
    @abstractmethod
    def entries(self) -> int: ...

    @abstractmethod
    def build(self, random: Random) -> Matrix: ...

    def vertex_order(self, random: Random) -> Array:
        """Shuffle, or the order of construction would hand the kernels locality for free."""
        return random.permutation(self.vertices) if self.shuffle else np.arange(self.vertices)


@dataclass(frozen=True)
class RandomGenerator(Generator):
    """A directed graph with exactly `round(n * degree)` distinct entries."""

    degree: float = 16.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.degree <= self.vertices, f"degree must be from 0 to n={self.vertices}")

    @property
    def entries(self) -> int:
        return round(self.vertices * self.degree)


@dataclass(frozen=True)
class ClusteredGenerator(RandomGenerator):
    """One whose vertices form equal communities, with a share `inside` of edges kept within."""

    communities: int = 1
    inside: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.communities <= self.n, f"communities must be from 1 to n={self.n}")
        require(0 <= self.inside <= 1, "inside must be from 0 to 1")
