"""One contestant for each way to partition."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workdepth.axes import DTYPES
from workdepth.bench.case import Case
from workdepth.graphs import hashing, partitions

from .registry import implementation

SOURCES = (Path(hashing.__file__), *sorted(Path(partitions.__file__).parent.glob("*.py")))


def needs(method: str) -> dict[str, Any]:
    return {"requires": ["pymetis"], "extra": "metis"} if method == "metis" else {}


def register(method: str) -> None:
    @implementation(
        "partition",
        name=method,
        role="ours",
        pool="workdepth",
        sources=SOURCES,
        dtype=DTYPES,
        **needs(method),
    )
    def set_up(case: Case) -> Callable[[], Any]:
        def call() -> dict[str, Any]:
            cut = partitions.partition(case.host, case.parts, method, case.seed)
            return {"vertex_part": cut.vertex_part, "entry_part": cut.entry_part}

        return call


for each_method in partitions.METHODS:
    register(each_method)
