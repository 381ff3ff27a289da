"""Every model against its literal formula, on dense float64 matrices and pair by pair."""
# ruff: noqa: E402

import importlib
import sys
import tracemalloc

import pytest

torch = pytest.importorskip("torch")
from model_graphs import assert_same_with_gradients, awkward_edges, features, randomised
from torch.linalg import inv, matrix_power
from torch.nn.functional import cosine_similarity, leaky_relu
from torch.utils._python_dispatch import TorchDispatchMode

import workdepth as wd
from workdepth import nn
from workdepth.nn import dense

N, K = 13, 4
EDGES = awkward_edges()
EYE = torch.eye(N, dtype=torch.float64)
A = torch.zeros_like(EYE).index_put_(tuple(EDGES.flip(0)), EYE[0, 0], accumulate=True)
LOOPED = A * (1 - EYE) + EYE
D = LOOPED.sum(1)
A_HAT, A_BAR = LOOPED / (D[:, None] * D).sqrt(), LOOPED / D[:, None]


def total(a, messages):
    return (a[..., None] * messages).sum(1)


def largest(messages):
    tops = messages.expand(N, N, -1).masked_fill(A[..., None] == 0, -torch.inf).max(1).values
    return tops.masked_fill(A.sum(1, keepdim=True) == 0, 0)


def gat(m, h, h_i, h_j):
    w_i, w_j = (m.w(x).unflatten(2, (2, -1)) for x in (h_i, h_j))
    scores = (torch.cat([m.a_dst, m.a_src], 2) * torch.cat([w_i, w_j], 3)).sum(3)
    weights = LOOPED[..., None] * leaky_relu(scores, 0.2).exp()
    return ((weights / weights.sum(1, keepdim=True))[..., None] * w_j).sum(1).flatten(1)


def monet(m, h, h_i, h_j):
    distance = torch.einsum("ijf,fg,ijg->ij", h_j - m.mu, m.r.T @ m.r, h_j - m.mu)
    return m.w(total(LOOPED * torch.exp(-distance / 2), h_j))


def pool(m, h, h_i, h_j):
    w = torch.cat([m.w1.weight, m.w2.weight], 1)
    return torch.cat([h, largest(m.pool(h_j).relu())], 1) @ w.T


LOCAL = {
    "GCN": lambda m, h, h_i, h_j: m.w(total(A_HAT, h_j)),
    "SAGEMean": lambda m, h, h_i, h_j: m.w(total(LOOPED, h_j) / D[:, None]),
    "GIN": lambda m, h, h_i, h_j: m.mlp((1 + m.eps) * h + total(A, h_j)),
    "CommNet": lambda m, h, h_i, h_j: m.w1(h) + m.w2(total(A, h_j)),
    "DotAttention": lambda m, h, h_i, h_j: m.w(total(LOOPED * (h_i * h_j).sum(2), h_j)),
    "GAT": gat,
    "AGNN": lambda m, h, h_i, h_j: m.w(
        total(LOOPED * m.beta * cosine_similarity(h_i, h_j, 2), h_j)
    ),
    "MoNet": monet,
    "GatedGCN": lambda m, h, h_i, h_j: m.w(total(A, (m.w1(h_i) + m.w2(h_j)).sigmoid() * h_j)),
    "SAGEPool": pool,
    "EdgeConv1": lambda m, h, h_i, h_j: total(A, m.w(h_j)),
    "EdgeConv5": lambda m, h, h_i, h_j: largest((m.w1(h_j - h_i) + m.w2(h_i)).relu()),
}
SOLVED = {"tolerance": 1e-12}
GLOBAL = {
    "SGC": ({"power": 5}, lambda m: matrix_power(A_HAT, 5)),
    "DeepWalk": ({"power": 6}, lambda m: sum(matrix_power(A_BAR, s) for s in range(7))),
    "ChebNet": ({"power": 3}, lambda m: sum(m.theta[s] * matrix_power(A_BAR, s) for s in range(4))),
    "DCNN": ({}, lambda m: m.theta[0] * A_BAR + m.theta[1] * A_BAR @ A_BAR),
    "Node2Vec": ({"p": 3, "q": 4}, lambda m: EYE / 3 + (1 - 1 / 4) * A_BAR + A_BAR @ A_BAR / 4),
    "LINE": ({"theta": 0.3}, lambda m: A_BAR + 0.3 * A_BAR @ A_BAR),
    "AutoRegress": ({"alpha": 2, **SOLVED}, lambda m: inv(3 * EYE - 2 * A_HAT)),
    "PPNP": ({"alpha": 0.1, **SOLVED}, lambda m: 0.1 * inv(EYE - 0.9 * A_HAT)),
    "ARMA": ({"a": -0.7, "b": 2, **SOLVED}, lambda m: 2 * inv(EYE + 0.7 * A_HAT)),
}


