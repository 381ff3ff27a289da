"""What the layers share."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from workdepth_kernels import PreparedGraph

from .dense import Linear, linear
from .edges import Edges, graph_of

Pair = tuple[Tensor, Tensor | None]  # the features of the sources, and of the targets
_PYG_DEFAULTS = {
    **dict.fromkeys(("aggr_kwargs", "edge_attr", "edge_dim"), (None,)),
    "return_attention_weights": (None, False),
    "aggr": ("add", "sum"),
    "flow": ("source_to_target",),
    "node_dim": (-2, 0),
    "decomposed_layers": (1,),
}


class Layer(torch.nn.Module):
    """Called with the vertices' features, and with `edge_index` or a prepared graph."""

    def forward(self, h: Tensor, edge_index: Edges) -> Tensor:
        return self.formula(h, graph_of(edge_index, vertices(h)))

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        raise NotImplementedError


def weight(inputs: int, outputs: int) -> Linear:
    """A dense matrix W, with Glorot's initial values."""
    w = Linear(inputs, outputs, bias=False)
    glorot(w.weight)
    return w


def glorot(parameter: Tensor) -> Tensor:
    bound = (6 / sum(parameter.shape[-2:])) ** 0.5
    return torch.nn.init.uniform_(parameter, -bound, bound)


def product(
    operator: Callable[[Tensor], Tensor], h: Tensor, w: Tensor, added: Tensor | None = None
) -> Tensor:
    """operator(H) W + added, for a linear operator, in the order that gives it the fewest columns.

    An operator applied to features that need no gradient, as a first layer's, has no backward pass.
    """
    (outputs, inputs), trains = w.shape, torch.is_grad_enabled()
    before = inputs * (1 + (trains and h.requires_grad))
    after = outputs * (1 + (trains and (h.requires_grad or w.requires_grad)))
    if before <= after:
        return linear(operator(h), w, added)
    out = operator(linear(h, w))
    return out if added is None else out.add_(added)


def vertices(x: Tensor) -> int:
    if not isinstance(x, Tensor) or x.ndim != 2:
        got = tuple(x.shape) if isinstance(x, Tensor) else type(x).__name__
        raise ValueError(f"x: expected a tensor of shape (vertices, features), got {got}")
    return len(x)


def bipartite(
    x: Tensor | Pair, edge_index: Edges, size: tuple[int | None, int | None] | None
) -> tuple[Tensor, Tensor | None, PreparedGraph]:
    """PyG's arguments as the sources' features, the targets' and the graph between them."""
    x_src, x_dst = x if isinstance(x, tuple | list) else (x, x)
    sources, targets = size or (None, None)
    if x_dst is None and targets is None and isinstance(edge_index, PreparedGraph):
        targets = edge_index.rows
    for stated, features in ((sources, x_src), (targets, x_dst)):
        if features is not None and stated not in (None, vertices(features)):
            raise ValueError(f"size: states {stated} vertices, but x has {len(features)}")
    targets = len(x_src if x_dst is None else x_dst) if targets is None else targets
    return x_src, x_dst, graph_of(edge_index, targets, len(x_src))


def channels(layer: str, in_channels: int | tuple[int, int]) -> tuple[int, int]:
    """The widths of the sources and of the targets."""
    pair = in_channels if isinstance(in_channels, tuple | list) else (in_channels, in_channels)
    if min(pair) <= 0:
        raise NotImplementedError(
            f"{layer}: in_channels={in_channels}, a lazy size, is not supported"
        )
    return pair


def refuse(layer: str, options: Mapping[str, Any]) -> None:
    """Refuse by name each of PyG's options that is not at its default."""
    for name, value in options.items():
        if name not in _PYG_DEFAULTS or value not in _PYG_DEFAULTS[name]:
            shown = name if isinstance(value, Tensor) else f"{name}={value!r}"
            raise NotImplementedError(f"{layer}: {shown} is not supported")
