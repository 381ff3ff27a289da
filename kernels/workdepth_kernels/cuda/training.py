"""The launches of the kernels that only training needs, each named as its file is."""

from ..cost.cuda_tiles import WARP
from ..devices import Array, Kernel, numpy_dtype
from .calls import sddmm_pieces, softmax_pieces, traversal
from .launch import load
from .uploads import Uploads
from .variants import BLOCK


def _winners(uploads: Uploads) -> Kernel:
    traverse, columns, weights = traversal(uploads), uploads.columns(), uploads.weights()

    def kernel(out: Array, winners: Array, x: Array, values: Array = None) -> None:
        given = weights if values is None else values
        traverse(out, out, winners, x, columns, given, also=(winners,))

    return kernel


def _routed(uploads: Uploads) -> Kernel:
    traverse, columns, weights = traversal(uploads), uploads.columns(), uploads.weights()

    def kernel(d_x: Array, upstream: Array, winners: Array, labels: Array, values: Array) -> None:
        given = weights if values is None else values
        traverse(d_x, d_x, upstream, winners, labels, columns, given)

    return kernel


def _spread(uploads: Uploads) -> Kernel:
    variant, level = uploads.variant, uploads.levels()[0]
    launch, grid = load(variant.code, variant.kernel), variant.grid(level.count)
    fixed = level.pieces, level.count, variant.problem.width
    return lambda *arrays: launch(grid, BLOCK, *fixed, *arrays)


def _attention(uploads: Uploads) -> Kernel:
    traverse, columns, heads = traversal(uploads), uploads.columns(), uploads.variant.heads

    def kernel(out: Array, sloped: Array, statistics: Array, *operands: Array) -> None:
        notes = sloped, statistics
        traverse(out, out, *notes, *operands, columns, *heads, also=(*notes, *heads))

    return kernel


def _attention_rows(uploads: Uploads) -> Kernel:
    variant = uploads.variant
    launch, (heads, head_vectors) = load(variant.code, variant.kernel), variant.heads
    count, lanes = uploads.graph.rows * heads, min(WARP, 1 << head_vectors.bit_length() - 1)
    blocks = -(-count * lanes // BLOCK)
    return lambda *arrays: launch(blocks, BLOCK, count, heads, head_vectors, lanes, *arrays)


def _attention_columns(uploads: Uploads) -> Kernel:
    variant, traverse, columns = uploads.variant, traversal(uploads), uploads.columns()
    sum_heads, (heads, head_vectors) = load(variant.code, "sum_heads"), variant.heads
    count, empty = uploads.graph.rows * heads, uploads.device.xp.empty
    accumulator = numpy_dtype(variant.problem.accumulator)

    def kernel(d_h: Array, d_src: Array, *inputs: Array) -> None:
        shares = empty((count, head_vectors), accumulator)
        traverse(d_h, d_h, shares, *inputs, columns, heads, head_vectors, also=(shares,))
        sum_heads(-(-count // BLOCK), BLOCK, count, head_vectors, d_src, shares)

    return kernel


TRAINING_BINDERS = {
    "winners": _winners,
    "routed": _routed,
    "winning_dots": sddmm_pieces,
    "spread": _spread,
    "softmax_gradient": softmax_pieces,
    "attention": _attention,
    "attention_rows": _attention_rows,
    "attention_columns": _attention_columns,
}
