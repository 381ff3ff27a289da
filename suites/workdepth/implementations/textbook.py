"""The starting point: Numba CUDA SpMM with one thread per output element."""

import warnings
from collections.abc import Callable

from workdepth.bench.case import Case

from .registry import Unsupported, implementation


@implementation(
    "spmm", "cuda", name="numba-textbook", role="baseline", requires=["numba_cuda"], extra="cuda"
)
def spmm(case: Case) -> Callable[[], None]:
    try:
        from numba import cuda
    except (ImportError, AttributeError) as error:  # its CUDA packages' versions can disagree
        raise Unsupported(f"numba.cuda cannot be imported: {error}") from error
    if not cuda.is_available():
        raise Unsupported("Numba finds no GPU")
    from workdepth_kernels.cuda.textbook import bind_spmm

    warnings.filterwarnings("ignore", ".*Grid size")
    return bind_spmm(case.offsets, case.columns, case.weights, case.x, case.out)
