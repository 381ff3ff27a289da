"""What the three operations have in common."""

from math import log2

import numpy as np
from scipy.sparse import csr_array

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Matrix
from workdepth.implementations.registry import Unsupported
from workdepth_kernels.cost.counts import INDEX_BYTES, Cost
from workdepth_kernels.cost.structure import Structure
from workdepth_kernels.problem import ITEM_BYTES


def value_type(spec: Spec) -> str:
    if spec.dtype not in ("float32", "float64"):
        raise Unsupported(f"{spec.op} runs in float32 or float64")
    return spec.dtype


def value_bytes(spec: Spec) -> int:
    return ITEM_BYTES[spec.dtype]


def pattern_of(graph: Matrix, spec: Spec) -> Matrix:
    ones = np.ones(graph.nnz, value_type(spec))
    return csr_array((ones, graph.indices, graph.indptr), graph.shape)


def one_pass(spec: Spec, graph: Structure, work_per_entry: float) -> Cost:
    """The least cost: no number of iterations can be ruled out, but each entry must be read."""
    moved = graph.nnz * INDEX_BYTES + graph.rows * spec.width * value_bytes(spec)
    return Cost(graph.nnz * work_per_entry, log2(max(2, graph.max_degree)), moved)
