"""Run one small example through every schedule of its operation, and say what went wrong."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from workdepth_kernels import SCHEDULES, Config, prepare
from workdepth_kernels.devices import get_device, host_array, numpy_dtype

from .checking import check
from .operations import OPERATIONS, Entries, draw, draw_operands
from .reference import Reference

DTYPES = {"cpu": ("float32", "float64"), "cuda": ("float32", "float64", "float16", "bfloat16")}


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


def variants(op: str) -> list[str | Config]:
    """Each schedule as it is tuned, and with chunks so small that even short rows are cut."""
    tiny = [Config(name, chunk=4, window=8) for name in SCHEDULES[op]]
    return [*SCHEDULES[op], *tiny]


def faults(
    example: Example, device: str, dtype: str, schedules: list[str | Config] | None = None
) -> Iterator[str]:
    """Yield a sentence for each schedule that gets the example wrong."""
    if dtype not in example.dtypes:
        return
    operation, xp, kind = OPERATIONS[example.op], get_device(device).xp, numpy_dtype(dtype)
    graph, entries, rng = prepare(example.a), Entries.of(example.a), np.random.default_rng(0)
    shapes = operation.shapes(*entries.shape, graph.nnz, example.width, example.heads)
    is_exact = not example.given or (example.expected is not None and example.op != "softmax")
    for exact in {is_exact, example.expected is not None and is_exact}:
        dense = draw_operands(example.op, shapes, rng, kind, exact)
        dense |= {name: np.asarray(values).astype(kind) for name, values in example.given.items()}
        options = {}
        if example.edge_values:
            entries = replace(entries, values=draw(rng, (graph.nnz,), kind, exact))
            options["values"] = xp.asarray(entries.values)
        shape, reference = shapes["out"], _reference(example, entries, dense, kind)
        if example.expected is not None:
            shape = (len(reference.expected), *shape[1:])
        operands = {name: example.lay_out(xp, xp.asarray(each)) for name, each in dense.items()}
        out = example.lay_out(xp, xp.empty(shapes["out"], kind))
        for schedule in schedules or variants(example.op):
            call = operation.bound_call(
                graph, operands, example.reduce, out=out, schedule=schedule, **options
            )
            results = []
            for _ in range(example.repeats):
                out.fill(np.nan)
                results.append(np.array(host_array(call()[len(out) - shape[0] :])))
            fault = check(results[0], shape, reference, dtype, exact=exact).fault
            is_atomic = getattr(schedule, "schedule", schedule) == "atomic"
            if len({result.tobytes() for result in results}) > 1 and not is_atomic:
                fault = "repeated calls gave different bits"
            if fault:
                yield f"{example.op} {example.reduce}, width {example.width}, {dtype}, {schedule}: {fault}"


def _reference(example: Example, entries: Entries, dense: Any, kind: np.dtype[Any]) -> Reference:
    if example.expected is None:
        return OPERATIONS[example.op].reference(entries, dense, example.reduce)
    stated = np.asarray(example.expected, np.float64).reshape(-1, example.width)
    expected = stated.astype(kind).astype(np.float64)
    few = np.full(len(expected), 4.0)
    return Reference(expected, np.abs(expected).astype(np.float32), few, 0 * few)
