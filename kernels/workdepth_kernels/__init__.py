"""Sparse kernels for the CPU and CUDA, with the cost model that chooses their schedules."""

from .graph import PreparedGraph
from .messages.operation import aggregate
from .operations import gat, sddmm, segment_reduce, segment_softmax, spmm
from .problem import SCHEDULES, Config
from .structures import prepare, prepare_segments

__all__ = [
    "SCHEDULES",
    "Config",
    "PreparedGraph",
    "aggregate",
    "gat",
    "prepare",
    "prepare_segments",
    "sddmm",
    "segment_reduce",
    "segment_softmax",
    "spmm",
]
