"""Run one small example through every schedule of its operation, and say what went wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth_kernels import SCHEDULES, Config, prepare
from workdepth_kernels.devices import get_device, host_array, numpy_dtype

from .checking import check
from .entries import Entries
from .kernels import KERNELS, draw, draw_operands
from .reference import Reference

DTYPES = {"cpu": ("float32", "float64"), "cuda": ("float32", "float64", "float16", "bfloat16")}
Schedules = Sequence[str | Config]


@dataclass(frozen=True)
class Example:
    op: str
    a: Any  # SciPy sparse; for the segment operations, its rows are the segments
    width: int = 8
    reduce: str = "sum"
    heads: int = 1
    given: Mapping[str, Any] = field(default_factory=dict)  # other operands are drawn
    expected: Any = None  # the last results, if not the reference's
    edge_values: bool = False  # pass `values=` in place of the matrix's own
    lay_out: Callable[[Any, Any], Any] = lambda xp, array: array
    repeats: int = 1
    dtypes: tuple[str, ...] = DTYPES["cuda"]

    @property
    def exactness(self) -> list[bool]:
        """Drawn operands are tried both as small integers and as fractions."""
        if not self.given:
            return [True, False]
        return [self.expected is not None and self.op != "softmax"]


def variants(op: str) -> list[str | Config]:
    """Each schedule as it is tuned, and with chunks so small that even short rows are cut."""
    tiny = [Config(name, chunk=4, window=8) for name in SCHEDULES[op]]
    return [*SCHEDULES[op], *tiny]


def faults(
    example: Example, device: str, dtype: str, schedules: Schedules | None = None
) -> Iterator[str]:
    """Yield a sentence for each schedule that gets the example wrong."""
    for exact in example.exactness if dtype in example.dtypes else []:
        fault_of = _checker(example, device, dtype, exact)
        for schedule in schedules or variants(example.op):
            if fault := fault_of(schedule):
                problem = f"{example.op} {example.reduce}, width {example.width}, {dtype}"
                yield f"{problem}, {schedule}: {fault}"


def _checker(
    example: Example, device: str, dtype: str, exact: bool
) -> Callable[[str | Config], str]:
    operation, xp, kind = KERNELS[example.op], get_device(device).xp, numpy_dtype(dtype)
    graph, entries, rng = prepare(example.a), Entries.of(example.a), np.random.default_rng(0)
    shapes = operation.shapes(*entries.shape, graph.nnz, example.width, example.heads)
    dense = draw_operands(example.op, shapes, rng, kind, exact)
    dense |= {name: np.asarray(values).astype(kind) for name, values in example.given.items()}
    operands = {name: example.lay_out(xp, xp.asarray(each)) for name, each in dense.items()}
    out = example.lay_out(xp, xp.empty(shapes["out"], kind))
    options = {"out": out}
    if example.edge_values:
        entries = replace(entries, values=draw(rng, (graph.nnz,), kind, exact))
        options["values"] = xp.asarray(entries.values)
    if example.expected is None:
        reference = operation.reference(entries, dense, example.reduce)
    else:
        reference = _stated(np.asarray(example.expected).astype(kind).reshape(-1, example.width))
    shape = (len(reference.expected), *out.shape[1:])

    def result(schedule: str | Config) -> NDArray[Any]:
        out.fill(np.nan)
        operation.bound_call(graph, operands, example.reduce, schedule=schedule, **options)()
        return np.array(host_array(out[len(out) - shape[0] :]))

    def fault_of(schedule: str | Config) -> str:
        first, *later = (result(schedule) for _ in range(example.repeats))
        is_atomic = getattr(schedule, "schedule", schedule) == "atomic"
        if not is_atomic and any(each.tobytes() != first.tobytes() for each in later):
            return "repeated calls gave different bits"
        return check(first, shape, reference, dtype, exact=exact).fault

    return fault_of


def _stated(values: NDArray[Any]) -> Reference:
    expected, few_roundings = values.astype(np.float64), np.full(len(values), 4.0)
    return Reference(
        expected, np.abs(expected).astype(np.float32), few_roundings, 0 * few_roundings
    )
