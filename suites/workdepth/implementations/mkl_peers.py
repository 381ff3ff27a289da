"""Intel's MKL, through sparse_dot_mkl, writing into the output."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case

from .registry import implementation
from .scipy_peers import as_product

# pip puts the library where the system's loader does not look. Workers inherit the variable.
for library in Path(sys.prefix).glob("lib/libmkl_rt.so*"):
    os.environ.setdefault("MKL_RT", str(library))

peer = partial(
    implementation,
    name="mkl",
    role="peer",
    requires=["sparse_dot_mkl"],
    extra="mkl",
    reduce=["sum", "mean"],
)


@peer("segment")
@peer("spmm", dense_layout=CHOICES["dense_layout"])
def product(case: Case) -> Callable[[], Any]:
    from sparse_dot_mkl import dot_product_mkl

    return partial(dot_product_mkl, *as_product(case), out=case.out, out_scalar=0.0)
