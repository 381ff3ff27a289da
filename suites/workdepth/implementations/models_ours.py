"""The models of `workdepth.nn`, called as a user calls them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.workloads.models import MODELS
from workdepth.workloads.models.local import CONVS
from workdepth_kernels import prepare

from .registry import Implementation, Unsupported, implementation

Call = Callable[[], Any]
STOOD_IN_FOR = ("gcn", "gcn-conv")  # the models in which a user's SpMM is tried
_MOST_EXPLICIT = 8192  # vertices; a product of two such matrices takes a CPU some seconds
_SOURCES = sorted((Path(__file__).parents[1] / "nn").glob("*.py"))


def _network(case: Case, form: str) -> Any:
    from workdepth import nn
    from workdepth.workloads.models import network

    model, operands = MODELS[case.op], network.tensors(case)
    layers = [model.layer(nn, case.spec) for _ in range(model.count(case.spec))]
    graph = prepare(case.host)
    if form == "edge-index":
        graph = nn.adjacency.ends(graph, operands["x"].device).flip(0)
    ours = network.of_modules(model, layers, (graph,), operands)
    if form in ("explicit", "kept"):
        if case.rows > _MOST_EXPLICIT:
            raise Unsupported(
                f"the explicit operator is measured up to {_MOST_EXPLICIT:,} vertices"
            )
        layers[0].explicit = True
    if form == "kept":
        operator = layers[0].operator(graph)
        return replace(ours, forward=lambda h: layers[0].w(operator @ h))
    return ours


def _set_up(form: str, case: Case) -> Call:
    from workdepth.workloads.models.tally import tally

    step: Call = _network(case, form).step
    step()  # planning, and what is derived from the graph, are set-up
    case.report(lambda: tally(step, case.arrays.rig.synchronize))
    return step


def _forms(op: str) -> list[str]:
    """`explicit` forms the operator in each call, and `kept` once, if none of it is learnt."""
    if MODELS[op].is_global:
        return ["explicit", *["kept"] * (len(MODELS[op].parameters) == 1)]
    return ["edge-index"] if op in CONVS else []


for each_op in MODELS:
    for each_device in CHOICES["device"]:
        for each_form in ("", *_forms(each_op)):
            implementation(
                each_op,
                each_device,
                name=f"workdepth-{each_form}".rstrip("-"),
                role="ours",
                pool="workdepth-torch",
                requires=["torch"],
                extra="torch",
                sources=_SOURCES,
                phase=CHOICES["phase"],
            )(partial(_set_up, each_form))


def stand_ins(spmm: Implementation) -> list[Implementation]:
    """GCN with this SpMM in place of ours, if it takes the plain weighted case."""
    needed = {"reduce": "sum", "weighted": True, "layout": "csr", "dense_layout": "row-major"}
    if spmm.op != "spmm" or any(value not in spmm.supports[axis] for axis, value in needed.items()):
        return []
    supports = {axis: (value,) for axis, value in needed.items() if axis != "weighted"}
    return [
        replace(
            spmm,
            op=op,
            set_up=partial(_stand_in, spmm),
            supports=supports | {"phase": CHOICES["phase"], "dtype": spmm.supports["dtype"]},
            cost=None,
            requires=(*spmm.requires, "torch"),
            extra=spmm.extra or "torch",
            plugin_file=None,  # it is `spmm` that a worker loads from the file
        )
        for op in STOOD_IN_FOR
    ]


def _stand_in(spmm: Implementation, case: Case) -> Call:
    from workdepth.workloads.models import network
    from workdepth.workloads.models.plugged import Plugged

    trains = case.phase == "forward-backward"
    sparses = [Plugged(case, spmm.set_up, trains and place > 0) for place in range(case.layers)]
    step: Call = network.of_formula(MODELS[case.op], sparses, network.tensors(case)).step
    step()
    return step
