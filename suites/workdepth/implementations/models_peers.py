"""The models in PyG's three forms, eager and compiled, and on `embedding_bag`.

`pyg` and `pyg-csr` run PyG's own layer where it has the same one. Otherwise, and in the other
peers, the formula has its dense products per vertex and in the same order as ours.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.workloads.models import MODELS
from workdepth.workloads.models.local import CONVS

from . import pyg_peers, torch_peers
from .registry import implementation
from .torch_peers import Call


def _of_formula(case: Case, sparse: Callable[[Case, Any], Any]) -> Any:
    from workdepth.workloads.models import network

    model, operands = MODELS[case.op], network.tensors(case)
    return network.of_formula(
        model, [sparse(case, operands["x"])] * model.count(case.spec), operands
    )


def _of_layers(case: Case, sparse: Callable[[Case, Any], Any]) -> Any:
    from workdepth.workloads.models import network, pyg

    if not (own := pyg.OWN_LAYERS.get(case.op)):
        return _of_formula(case, sparse)
    operands = network.tensors(case)
    graph = tuple(
        each for each in sparse(case, operands["x"]).matrix(own.matrix) if each is not None
    )
    layers = [own.make(case.width, case.heads) for _ in range(case.layers)]
    return network.of_modules(MODELS[case.op], layers, graph, operands, own.renamed)


def _messages(case: Case) -> Any:
    from workdepth.workloads.models.pyg import Messages

    return _of_layers(case, Messages)


def _adjacency(case: Case) -> Any:
    from workdepth.workloads.models.pyg import Adjacency

    return _of_layers(case, Adjacency)


def _matmul(case: Case) -> Any:
    from workdepth.workloads.models.pyg import Matmul

    return _of_formula(case, Matmul)


def _bags(case: Case) -> Any:
    from workdepth.workloads.models.bags import Bags

    return _of_formula(case, Bags)


def _bags_with_our_dense(case: Case) -> Any:
    from workdepth.workloads.models.bags import BagsWithOurDense

    return _of_formula(case, BagsWithOurDense)


def _set_up(build: Callable[[Case], Any], compiled: bool, case: Case) -> Call:
    warnings.filterwarnings("ignore", "Sparse")
    network = build(case)
    step: Call = (network.compiled() if compiled else network).step
    step()  # what is derived from the graph is set-up
    return step


_EVERYTHING = {"product", "maximum", "summed", "by_dots", "attend"}
# For each peer: how it is built, whether it is compiled, and the sparse operations that it has.
_PEERS = {
    "pyg": (_messages, False, _EVERYTHING),
    "pyg-compiled": (_messages, True, _EVERYTHING),
    "pyg-csr": (_adjacency, False, {"product", "maximum"}),
    "pyg-matmul": (_matmul, False, {"product"}),
    "pyg-matmul-compiled": (_matmul, True, {"product"}),
    "torch-embedding-bag": (_bags, False, _EVERYTHING - {"summed"}),
}

for name, (each_build, is_compiled, operations) in _PEERS.items():
    register = pyg_peers.peer if name.startswith("pyg") else torch_peers.peer
    for op in (op for op, model in MODELS.items() if model.needs in operations):
        register(op, name, phase=CHOICES["phase"], dtype=["float32", "float64"])(
            partial(_set_up, each_build, is_compiled)
        )

# No peer, as it is partly ours. It shows how much of our lead is the dense products' doing.
for op in CONVS:
    implementation(
        op,
        name="bag-with-our-dense",
        role="baseline",
        pool="workdepth-torch",
        requires=["torch"],
        extra="torch",
        phase=CHOICES["phase"],
    )(partial(_set_up, _bags_with_our_dense, False))