@pytest.mark.parametrize("name", LOCAL)
def test_a_local_model_is_its_formula(name):
    layer = randomised(getattr(nn, name)(K, K, **({"heads": 2} if name == "GAT" else {})))
    h = features(N, K)
    wanted = LOCAL[name](layer, h, h[:, None].expand(N, N, K), h[None].expand(N, N, K))
    assert_same_with_gradients(layer(h, EDGES), [h, *layer.parameters()], wanted)


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("name", GLOBAL)
def test_a_global_model_is_its_formula(name, explicit):
    options, operator = GLOBAL[name]
    layer, h = randomised(getattr(nn, name)(6, K, explicit=explicit, **options)), features(N, 6)
    wanted = operator(layer) @ h @ layer.w.weight.T
    assert_same_with_gradients(layer(h, EDGES), [h, *layer.parameters()], wanted)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-6])
def test_a_solve_meets_its_tolerance_and_goes_little_further(tolerance):
    h = D[:, None].sqrt().expand(N, K)  # the slowest to converge
    got = nn.PPNP(K, K, 0.1, tolerance=tolerance).propagate(nn.graph_of(EDGES, N), h)
    assert tolerance / 2 < (got / h - 1).abs().max() <= tolerance


def test_an_explicit_operator_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="explicit: the operator of 3,000,000 vertices"):
        nn.PPNP(1, 1, explicit=True)(torch.ones(3_000_000, 1), EDGES)


class Largest(TorchDispatchMode):
    values = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        self.values = max(self.values, result.numel() if torch.is_tensor(result) else 0)
        return result


@pytest.mark.parametrize("name", [*LOCAL, *GLOBAL, "GCNConv", "SAGEConv", "GATConv"])
def test_no_array_has_features_for_each_entry(name):
    g, layer = (
        wd.prepare(wd.load_graph("uniform:n=400,degree=100")),
        getattr(nn, name)(K, K).double(),
    )
    h = features(400, K)
    layer(h, g).sum().backward()  # prepares and compiles
    tracemalloc.start()
    with Largest() as largest:
        layer(h, g).sum().backward()
    numpy_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert h.numel() <= largest.values <= g.nnz + g.rows
    assert numpy_bytes < 8 * g.nnz * K  # all at once are less than one such array


@pytest.mark.parametrize("name", [*LOCAL, *GLOBAL, "GCNConv", "SAGEConv", "GATConv"])
def test_no_tensor_is_made_away_from_the_features_device(name):
    options = {"GCNConv": {"add_self_loops": False}, "GATConv": {"dropout": 0.5}}.get(name, {})
    layer = getattr(nn, name)(K, K, **options, **{"explicit": True} if name in GLOBAL else {})
    layer, h, edges = layer.double(), features(N, K), EDGES.clone()
    with torch.device("meta"):  # the default, as the host is for features on a GPU
        layer(h, edges).sum().backward()
    assert h.grad.any()


def test_without_torch_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"extra `torch`.*pip install torch"):
        importlib.reload(nn)


def test_the_narrower_side_is_aggregated(monkeypatch):
    widths = []
    monkeypatch.setattr("workdepth_kernels.spmm", lambda a, x: widths.append(x.shape[1]) or x * 1)
    nn.GCN(9, 2)(torch.ones(N, 9), EDGES)
    nn.GCN(2, 9)(torch.ones(N, 2), EDGES)
    nn.GCN(3, 2)(torch.ones(N, 3), EDGES)  # once at 3, rather than forward and backward at 2
    nn.GCN(3, 2)(torch.ones(N, 3).requires_grad_(), EDGES)
    assert widths == [2, 2, 3, 2]


@pytest.mark.parametrize(("inputs", "outputs", "added"), [(16, 7, ()), (100, 5, (2622,))])
def test_the_tall_product_is_torch_s(inputs, outputs, added):
    rows = -(-dense._LEAST_VALUES // inputs) + (not added)
    x, w, b = features(rows, inputs), features(outputs, inputs), features(*added, outputs)
    narrow = [each.float() for each in (x, w, b)]
    got = dense.linear(*narrow)
    assert "workdepth" in got.grad_fn.name()
    assert_same_with_gradients(got.double(), [x, w, b], x @ w.T + b, tolerance=2e-3)
    compiled = torch.compile(dense.linear, backend="aot_eager", fullgraph=True, dynamic=False)
    assert_same_with_gradients(compiled(*narrow), narrow, dense.linear(*narrow))
