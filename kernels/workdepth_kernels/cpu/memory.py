"""Reach memory from a kernel by address: typed pointers, dense rows as tiles, hints, atomics."""

import operator
from collections.abc import Callable
from functools import wraps
from math import gcd
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..problem import ITEM_BYTES
from .tiles import Builder, Tile, Value, lane_numbers, splat
from .tiling import Tiling, tiling

LINE_BYTES = 64
_LEAST_STREAMED = 16  # bytes in the smallest vector that is stored past the cache
Emit = Callable[..., Value]


def primitive(define: Callable[..., tuple[Any, Emit]]) -> Any:
    """An intrinsic, from a function of its argument types that gives (result type, emitter)."""

    @wraps(define)
    def typed(typing: Any, *kinds: Any) -> Any:
        result, emit = define(typing, *kinds)

        def lower(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
            value = emit(context, builder, *arguments)
            return context.get_dummy_value() if result == types.void else value

        # Every integer arrives as 64 bits, so that no address is ever computed in fewer.
        widened = [types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds]
        return result(*widened), lower

    return intrinsic(prefer_literal=True)(typed)


class Dense(types.Type):  # type: ignore[misc]
    """A row-major matrix whose width is known when compiling. `x[row, part]` is a tile."""

    def __init__(self, tile: Tile, pitch: int) -> None:
        self.tile, self.tiling, self.pitch = tile, tile.tiling, pitch
        super().__init__(f"Dense({tile.tiling}, {pitch})")

    def locate(self, builder: Builder, part: Value) -> tuple[Value, Value, Value]:
        """A tile's first head, its offset in the row, and its values that the last one covered."""
        shape, number = self.tiling, part.type
        if shape.parts == 1:
            return number(0), number(0), number(0)
        head = builder.mul(builder.udiv(part, number(shape.passes)), number(shape.group))
        wanted = builder.mul(builder.urem(part, number(shape.passes)), number(shape.span))
        last = number(shape.head_width - shape.span)
        start = builder.select(builder.icmp_signed("<", wanted, last), wanted, last)
        offset = builder.add(builder.mul(head, number(shape.head_width)), start)
        return head, offset, builder.sub(wanted, start)

    def tile_start(self, builder: Builder, base: Value, row: Value, part: Value) -> Value:
        pitch = row.type(self.pitch)
        if self.pitch.bit_count() > 2:  # LLVM would spend three instructions to avoid a multiply
            pitch = builder.asm(ir.FunctionType(row.type, [row.type]), "", "=r,0", [pitch], False)
            pitch.attributes.add("readnone")
            pitch.attributes.add("nounwind")
        row_start = builder.mul(row, pitch)
        return builder.gep(base, [builder.add(row_start, self.locate(builder, part)[1])])

    def pointers(self, builder: Builder, base: Value, row: Value, part: Value) -> list[Value]:
        start, to_vector = self.tile_start(builder, base, row, part), self.tile.vector.as_pointer()
        return [
            builder.bitcast(builder.gep(start, [row.type(offset)]), to_vector)
            for _, offset, _ in self.tiling.vectors
        ]


@register_model(Dense)
class _DenseModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, dense: Dense) -> None:
        super().__init__(manager, dense, dense.tile.vector.element.as_pointer())


def _cast_to(kind: Any) -> tuple[Any, Emit]:
    return kind, lambda context, builder, address, *_: builder.inttoptr(
        address, context.get_value_type(kind)
    )


@primitive
def pointer(typing: Any, address: Any, dtype: Any) -> tuple[Any, Emit]:
    return _cast_to(types.CPointer(getattr(types, dtype.literal_value)))


@primitive
def dense(typing: Any, address: Any, dtype: Any, width: Any, pitch: Any) -> tuple[Any, Emit]:
    """Rows of `width` values that lie `pitch` values apart."""
    shape = tiling(dtype.literal_value, width.literal_value)
    return _cast_to(Dense(Tile(shape), pitch.literal_value))


@primitive
def tiled(typing: Any, x: Dense, heads: Any, held: Any) -> tuple[Any, Emit]:
    """The same rows, in tiles that keep `heads` apart and leave room for `held` at once."""
    shape = tiling(x.tiling.dtype, x.tiling.width, heads.literal_value, held.literal_value)
    return Dense(Tile(shape), x.pitch), lambda context, builder, base, *_: base


@primitive
def data_of(typing: Any, identity: Any) -> tuple[Any, Emit]:
    """The data of the NumPy array with this `id`: its first field, fixed by NumPy's C interface.

    Asking from Python takes a microsecond an array, as long as a small graph's whole product.
    """

    def emit(context: Any, builder: Builder, array: Value) -> Value:
        field = builder.add(array, array.type(object.__basicsize__))
        return builder.load(builder.inttoptr(field, array.type.as_pointer()))

    return types.int64, emit


def _row_and_part(context: Any, builder: Builder, kinds: Any, index: Value) -> list[Value]:
    pairs = zip(cgutils.unpack_tuple(builder, index), kinds, strict=True)
    return [context.cast(builder, value, kind, types.int64) for value, kind in pairs]


type_callable(operator.getitem)(
    lambda context: lambda x, index: x.tile if isinstance(x, Dense) else None
)
type_callable(operator.setitem)(
    lambda context: lambda x, index, tile: types.void if isinstance(x, Dense) else None
)


