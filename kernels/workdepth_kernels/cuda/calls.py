"""The launches that make up each operation. All that depends on the graph alone is done at once.

Scratch comes from CuPy's pool on each call. The pool hands a block out again only on the stream
that it was taken on, so calls from several streams or threads share nothing that they write.
"""

from collections.abc import Callable

from ..devices import Array, Kernel, numpy_dtype
from ..problem import IDENTITY
from .launch import load
from .uploads import Level, Uploads
from .variants import BLOCK

Scratch = Callable[[int], Array]


def reduce_pieces(uploads: Uploads) -> Kernel:
    variant, xp = uploads.variant, uploads.device.xp
    traverse = traversal(uploads)
    columns, weights = uploads.columns(), uploads.weights()
    sources = uploads.sources() if variant.problem.weighted else None

    def kernel(out: Array, x: Array, values: Array | None = None) -> None:
        if values is not None and sources is not None:
            values = xp.take(values, sources)
        traverse(out, out, x, columns, weights if values is None else values)

    return kernel


def reduce_tiles(uploads: Uploads) -> Kernel:
    variant, xp, nnz = uploads.variant, uploads.device.xp, uploads.graph.nnz
    problem, tile = variant.problem, variant.tile
    launch, merge = load(variant.code, variant.kernel), merge_levels(uploads, uploads.levels())
    columns, weights = uploads.columns(), uploads.weights()
    fixed = uploads.entry_rows(), uploads.row_offsets(), nnz, tile, problem.width
    tiles = -(-nnz // tile)
    grid, identity = variant.grid(tiles), IDENTITY[problem.reduce]

    def kernel(out: Array, x: Array, values: Array | None = None) -> None:
        partials = xp.full((tiles, problem.width), identity, problem.accumulator)
        launch(
            grid, BLOCK, *fixed, partials, out, x, columns, weights if values is None else values
        )
        merge(out, partials)

    return kernel


def gat_pieces(uploads: Uploads) -> Kernel:
    traverse, fixed = traversal(uploads), (uploads.columns(), *uploads.variant.heads)
    return lambda out, *inputs: traverse(out, out, *inputs, *fixed)


def softmax_pieces(uploads: Uploads) -> Kernel:
    variant, traverse, scratch = uploads.variant, traversal(uploads), _scratch(uploads)
    first, *merges = uploads.levels()
    cut_rows = sum(level.count - level.slots for level in merges)
    finish, grid = load(variant.code, "finish_parts"), variant.grid(first.slots)
    fixed = first.pieces, first.slots, variant.problem.width

    def kernel(out: Array, *inputs: Array) -> None:
        totals = scratch(cut_rows)
        traverse(totals, out, *inputs)
        finish(grid, BLOCK, *fixed, totals, out, *inputs)

    return kernel


def sddmm_pieces(uploads: Uploads) -> Kernel:
    variant, xp = uploads.variant, uploads.device.xp
    problem, passes = variant.problem, variant.passes
    launch, level, columns = (
        load(variant.code, variant.kernel),
        uploads.levels()[0],
        uploads.columns(),
    )
    blocks, fixed = variant.grid(level.count)[0], (level.pieces, level.count, problem.width)

    def kernel(out: Array, x: Array, y: Array, *more: Array) -> None:
        carry = out
        if problem.dtype != problem.accumulator:
            carry = xp.empty(out.shape, problem.accumulator) if passes > 1 else None
        for index in range(passes):
            launch(blocks, BLOCK, *fixed, index, passes, carry, out, x, y, columns, *more)

    return kernel


# By the name of the CUDA kernel that each launches.
BINDERS = {
    binder.__name__: binder
    for binder in (reduce_pieces, reduce_tiles, gat_pieces, softmax_pieces, sddmm_pieces)
}


def traversal(uploads: Uploads) -> Kernel:
    """Launch the first level with `arguments`, then merge its cut rows into `merged`.

    `also` are the further arguments of a merge that writes more than one array.
    """
    variant, scratch = uploads.variant, _scratch(uploads)
    first, *merges = uploads.levels()
    launch, merge = load(variant.code, variant.kernel), merge_levels(uploads, merges)
    grid = variant.grid(first.count)
    fixed = first.pieces, first.count, first.slots, variant.problem.width

    def traverse(merged: Array, *arguments: object, also: tuple[object, ...] = ()) -> None:
        partials = scratch(first.slots)
        launch(grid, BLOCK, *fixed, partials, *arguments)
        merge(merged, partials, *also)

    return traverse


def merge_levels(uploads: Uploads, levels: list[Level]) -> Kernel:
    variant, scratch = uploads.variant, _scratch(uploads)
    launch, width = load(variant.code, "merge_pieces"), variant.problem.width
    steps = [(variant.grid(level.count), level) for level in levels]

    def merge(out: Array, parts: Array, *also: object) -> None:
        for grid, level in steps:
            partials = scratch(level.slots)
            fixed = level.pieces, level.count, level.slots, width
            launch(grid, BLOCK, *fixed, partials, out, parts, *also)
            parts = partials

    return merge


def _scratch(uploads: Uploads) -> Scratch:
    """Room for so many partial results."""
    empty, width = uploads.device.xp.empty, uploads.variant.state_width
    dtype = numpy_dtype(uploads.variant.problem.accumulator)
    return lambda slots: empty((slots, width), dtype) if slots else None
