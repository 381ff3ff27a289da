"""The five operations as dense float64 formulas, which torch differentiates by itself."""

import numpy as np
import torch
from scipy import sparse

from workdepth.bench.awkward import with_degrees

REDUCTIONS = ("sum", "mean", "max", "min")
# Each operation with each reduction. "values" is SpMM with its values given as an operand.
KINDS = [(op, reduce) for op in ("spmm", "values", "segment") for reduce in REDUCTIONS]
KINDS += [("sddmm", "sum"), ("gat", "sum"), ("softmax", "sum")]


def shuffled(a):
    """The same entries as COO, stored in no order."""
    entries, order = a.tocoo(), np.random.default_rng(0).permutation(a.nnz)
    return sparse.coo_array(
        (entries.data[order], (entries.row[order], entries.col[order])), a.shape
    )


# Empty rows and an empty column, duplicates, and rows and columns that `CUT` cuts twice over.
SKEWED = with_degrees([0, 3, 150, 0, 1, 9, 4, 0], 3)
SKEWED.resize(8, 4)


def operands_of(kind, a, width, heads=1, seed=0):
    """Multiples of 1/8, which every type holds exactly, and which often tie."""
    rng, (rows, cols) = np.random.default_rng(seed), a.shape
    shapes = {
        "spmm": [(cols, width)],
        "values": [(cols, width), (a.nnz,)],
        "sddmm": [(rows, width), (cols, width)],
        "gat": [(cols, heads, width // heads), (rows, heads), (cols, heads)],
    }.get(kind, [(a.nnz, width)])
    return [rng.integers(-12, 13, shape) / 8 for shape in shapes]


def formula(kind, a, operands, reduce, slope=0.2):
    entries = a.tocoo()
    i, j = torch.tensor(entries.row).long(), torch.tensor(entries.col).long()
    holds = torch.arange(a.shape[0])[:, None] == i  # (rows, entries)
    if kind == "sddmm":
        return (operands[0] @ operands[1].T)[i, j]
    if kind == "softmax":
        return _softmax(holds, operands[0]).sum(0)
    if kind == "gat":
        h, dst, src = operands
        weights = _softmax(holds, torch.nn.functional.leaky_relu(dst[i] + src[j], slope))
        return torch.einsum("ieh,ehk->ihk", weights, h[j])
    if kind == "segment":
        return _reduce(holds, operands[0], reduce)
    values = operands[1] if kind == "values" else torch.tensor(entries.data * 1.0)
    return _reduce(holds, values[:, None] * operands[0][j], reduce)


def expected(kind, a, operands, reduce, upstream, slope=0.2):
    """The result, then each operand's gradient."""
    leaves = [torch.tensor(each, requires_grad=True) for each in operands]
    out = formula(kind, a, leaves, reduce, slope)
    found = torch.autograd.grad(out, leaves, torch.tensor(upstream))
    return [each.detach().numpy() for each in (out, *found)]


def _softmax(holds, scores):
    return torch.where(holds[..., None], scores, -1e300).softmax(1) * holds[..., None]


def _reduce(holds, messages, reduce):
    degrees, sign = holds.sum(1, keepdim=True), -1 if reduce == "min" else 1
    if reduce in ("sum", "mean") or not len(messages):
        return holds.double() @ messages / (degrees.clamp(min=1) if reduce == "mean" else 1)
    first = torch.where(holds[..., None], sign * messages, -torch.inf).argmax(1)
    return messages.gather(0, first) * (degrees > 0)
