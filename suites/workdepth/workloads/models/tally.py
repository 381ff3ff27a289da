"""Count and time what one of our steps really runs, by watching a few extra, untimed calls.

Each kernel and each of torch's operators follows the last, so depths add up as work does. A dense
product counts 2 operations a term and the depth of a tree; any other operator, one for each value.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import workdepth_kernels as kernels
from workdepth_kernels import PreparedGraph
from workdepth_kernels.cost import counts
from workdepth_kernels.cost.structure import structure_of
from workdepth_kernels.devices import device_name, get_device, type_name
from workdepth_kernels.dispatch import resolve
from workdepth_kernels.messages.tracing import trace
from workdepth_kernels.problem import Problem

from .model import Tensor, log

_TIMED_CALLS = 3
# Told a kernel, its arguments and options, how many gradients it made, and its seconds.
Watcher = Callable[[str, tuple[Any, ...], dict[str, Any], int, float], None]


def tally(step: Callable[[], Any], synchronize: Callable[[], None]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    with _watched(partial(_count, totals), synchronize), Dense(totals):
        step()
    sparse_s, dense_s = zip(*(_split(step, synchronize) for _ in range(_TIMED_CALLS)), strict=True)
    return {
        "counted_work": totals["sparse_work"] + totals["dense_work"],
        "counted_depth": totals["depth"],
        "sparse_work": totals["sparse_work"],
        "sparse_s": median(sparse_s),
        "dense_s": median(dense_s),
    }


def _split(step: Callable[[], Any], synchronize: Callable[[], None]) -> tuple[float, float]:
    """The seconds within our kernels, and the rest."""
    spans: list[float] = []
    with _watched(lambda *call: spans.append(call[-1]), synchronize):
        start = perf_counter()
        step()
        synchronize()
        return sum(spans), perf_counter() - start - sum(spans)


@contextmanager
def _watched(watcher: Watcher, synchronize: Callable[[], None]) -> Iterator[None]:
    def now() -> float:
        synchronize()
        return perf_counter()

    def watch(name: str, kernel: Any, *arguments: Any, **options: Any) -> Tensor:
        note, starts = partial(watcher, name, arguments, options), [now()]
        out = kernel(*arguments, **options)
        note(0, now() - starts.pop())
        if out.grad_fn:
            out.grad_fn.register_prehook(lambda _: starts.append(now()))
            out.grad_fn.register_hook(
                lambda made, _: note(sum(each is not None for each in made), now() - starts.pop())
            )
        return out

    names = "spmm", "sddmm", "gat", "aggregate"
    with patch.dict(vars(kernels), {n: partial(watch, n, getattr(kernels, n)) for n in names}):
        yield


def _count(
    totals: Any, name: str, arguments: Any, options: Any, gradients: int, seconds: float
) -> None:
    """Each gradient of a bilinear kernel is one more like it, over the transpose."""
    graph: PreparedGraph = arguments[0]
    x = arguments[2 if name == "aggregate" else 1]
    reduce = options.get("reduce", "sum")
    weighted = name == "spmm" and (graph.values is not None or options.get("values") is not None)
    op, heads = "spmm" if name == "aggregate" else name, x.shape[1] if name == "gat" else 1
    problem = Problem(op, x[0].numel(), type_name(x.dtype), reduce, weighted, heads)
    graph = graph.transposed if gradients else graph
    structure, device = structure_of(graph), get_device(device_name(x))
    division = counts.divide(structure, resolve(graph, problem, None, device))
    work, values = counts.work(problem, structure, division), graph.nnz * problem.width
    if name == "aggregate":
        names = tuple(f"src{place}" for place in range(len(arguments[3])))
        work += len(trace(arguments[1], "dst0", names)[0].steps) * values
    elif name == "gat" and x.requires_grad:
        work += 2 * values  # either pass of training keeps a second weighted sum
    passes = 1 if name == "gat" else max(1, gradients)
    totals["sparse_work"] += passes * work
    totals["depth"] += passes * counts.depth(problem, division)


class Dense(TorchDispatchMode):
    """Counts torch's own operators, which our kernels are not."""

    def __init__(self, totals: Any) -> None:
        super().__init__()
        self.totals = totals

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = op(*args, **kwargs or {}), op.overloadpacket.__name__.strip("_")
        if op.is_view or "empty" in name or name == "unsafe_view":
            return result
        made, read = (
            [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]
            for tree in (result, args)
        )
        work, terms = max((each.numel() for each in made + read), default=0), 1
        if name in ("mm", "addmm", "bmm"):
            terms = read[-1].shape[-2]
            work = 2 * terms * made[0].numel()
        elif name in ("product", "outer_sum"):
            terms = read[0].shape[name == "product"]
            work = 2 * terms * made[0].numel()
        elif name == "linalg_inv_ex":  # by elimination, a column at a time
            work, terms = 2 * len(read[0]) ** 3, 1
            self.totals["depth"] += 3 * len(read[0])
        elif torch.Tag.reduction in op.tags:
            terms = work // max(1, made[0].numel())
        self.totals["dense_work"] += work
        self.totals["depth"] += log(terms)
        return result
