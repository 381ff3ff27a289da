"""The local models: each one's formula, parameters and published bounds."""

from dataclasses import replace
from typing import Any

from .model import Model, Parameters, Size, Tensor, damped, log, matrix, per_head, scalar, vector
from .sparse import Sparse

W, W1, W2 = "w.weight", "w1.weight", "w2.weight"


def _gin(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    total = a.product("plain", h).addcmul(1 + p["eps"], h)
    hidden = a.relu(a.linear(total, p["mlp.0.weight"], p["mlp.0.bias"]))
    return a.linear(hidden, p["mlp.2.weight"], p["mlp.2.bias"])


def _attention(a: Sparse, h: Tensor, w: Tensor, a_dst: Tensor, a_src: Tensor) -> Tensor:
    wh = a.linear(h, w).unflatten(1, a_src.shape[1:])
    return a.attend(wh, (wh * a_dst).sum(2), (wh * a_src).sum(2)).flatten(1)


def _agnn(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    unit = h / h.norm(dim=1, keepdim=True).clamp(min=1e-12)
    return a.linear(a.by_dots(unit, h), p["beta"] * p[W])


def _monet(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    distance = a.linear(h - p["mu"], p["r"]).square().sum(1, True)
    return a.linear(a.product("looped", (-distance / 2).exp() * h), p[W])


def _gated(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    def message(u_i: Tensor, v_j: Tensor, h_j: Tensor) -> Tensor:
        return (u_i + v_j).sigmoid() * h_j

    return a.linear(a.summed("plain", message, [a.linear(h, p[W1])], [a.linear(h, p[W2]), h]), p[W])


def _pool(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    pooled = a.maximum(a.relu(a.linear(h, p["pool.weight"], p["pool.bias"])))
    return a.linear(pooled, p[W2], a.linear(h, p[W1]))


def _edge_conv(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    has_neighbours = a.maximum(h.new_ones(len(h), 1))
    return a.relu(a.linear(h, p[W2] - p[W1], a.maximum(a.linear(h, p[W1])))) * has_neighbours


def _per_vertex(s: Size) -> float:
    return s.layers * (s.m * s.k + s.n * s.k**2)


def _per_entry(s: Size) -> float:
    return s.layers * (s.m * s.k**2 + s.n * s.k**2)


def _local(text: str, name: str, formula: Any, parameters: Any, **rest: Any) -> Model:
    usual: dict[str, Any] = {
        "layer": lambda nn, spec: getattr(nn, name)(spec.width, spec.width),
        "work": _per_vertex,
        "depth": lambda s: s.layers * (log(s.d) + log(s.k)),
    }
    return Model(text, formula=formula, parameters=parameters, **usual | rest)


LOCAL = {
    "gcn": _local(
        "GCN: W sum h[j] / sqrt(d[i] d[j])",
        "GCN",
        lambda a, p, h: a.linear(a.product("symmetric", h), p[W]),
        {W: matrix},
    ),
    "sage": _local(
        "GraphSAGE: W mean h[j]",
        "SAGEMean",
        lambda a, p, h: a.linear(a.product("stochastic", h), p[W]),
        {W: matrix},
    ),
    "gin": _local(
        "GIN: MLP((1 + eps) h[i] + sum h[j])",
        "GIN",
        _gin,
        {
            "eps": scalar,
            "mlp.0.weight": damped,
            "mlp.0.bias": vector,
            "mlp.2.weight": matrix,
            "mlp.2.bias": vector,
        },
        work=lambda s: s.layers * (s.m * s.k + 2 * s.n * s.k**2),
        depth=lambda s: s.layers * (log(s.d) + 2 * log(s.k)),
    ),
    "commnet": _local(
        "CommNet: W1 h[i] + W2 sum h[j]",
        "CommNet",
        lambda a, p, h: a.linear(a.product("plain", h), p[W2], a.linear(h, p[W1])),
        {W1: matrix, W2: damped},
    ),
    "dot-attention": _local(
        "Dot-product attention: W sum (h[i] . h[j]) h[j]",
        "DotAttention",
        lambda a, p, h: a.linear(a.by_dots(h, h), p[W]),
        {W: lambda s: ((s.k, s.k), damped(s)[1] / s.k**0.5)},
        needs="by_dots",
        is_bounded=True,  # each layer cubes its input
    ),
    "gat-net": _local(
        "GAT: sum softmax_j(leaky_relu(a . [W h[i], W h[j]])) W h[j]",
        "GAT",
        lambda a, p, h: _attention(a, h, p[W], p["a_dst"], p["a_src"]),
        {W: matrix, "a_dst": per_head, "a_src": per_head},
        layer=lambda nn, spec: nn.GAT(spec.width, spec.width, spec.heads),
        work=lambda s: s.layers * (s.m * s.d * s.k**2 + s.n * s.k**2),
        axes=("width", "heads", "layers", "phase"),
        needs="attend",
    ),
    "agnn": _local(
        "AGNN: W sum beta cos(h[i], h[j]) h[j]",
        "AGNN",
        _agnn,
        {W: damped, "beta": scalar},
        needs="by_dots",
    ),
    "monet": _local(
        "MoNet: W sum gaussian(h[j]) h[j]",
        "MoNet",
        _monet,
        {W: damped, "mu": vector, "r": lambda s: ((s.k, s.k), 1 / s.k)},
        work=_per_entry,
    ),
    "gated-gcn": _local(
        "G-GCN: W sum sigmoid(W1 h[i] + W2 h[j]) h[j]",
        "GatedGCN",
        _gated,
        {W: damped, W1: matrix, W2: matrix},
        work=_per_entry,
        needs="summed",
    ),
    "sage-pool": _local(
        "GraphSAGE, pooling: W [h[i], max relu(P h[j] + b)]",
        "SAGEPool",
        _pool,
        {"pool.weight": matrix, "pool.bias": vector, W1: matrix, W2: matrix},
        work=_per_entry,
        needs="maximum",
    ),
    "edgeconv1": _local(
        "EdgeConv 1: sum W h[j]",
        "EdgeConv1",
        lambda a, p, h: a.linear(a.product("plain", h), p[W]),
        {W: damped},
        work=_per_entry,
    ),
    "edgeconv5": _local(
        "EdgeConv 5: max relu(W1 (h[j] - h[i]) + W2 h[i])",
        "EdgeConv5",
        _edge_conv,
        {W1: matrix, W2: matrix},
        work=_per_entry,
        needs="maximum",
    ),
}


def _sage_conv(a: Sparse, p: Parameters, h: Tensor) -> Tensor:
    gathered = a.linear(a.product("mean", h), p["lin_l.weight"], p["lin_l.bias"])
    return a.linear(h, p["lin_r.weight"], gathered)


# The layers that stand in for PyG's, which add biases and, in SAGEConv, a weight for the root.
CONVS = {
    "gcn-conv": _local(
        "PyG's GCNConv",
        "GCNConv",
        lambda a, p, h: a.linear(a.product("symmetric", h), p["lin.weight"], p["bias"]),
        {"lin.weight": matrix, "bias": vector},
    ),
    "sage-conv": _local(
        "PyG's SAGEConv",
        "SAGEConv",
        _sage_conv,
        {"lin_l.weight": matrix, "lin_l.bias": vector, "lin_r.weight": matrix},
    ),
    "gat-conv": replace(
        LOCAL["gat-net"],
        text="PyG's GATConv",
        layer=lambda nn, spec: nn.GATConv(spec.width, spec.width // spec.heads, spec.heads),
        formula=lambda a, p, h: (
            _attention(a, h, p["lin.weight"], p["att_dst"], p["att_src"]) + p["bias"]
        ),
        parameters={"lin.weight": matrix, "att_dst": per_head, "att_src": per_head, "bias": vector},
    ),
}