def _load(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
    where = _row_and_part(context, builder, signature.args[1], arguments[1])
    pointers = signature.args[0].pointers(builder, arguments[0], *where)
    return cgutils.pack_array(builder, [builder.load(each, align=1) for each in pointers])


def _store(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
    where = _row_and_part(context, builder, signature.args[1], arguments[1])
    for i, each in enumerate(signature.args[0].pointers(builder, arguments[0], *where)):
        builder.store(builder.extract_value(arguments[2], i), each, align=1)
    return context.get_dummy_value()


lower_builtin(operator.getitem, Dense, types.BaseTuple)(_load)
lower_builtin(operator.setitem, Dense, types.BaseTuple, Tile)(_store)


@primitive
def constant_tile(typing: Any, x: Dense, number: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Builder, _: Value, value: Value) -> Value:
        vector = splat(builder, x.tile.vector, context.cast(builder, value, number, x.tile.item))
        return cgutils.pack_array(builder, [vector] * len(x.tiling.vectors))

    return x.tile, emit


@primitive
def label_tile(typing: Any, x: Dense, label: Any) -> tuple[Any, Emit]:
    """A tile whose lanes hold an integer's bits: to be chosen and compared, never computed with."""

    def emit(context: Any, builder: Builder, _: Value, number: Value) -> Value:
        bits = builder.trunc(number, ir.IntType(x.tile.item.bitwidth))
        vector = splat(builder, x.tile.vector, builder.bitcast(bits, x.tile.vector.element))
        return cgutils.pack_array(builder, [vector] * len(x.tiling.vectors))

    return x.tile, emit


@primitive
def head_weights(typing: Any, x: Dense, weights: Any, entry: Any, part: Any) -> tuple[Any, Emit]:
    """A tile in which each head's lanes hold `weights[entry, head]`."""

    def emit(context: Any, builder: Builder, _: Value, base: Value, at: Value, part: Value) -> Any:
        first = builder.add(builder.mul(at, at.type(x.tiling.heads)), x.locate(builder, part)[0])
        scalars = (
            builder.load(builder.gep(base, [builder.add(first, at.type(head))]))
            for head, _, _ in x.tiling.vectors
        )
        return cgutils.pack_array(builder, [splat(builder, x.tile.vector, s) for s in scalars])

    return x.tile, emit


def is_streamable(shape: Tiling, pitch: int) -> bool:
    """Whether all stores are aligned, and leave no gaps within a line."""
    item_bytes = ITEM_BYTES[shape.dtype]
    is_lined_up = shape.width * item_bytes % LINE_BYTES == pitch * item_bytes % LINE_BYTES == 0
    return shape.head_width * item_bytes % _LEAST_STREAMED == 0 and (
        shape.width == pitch or is_lined_up
    )


@primitive
def stream(typing: Any, x: Dense, row: Any, part: Any, tile: Tile) -> tuple[Any, Emit]:
    """Store past the cache. The array must start on a cache line, and be `is_streamable`."""

    def emit(context: Any, builder: Builder, base: Value, *where_and_tile: Value) -> None:
        *where, value = where_and_tile
        shape, past_cache = x.tiling, builder.module.add_metadata([cgutils.int32_t(1)])
        lanes = gcd(shape.head_width, shape.lanes)  # the widest store that is always aligned
        for i, start in enumerate(x.pointers(builder, base, *where)):
            vector, items = builder.extract_value(value, i), builder.bitcast(start, base.type)
            for first in range(shape.vectors[i][2], shape.lanes, lanes):
                part = builder.shuffle_vector(
                    vector, vector, lane_numbers(range(first, first + lanes))
                )
                at = builder.bitcast(
                    builder.gep(items, [cgutils.intp_t(first)]), part.type.as_pointer()
                )
                store = builder.store(part, at, lanes * ITEM_BYTES[shape.dtype])
                store.set_metadata("nontemporal", past_cache)

    return types.void, emit


@njit(inline="always")  # type: ignore[untyped-decorator]
def write(x: Any, row: int, part: int, tile: Any, streams: bool) -> None:
    if streams:
        stream(x, row, part, tile)
    else:
        x[row, part] = tile


@primitive
def prefetch(typing: Any, x: Dense, row: Any, part: Any, level: Any) -> tuple[Any, Emit]:
    """Ask for a tile's lines in cache `level` 1 or 2, or with 0 do nothing. This never faults."""

    def emit(context: Any, builder: Builder, *where: Value) -> None:
        item_bytes = x.tile.item.bitwidth // 8
        size, row_bytes = x.tiling.group * x.tiling.span * item_bytes, x.pitch * item_bytes
        straddles = row_bytes % LINE_BYTES and LINE_BYTES % row_bytes
        start = builder.bitcast(x.tile_start(builder, *where[:3]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading = [cgutils.int32_t(flag) for flag in (0, 4 - level.literal_value, 1)]
        offsets = [*range(0, size, LINE_BYTES), *([size - 1] if straddles else [])]
        for offset in offsets if level.literal_value else []:
            builder.call(hint, [builder.gep(start, [cgutils.intp_t(offset)]), *for_reading])

    return types.void, emit


@primitive
def fetch_add(typing: Any, address: Any, amount: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Builder, at: Value, step: Value) -> Value:
        return builder.atomic_rmw(
            "add", builder.inttoptr(at, step.type.as_pointer()), step, "seq_cst"
        )

    return types.int64, emit


@primitive
def replace_if(typing: Any, items: Any, index: Any, old: Any, new: Any) -> tuple[Any, Emit]:
    """Atomically set `items[index]` to `new` if its bits are still those of `old`."""

    def emit(context: Any, builder: Builder, base: Value, at: Value, *values: Value) -> Value:
        bits = ir.IntType(items.dtype.bitwidth)
        target = builder.bitcast(builder.gep(base, [at]), bits.as_pointer())
        expected, wanted = (builder.bitcast(value, bits) for value in values)
        return builder.extract_value(builder.cmpxchg(target, expected, wanted, "seq_cst"), 1)

    return types.boolean, emit
