"""Sparse kernels, and the suite that measures them against their peers and against theory.

Names are imported on first use, so that `import workdepth` and `workdepth --help` are quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_HOMES = {
    "workdepth_kernels": [
        *("spmm", "sddmm", "gat", "segment_reduce", "segment_softmax", "aggregate"),
        *("prepare", "prepare_segments", "PreparedGraph", "Config", "SCHEDULES"),
    ],
    "workdepth_kernels.cost.counts": ["Cost"],
    "workdepth.graphs": ["load_graph", "GraphError"],
    "workdepth.implementations.registry": ["implementation", "Unsupported"],
    "workdepth.bench.case": ["Case"],
    "workdepth.workloads.programs": [
        *("VertexProgram", "run_program", "count_traffic", "pagerank"),
        *("ENGINES", "NotConvergedError"),
    ],
    "workdepth.api": ["run"],
    "workdepth.results.store": ["read_results"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if TYPE_CHECKING:
    from workdepth.api import run as run
    from workdepth.bench.case import Case as Case
    from workdepth.graphs import GraphError as GraphError
    from workdepth.graphs import load_graph as load_graph
    from workdepth.implementations.registry import Unsupported as Unsupported
    from workdepth.implementations.registry import implementation as implementation
    from workdepth.results.store import read_results as read_results
    from workdepth.workloads.programs import ENGINES as ENGINES
    from workdepth.workloads.programs import NotConvergedError as NotConvergedError
    from workdepth.workloads.programs import VertexProgram as VertexProgram
    from workdepth.workloads.programs import count_traffic as count_traffic
    from workdepth.workloads.programs import pagerank as pagerank
    from workdepth.workloads.programs import run_program as run_program
    from workdepth_kernels import *  # noqa: F403
    from workdepth_kernels.cost.counts import Cost as Cost
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name == "nn":  # left out of `__all__`, since it needs torch
            return import_module("workdepth.nn")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'workdepth' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOME_OF[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
