"""CuPy's `@`. It copies to column-major and rebuilds its descriptors on every call."""

from collections.abc import Callable
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case

from .registry import implementation


@implementation(
    "spmm",
    "cuda",
    name="cupy",
    role="peer",
    requires=["cupy"],
    extra="cuda",
    dense_layout=CHOICES["dense_layout"],
)
def matmul(case: Case) -> Callable[[], Any]:
    a, x = case.a, case.x
    return lambda: a @ x
