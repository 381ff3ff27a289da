"""The tracking network in PyTorch Geometric. As ours does, it applies linear maps at the hits."""

from workdepth.bench.case import Case
from workdepth.workloads.tracking.network import FEATURES, LAYERS

from .pyg_peers import peer
from .torch_peers import Call, Tensor, Tensors

_THREADED_FROM = 10_000  # segments


def compiled(call: Call, case: Case) -> Call:
    """With as little as can be round the kernels. On CUDA it replays a graph, as ours does."""
    import torch

    options: dict[str, object] = {"guard_filter_fn": lambda guards: [False] * len(guards)}
    if case.device == "cuda":
        options |= {"triton.cudagraphs": True}
    else:
        options |= {"cpp_wrapper": True, "cpp.threads": -1 if case.nnz >= _THREADED_FROM else 1}
    # torch keeps what it compiles on the code object: with no guards, each case needs its own.
    call.__code__ = call.__code__.replace()
    fused: Call = torch.compile(call, dynamic=False, fullgraph=True, options=options)
    return fused


@peer("tracking", "pyg")
def eager(case: Case) -> Call:
    from torch_geometric.nn import MessagePassing

    t = Tensors(case)
    torch, (x, *matrices) = t.torch, t.dense
    weight = {name: each[:-1] for name, each in zip(LAYERS, matrices, strict=True)}
    bias = {name: each[-1] for name, each in zip(LAYERS, matrices, strict=True)}
    as_source, as_target = weight["edge_hidden"].split(FEATURES)
    to_targets, to_sources, to_itself = weight["node_hidden"].split(FEATURES)
    edges = torch.stack([t.columns.long(), t.entry_rows()])

    def linear(rows: Tensor, matrix: Tensor, offset: Tensor = None) -> Tensor:
        if torch.compiler.is_compiling():  # which fuses a sum, but leaves a product to BLAS
            return (rows[:, :, None] * matrix).sum(1) + (0 if offset is None else offset)
        return rows @ matrix if offset is None else torch.addmm(offset, rows, matrix)

    class Segments(MessagePassing):  # type: ignore[misc]
        # PyG reads these two calls to learn what its generated code must take.
        def scores(self, source: Tensor, target: Tensor) -> Tensor:
            return self.edge_updater(edges, source=source, target=target)

        def sums(self, h: Tensor, w: Tensor) -> Tensor:
            return self.propagate(edges, h=h, w=w)

        def edge_update(self, source_j: Tensor, target_i: Tensor) -> Tensor:
            hidden = torch.tanh(source_j + target_i)
            return torch.sigmoid(linear(hidden, weight["edge_out"], bias["edge_out"]))

        def message(self, h_j: Tensor, w: Tensor) -> Tensor:
            return w * h_j

    along, against = Segments(), Segments(flow="target_to_source")

    def edge_network(h: Tensor) -> Tensor:
        return along.scores(linear(h, as_source), linear(h, as_target, bias["edge_hidden"]))

    def features(name: str, inputs: Tensor) -> Tensor:
        return torch.cat([torch.tanh(linear(inputs, weight[name], bias[name])), x], 1)

    def call() -> Tensor:
        h = features("input", x)
        w = edge_network(h)
        sums = along.sums(linear(h, to_targets), w) + against.sums(linear(h, to_sources), w)
        hidden = torch.tanh(sums + linear(h, to_itself, bias["node_hidden"]))
        return edge_network(features("node_out", hidden)).view(-1)

    return call


@peer("tracking", "pyg-compiled")
def pyg_compiled(case: Case) -> Call:
    return compiled(eager(case), case)
