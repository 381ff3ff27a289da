"""The contestants under mpiexec: one for each way to partition, and one for feature slices."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.graphs.partitions import METHODS

from . import partitioners
from .registry import Unsupported, implementation

SOURCES = (*partitioners.SOURCES, *sorted(Path(__file__).parents[1].glob("ranks/*.py")))
PIPELINES = {
    "spmm": ["none", "micro"],
    "gcn": ["none", "micro", "macro"],
    "pagerank": ["none", "micro"],
}


def register(op: str, device: str, method: str) -> None:
    @implementation(
        op,
        device,
        name=f"ranks-{method}",
        role="ours",
        on_ranks=True,
        params={"pipeline": PIPELINES[op]} if method in METHODS else {},
        sources=SOURCES,
        **partitioners.needs(method),
    )
    def set_up(case: Any) -> Callable[[], Any]:
        if isinstance(case, Case):
            raise Unsupported("it runs only under mpiexec")
        call: Callable[[], Any] = (
            case.over_parts(method, **case.params) if method in METHODS else case.over_features()
        )
        return call


for each_op in PIPELINES:
    for each_device in CHOICES["device"]:
        # PageRank has one value a vertex, which cannot be sliced.
        for each_method in METHODS if each_op == "pagerank" else (*METHODS, "features"):
            register(each_op, each_device, each_method)
