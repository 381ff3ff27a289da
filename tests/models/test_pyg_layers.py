"""Our layers against PyG's, and the graphs that they remember."""
# ruff: noqa: E402

import copy
import gc
import weakref

import pytest
from scipy.sparse import coo_array

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")
from model_graphs import assert_same_with_gradients, awkward_edges, features, randomised

import workdepth as wd
from workdepth import nn
from workdepth.workloads.models.pyg import OWN_LAYERS

N, K = 13, 4
EDGES = awkward_edges()


def twins(name, *arguments, **options):
    theirs = randomised(getattr(pyg.nn, name)(*arguments, **options))
    ours = getattr(nn, name)(*arguments, **options).double()
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def assert_agree(ours, theirs, leaves, *arguments, **options):
    names = [name for name, _ in theirs.named_parameters()]
    own, other = ([*leaves, *map(layer.get_parameter, names)] for layer in (ours, theirs))
    got = ours(*arguments, **options).relu_()  # PyG's result may be changed in place
    assert_same_with_gradients(got, own, theirs(*arguments, **options).relu(), other)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"improved": True}, {"add_self_loops": False}, {"normalize": False, "bias": False}],
)
def test_gcn_conv(options, weighted):
    x, w = features(N, 9), (features(EDGES.shape[1]).abs() + 0.1).detach().requires_grad_()
    arguments = (x, EDGES, w) if weighted else (x, EDGES)
    assert_agree(*twins("GCNConv", 9, K, **options), arguments[::2], *arguments)


def test_a_prepared_graph_s_values_are_gcn_s_weights():
    (ours, theirs), x, w = twins("GCNConv", K, K), features(N, K), features(EDGES.shape[1]).abs()
    g = wd.prepare(coo_array((w.detach().numpy(), tuple(EDGES.flip(0).numpy())), (N, N)))
    torch.testing.assert_close(ours(x, g), theirs(x, EDGES, w))


def test_cached_keeps_the_first_graph_until_reset():
    (ours, theirs), x, other = twins("GCNConv", K, K, cached=True), features(N, K), EDGES[:, :9]
    for edges in (EDGES, other):
        torch.testing.assert_close(ours(x, edges), theirs(x, edges))
    ours.reset_parameters()
    assert not torch.allclose(copy.deepcopy(ours)(x, EDGES), ours(x, other))


def test_cached_refuses_to_lose_the_gradient_of_later_weights():
    layer, x = nn.GCNConv(K, K, cached=True).double(), features(N, K)
    w = torch.ones(EDGES.shape[1], requires_grad=True)
    layer(x, EDGES, w)
    with pytest.raises(ValueError, match=r"edge_weight: .* leave cached off"):
        layer(x, EDGES, w)


