"""What the suite knows of a model. Nothing here imports torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import log2
from typing import TYPE_CHECKING, Any, NamedTuple

from workdepth.bench.spec import Spec

if TYPE_CHECKING:
    from .sparse import Sparse

Tensor = Any
Parameters = Mapping[str, Tensor]


class Size(NamedTuple):
    """The symbols of the published bounds."""

    n: int  # vertices
    m: int  # stored entries
    k: int  # features
    d: int  # the largest degree
    layers: int  # L, or the power s or T
    heads: int


def log(x: float) -> float:
    """The depth of a tree over x terms, and never less than one step."""
    return log2(max(x, 2))


Bound = Callable[[Size], float]
Draw = Callable[[Size], tuple[tuple[int, ...], float]]  # a parameter's shape and its deviation


def matrix(s: Size) -> tuple[tuple[int, ...], float]:
    return (s.k, s.k), s.k**-0.5


def damped(s: Size) -> tuple[tuple[int, ...], float]:
    """A matrix that meets a sum over neighbours, scaled so that deep stacks stay finite."""
    return (s.k, s.k), s.k**-0.5 / (1 + s.m / s.n)


def vector(s: Size) -> tuple[tuple[int, ...], float]:
    return (s.k,), 0.3


def scalar(s: Size) -> tuple[tuple[int, ...], float]:
    return (1,), 1.0


def per_head(s: Size) -> tuple[tuple[int, ...], float]:
    return (1, s.heads, s.k // s.heads), (s.k // s.heads) ** -0.5


@dataclass(frozen=True)
class Model:
    text: str
    layer: Callable[[Any, Spec], Any]  # one layer of ours, from the package `workdepth.nn`
    # The same layer for the reference and the peers, on their own sparse operations.
    formula: Callable[["Sparse", Parameters, Tensor], Tensor]
    parameters: Mapping[str, Draw]  # named as in our layer
    work: Bound  # as published by Besta and Hoefler, with every constant 1
    depth: Bound
    axes: tuple[str, ...] = ("width", "layers", "phase")
    needs: str = "product"  # the sparse operation that the formula calls
    is_global: bool = False  # one layer, whose power is the axis `layers`
    is_bounded: bool = False  # has tanh between its layers, for ReLU

    def count(self, spec: Spec) -> int:
        """The layers in the network."""
        return 1 if self.is_global else spec.layers

    def of_layer(self, place: int, arrays: Mapping[str, Any]) -> dict[str, Any]:
        return {name: arrays[f"{place}.{name}"] for name in self.parameters}
