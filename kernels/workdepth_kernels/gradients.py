"""Each operation's gradient as kernels over the graph and its transpose, on either device.

A rule binds two functions of the device's own arrays, each of which fills its first arguments:
    forward(out, *notes, *operands)
    backward(*gradients, upstream, *operands, out, *notes)
`upstream` is the gradient of `out`. Notes are what the forward pass leaves for the backward one,
and are never per entry. A gradient that is not wanted is None, and so is an array that `saved`
says is not needed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .devices import Array, Device, Kernel
from .dispatch import Schedule, bound_kernel, in_stored_order, resolve, schedule_name
from .graph import PreparedGraph
from .operands import Shape
from .problem import Problem

Wanted = tuple[bool, ...]  # for each operand, whether its gradient is
Passes = tuple[Kernel, Kernel]


def notes(problem: Problem, shape: Shape) -> list[tuple[Shape, str]]:
    """The shape and type of each note, given the result's shape."""
    if problem.op == "gat":
        return [(shape, problem.accumulator), ((shape[0], 3, shape[1]), problem.accumulator)]
    return [(shape, problem.label)] if problem.reduce in ("max", "min") else []


def saved(op: str, wanted: Wanted) -> Wanted:
    """Whether the backward pass reads each operand, and last the result."""
    if op in ("spmm", "sddmm"):  # bilinear: each gradient needs only the other operand
        return wanted[1], wanted[0], False
    return {"gat": (True,) * 4, "segment": (False, False), "softmax": (False, True)}[op]


@dataclass(frozen=True)
class Binder:
    """Binds the kernels of one rule. They hold arrays, but never the graph, which holds them."""

    device: Device
    schedule: Schedule

    def usual(self, graph: PreparedGraph, problem: Problem) -> Kernel:
        return bound_kernel(graph, problem, self.schedule, self.device)

    def borrowed(self, graph: PreparedGraph, problem: Problem) -> Kernel:
        """Another operation's kernel, which may lack the schedule asked for."""
        return bound_kernel(graph, problem, self._by_rows, self.device)

    def special(self, name: str, graph: PreparedGraph, problem: Problem, *per_entry: int) -> Kernel:
        config = resolve(graph, problem, self._by_rows, self.device)
        kernel = self.device.bind_training(name, graph, problem, config)
        return in_stored_order(kernel, per_entry, graph, self.device)

    @property
    def _by_rows(self) -> Schedule:
        return self.schedule if schedule_name(self.schedule) in ("rows", "cut") else None