SAGE = [
    {},
    {"aggr": "add", "normalize": True},
    {"aggr": "max", "root_weight": False},
    {"aggr": "min", "bias": False},
    {"project": True},
]
GAT = [
    {"heads": 2, "negative_slope": 0.1},
    {"heads": 2, "concat": False, "residual": True},
    {"add_self_loops": False, "bias": False},
]
LAYERS = [*(("SAGEConv", each) for each in SAGE), *(("GATConv", each) for each in GAT)]


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_sage_and_gat(name, options):
    x, k = features(N, K), K // options.get("heads", 1)
    assert_agree(*twins(name, K, k, **options), [x], x, EDGES)


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_bipartite(name, options):
    sources, targets, edges = features(N, K), features(7, 3), awkward_edges(7, N)
    layers = twins(name, (K, 3), K // options.get("heads", 1), **options)
    assert_agree(*layers, [sources, targets], (sources, targets), edges)
    assert_agree(*layers, [sources], (sources, None), edges, size=(N, 7))


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
def test_no_edges(name):
    x = features(N, K)
    assert_agree(*twins(name, K, K), [x], x, EDGES[:, :0])


def test_attention_dropout_masks_the_weights_that_pyg_does():
    """With the entries in one order, the same seed draws the same mask."""
    edges = EDGES[:, EDGES[1].argsort(stable=True)]
    ours, theirs = twins("GATConv", K, 2, heads=2, dropout=0.5, add_self_loops=False)
    x, outs = features(N, K), []
    for layer in (ours, theirs):
        torch.manual_seed(0)
        outs.append(layer(x, edges))
    assert not torch.allclose(outs[0], ours.eval()(x, edges))
    assert_same_with_gradients(outs[0], [x, ours.att_dst], outs[1], [x, theirs.att_dst])
    torch.testing.assert_close(ours(x, edges), theirs.eval()(x, edges))


def _edge_conv(ours):
    linear = torch.nn.Linear(2 * K, K, bias=False).double()
    theirs = pyg.nn.EdgeConv(torch.nn.Sequential(linear, torch.nn.ReLU()))
    linear.weight.data = torch.cat([ours.w2.weight, ours.w1.weight], 1)
    return lambda x: theirs(x, EDGES)


def _sgc(ours):
    theirs = pyg.nn.SGConv(K, K, K=2, bias=False).double()
    theirs.load_state_dict({"lin.weight": ours.w.weight})
    return lambda x: theirs(x, EDGES)


def _own(op):
    def make(ours):
        own = OWN_LAYERS[op]
        theirs = own.make(K, 1).double()
        theirs.load_state_dict({own.renamed.get(k, k): v for k, v in ours.state_dict().items()})
        theirs.add_self_loops = theirs.normalize = own.matrix != "plain"
        return lambda x: theirs(x, EDGES)

    return make


SAME = {
    "GCN": _own("gcn"),
    "GAT": _own("gat-net"),
    "GIN": _own("gin"),
    "CommNet": _own("commnet"),
    "SAGEPool": _own("sage-pool"),
    "EdgeConv5": _edge_conv,
    "SGC": _sgc,
    "PPNP": lambda ours: lambda x: pyg.nn.APPNP(52, 0.2)(ours.w(x), EDGES),
}


@pytest.mark.parametrize("name", SAME)
def test_a_model_that_pyg_also_has(name):
    ours, x = randomised(getattr(nn, name)(K, K)), features(N, K)
    tolerance = 1e-4 if name == "PPNP" else 1e-9
    assert_same_with_gradients(ours(x, EDGES), [x], SAME[name](ours)(x), tolerance=tolerance)


X = torch.ones(N, K)


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda: nn.GCNConv(-1, K), NotImplementedError, "in_channels"),
        (lambda: nn.GCNConv(K, K, flow="target_to_source"), NotImplementedError, "flow"),
        (lambda: nn.GCNConv(K, K, aggr="max"), NotImplementedError, "aggr"),
        (lambda: nn.SAGEConv(K, K, "lstm"), NotImplementedError, "aggr"),
        (lambda: nn.GATConv(K, K, edge_dim=2), NotImplementedError, "edge_dim"),
        (lambda: nn.GATConv(K, K)(X, EDGES, X), NotImplementedError, "edge_attr"),
        (lambda: nn.GATConv(K, K)(X, EDGES, None, None, True), NotImplementedError, "attention_w"),
        (lambda: nn.GCNConv(K, K)(X, EDGES, X[0]), ValueError, "edge_weight"),
        (lambda: nn.GCNConv(K, K)(X[None], EDGES), ValueError, "x: expected"),
        (lambda: nn.GCNConv(K, K)(X[:5], EDGES), ValueError, "outside 0 to 4"),
        (lambda: nn.GCNConv(K, K)(X, EDGES - 1), ValueError, "-1 is outside"),
        (lambda: nn.GCNConv(K, K)(X, EDGES.T), ValueError, r"\(2, edges\)"),
        (lambda: nn.GCNConv(K, K)(X, EDGES.float()), TypeError, "int64"),
        (lambda: nn.GCNConv(K, K)(X, torch.eye(N).to_sparse()), TypeError, "prepare"),
        (lambda: nn.SAGEConv(K, K)(X, EDGES, (N, 3)), ValueError, "size"),
        (lambda: nn.SAGEConv(K, K)(X[1:], nn.graph_of(EDGES, N)), ValueError, "shape"),
        (lambda: nn.ARMA(K, K, a=1), ValueError, "a: must"),
        (lambda: nn.SGC(K, K, 0), ValueError, "power"),
    ],
)
def test_refusals_name_their_cause(call, error, named):
    with pytest.raises(error, match=named):
        call()


@pytest.mark.parametrize("view", [lambda t: t, lambda t: t.data, lambda t: t.numpy()])
def test_a_graph_is_remembered_until_its_edges_change(view):
    (ours, theirs), x, edges = twins("GCNConv", K, K), features(N, K), EDGES.clone()
    before = ours(x, edges)
    assert nn.graph_of(edges, N) is nn.graph_of(edges, N)
    view(edges)[0, 0] = N - 1
    assert not torch.allclose(ours(x, edges), before)
    torch.testing.assert_close(ours(x, edges), theirs(x, edges))


def test_a_graph_goes_with_its_edges():
    edges, layer = EDGES.clone(), nn.GCNConv(K, K).double()
    layer(features(N, K), edges).sum().backward()
    g = nn.graph_of(edges, N)
    kept = [weakref.ref(each) for each in (edges, g, nn.adjacency.symmetric(g))]
    del edges, g
    gc.collect()
    assert [each() for each in kept] == [None] * 3


def test_training_can_follow_inference_mode_and_take_an_edge_index_object():
    edges, (ours, theirs) = pyg.EdgeIndex(EDGES.clone()), twins("GCNConv", K, K)
    x, w = features(N, K), (features(EDGES.shape[1]).abs()).detach().requires_grad_()
    with torch.inference_mode():
        ours(x, edges, w)
    assert_same_with_gradients(ours(x, edges, w), [x, w], theirs(x, EDGES, w))


@pytest.mark.parametrize("name", ["GCNConv", "GATConv", "GatedGCN", "PPNP"])
def test_a_layer_compiles(name):
    layer, x = randomised(getattr(nn, name)(K, K)), features(N, K)
    compiled = torch.compile(layer, backend="aot_eager")
    for edges in (EDGES.clone(), EDGES[:, :20].clone()):
        assert_same_with_gradients(compiled(x, edges), [x, *layer.parameters()], layer(x, edges))


def test_gates_run_under_autocast():
    layer, x = randomised(nn.GatedGCN(K, K)).float(), features(N, K).float()
    with torch.autocast("cpu"):
        got = layer(x, EDGES)
    assert_same_with_gradients(got.float(), [x], layer(x, EDGES), tolerance=0.1)