def _stored_sum(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """d_x = A' upstream. A mean's division is made once, in the weights of A'."""
    adjoint = graph.adjoint(problem.reduce == "mean", problem.accumulator)
    back = bind.usual(adjoint, problem._replace(reduce="sum", weighted=adjoint.values is not None))
    return bind.usual(graph, problem), lambda d_x, _, upstream, *unused: back(d_x, upstream, None)


def _given_sum(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """d_x = A' upstream, and d_values[e] = upstream[i] . x[j]; for a mean, over i's degree."""
    if wanted[0]:
        back = bind.usual(graph.transposed, problem._replace(reduce="sum"))
    if wanted[1]:
        dots = bind.borrowed(graph, Problem("sddmm", problem.width, problem.dtype))
    shares, xp = None, bind.device.xp
    if problem.reduce == "mean":
        degrees = np.diff(graph.row_offsets)[graph.entry_rows()[graph.csr_positions()]]
        shares = bind.device.upload(1 / degrees.astype(problem.accumulator))

    def backward(
        d_x: Array, d_values: Array, upstream: Array, x: Array, values: Array, _: None
    ) -> None:
        if d_x is not None:
            back(d_x, upstream, values if shares is None else xp.multiply(values, shares))
        if d_values is not None:
            dots(d_values, upstream.reshape(len(upstream), -1), x)
            if shares is not None:
                xp.multiply(d_values, shares, out=d_values, casting="unsafe")

    return bind.usual(graph, problem), backward


def _extreme(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """As for a sum, but each value of `upstream` passes only through the entry that won it."""
    if wanted[0]:
        routed = bind.special("routed", graph.transposed, problem, 4)
        labels = bind.device.upload(graph.csr_positions()[graph.transposed.stored_at])
    if wanted[1]:
        dots = bind.special(
            "winning_dots", graph, Problem("sddmm", problem.width, problem.dtype), 0
        )

    def backward(d_x: Array, d_values: Array, upstream: Array, *arrays: Array) -> None:
        x, values, _, winners = arrays
        if d_x is not None:
            routed(d_x, upstream, winners, labels, values)
        if d_values is not None:
            dots(d_values, upstream, x, winners)

    return bind.special("winners", graph, problem, 3), backward


def _sddmm(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """With `upstream` as the values of A, d_x = A y and d_y = A' x."""
    product = Problem("spmm", problem.width, problem.dtype, weighted=True)
    if wanted[0]:
        onto_rows = bind.usual(graph, product)
    if wanted[1]:
        onto_columns = bind.usual(graph.transposed, product)
    device = bind.device

    def backward(d_x: Array, d_y: Array, upstream: Array, x: Array, y: Array, _: None) -> None:
        values = device.contiguous(upstream, problem.accumulator)
        if d_x is not None:
            onto_rows(d_x, y, values)
        if d_y is not None:
            onto_columns(d_y, x, values)

    return bind.usual(graph, problem), backward


def _gat(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """Let w be the weights, l the slope of leaky_relu at each score, and g = upstream. Per head,
    the gradient of score (i, j) is w l (g[i] . h[j] - g[i] . out[i]). Summed over j, and over i:

        d_dst[i] = g[i] . sum_j(w l h[j]) - (g[i] . out[i]) sum_j(w l)
        d_src[j] = h[j] . sum_i(w l g[i]) - sum_i(w l (g[i] . out[i]))
        d_h[j]   = sum_i(w g[i])

    The forward pass notes the two sums over j, as it has their terms at hand. So the backward one
    walks only the transpose, gathers each wide row once, and takes no dot product per entry.
    """
    by_row = bind.special("attention_rows", graph, problem)
    by_column = bind.special("attention_columns", graph.adjoint(False, "float32"), problem)
    device = bind.device

    def backward(*arrays: Array) -> None:
        upstream, h, score_dst, score_src, out, sloped, statistics, slope = arrays[3:]
        d_h, d_dst, d_src = (
            device.empty(operand.shape, operand) if gradient is None else gradient
            for gradient, operand in zip(arrays[:3], (h, score_dst, score_src), strict=True)
        )
        records = device.result((len(out), 4, problem.heads), out, problem.accumulator)[1]
        by_row(d_dst, records, upstream, out, sloped, statistics, score_dst)
        by_column(d_h, d_src, upstream, h, score_src, records, slope)

    return bind.special("attention", graph, problem), backward


def _segment(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """Each entry gets its segment's `upstream`: all of it, its share, or what it won."""
    spread = bind.special("spread", graph, problem, 0)

    def backward(d_values: Array, upstream: Array, _: None, __: None, won: Array = None) -> None:
        spread(d_values, upstream, won)

    if problem.reduce in ("max", "min"):
        return bind.special("winners", graph, problem, 2), backward
    return bind.usual(graph, problem), backward


def _softmax(bind: Binder, graph: PreparedGraph, problem: Problem, wanted: Wanted) -> Passes:
    """d_values = out (upstream - the segment's sum of out * upstream)."""
    back = bind.special("softmax_gradient", graph, problem, 0, 1, 2)
    return bind.usual(graph, problem), lambda d, upstream, _, out: back(d, upstream, out)


def rule(problem: Problem, has_values: bool) -> Callable[..., Passes]:
    if problem.op != "spmm":
        return {"sddmm": _sddmm, "gat": _gat, "segment": _segment, "softmax": _softmax}[problem.op]
    if problem.reduce in ("max", "min"):
        return _extreme
    return _given_sum if has_values else _stored_sum
