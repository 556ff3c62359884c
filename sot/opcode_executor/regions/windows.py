"""Arrays as memory: their layout, views of them, single elements, and room for new ones."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars import arithmetic, integers
from ...compiler.scalars.integers import LARGEST
from ...compiler.scalars.values import Exact, Scalar
from ...graph.arrays import DTYPES, DType
from . import scalars
from .values import Slice, Value, Window, canonical_ranks, is_number

if TYPE_CHECKING:
    from .translator import Translator

Shape = Sequence[Register]


def product(r: Translator, sizes: Shape) -> Register:
    return functools.reduce(functools.partial(r.b.emit, "times"), sizes, r.b.one)


def checked_product(r: Translator, sizes: Shape) -> Register:
    """Of ints that are not yet known to be sizes."""
    count = r.b.one
    for size in sizes:
        count = r.b.emit("checked_multiply", count, integers.require_not_negative(r.b, size), 1)
    return count


def unravel(r: Translator, place: Register, shape: Shape) -> list[Register]:
    """The index that comes so many after the first, in C order. There must be one."""
    index = []
    for size in reversed(shape[1:]):
        index.append(r.b.emit("modulo", place, size))
        place = r.b.emit("floor_divide", place, size)
    return [place, *reversed(index)]


def _dense_strides(r: Translator, shape: Shape, itemsize: int, order: Sequence[int]) -> Any:
    """The strides, and the size in bytes. `order` has the outermost axis first."""
    strides, step = [r.b.zero] * len(shape), r.b.constant(itemsize)
    for axis in reversed(order):
        strides[axis], step = step, r.b.emit("checked_multiply", step, shape[axis], 1)
    return tuple(strides), step


def ranks_of(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(len(order) - list(order).index(axis) for axis in range(len(order)))


def order_of(ranks: Sequence[int]) -> list[int]:
    return sorted(range(len(ranks)), key=lambda axis: -abs(ranks[axis]))


def take_block(r: Translator, size: Register) -> Register:
    block = r.b.emit("allocate", r.blocks_in_use(), size)
    r.taken_blocks.append(block)
    return block


def allocate(r: Translator, dtype: DType, shape: Shape, order: Sequence[int] = ()) -> Window:
    order = order or range(len(shape))
    strides, size = _dense_strides(r, shape, dtype.itemsize, order)
    block = take_block(r, size)
    address = r.b.emit("block_address", block)
    return Window(dtype.char, address, tuple(shape), strides, ranks_of(order), r.b.zero, block)


def awaited(
    r: Translator, dtype: DType, shape: Shape, strides: Shape = (), ranks: Sequence[int] = ()
) -> tuple[Window, Window]:
    """A new array that a call will give, whose layout is known, and the window to read it into."""
    order = range(len(shape))
    strides = strides or _dense_strides(r, shape, dtype.itemsize, order)[0]
    window = Window(
        dtype.char, r.b.register(), tuple(shape), tuple(strides), tuple(ranks or ranks_of(order)),
        r.b.zero, take_block(r, r.b.zero),
    )  # fmt: skip
    unread = tuple(r.b.register() for _ in shape)
    return window, window._replace(shape=unread, strides=unread)


def like(r: Translator, real: Any, blocks: Register) -> Window:
    """A window with registers of its own, to be read from an array. `assume_layout` comes next."""
    shape, strides = (tuple(r.b.register() for _ in real.shape) for _ in range(2))
    ranks = canonical_ranks(real.strides)
    repeats = any(not step and dim > 1 for dim, step in zip(real.shape, real.strides, strict=True))
    is_readonly = repeats or not real.flags.writeable
    char, address = DTYPES[real.dtype.char].char, r.b.register()
    return Window(char, address, shape, strides, ranks, r.b.zero, blocks, is_readonly)


def assume_layout(r: Translator, window: Window, real: Any, fixed: Sequence[bool]) -> Window:
    """Check that it is laid out as the real array is. The `fixed` sizes become constants."""
    emit, shape, strides = r.b.emit, list(window.shape), list(window.strides)
    dense, smaller = real.itemsize, r.b.one
    for axis in reversed(order_of(window.ranks)):
        dim, stride = real.shape[axis], real.strides[axis]
        if fixed[axis]:
            emit("require_equal", shape[axis], dim)
            shape[axis] = r.b.constant(dim)
        if fixed[axis] and dim == 1:
            continue
        if abs(stride) in (0, dense):
            emit("require_equal", strides[axis], stride)
            strides[axis] = r.b.constant(stride)
        if stride:
            size = strides[axis] if stride > 0 else emit("minus", 0, strides[axis])
            emit("require_between", size, smaller, LARGEST)
            smaller, dense = size, dense * dim if fixed[axis] else 0
    return window._replace(shape=tuple(shape), strides=tuple(strides))


def view(r: Translator, base: Window, axes: Sequence[tuple[Register, Register, int]]) -> Window:
    """Each axis is its size, its stride and its rank."""
    if not axes:
        raise Unsupported("an array has no axes")
    shape, strides, ranks = zip(*axes, strict=True)
    origin = r.b.emit("or", base.origin, 1)
    return base._replace(shape=shape, strides=strides, ranks=canonical_ranks(ranks), origin=origin)


def axes_of(window: Window) -> list[tuple[Register, Register, int]]:
    return list(zip(window.shape, window.strides, window.ranks, strict=True))


def transpose(r: Translator, window: Window, order: Sequence[int]) -> Window:
    return view(r, window, [axes_of(window)[axis] for axis in order])


def reshape(r: Translator, window: Window, shape: Shape) -> Window:
    """Of an array in C order, or of a vector. One size may be the constant -1."""
    emit, shape = r.b.emit, list(shape)
    long = [axis for axis in axes_of(window) if axis[0].value != 1] or axes_of(window)[-1:]
    for outer, inner in itertools.pairwise(long):
        if not outer[2] > inner[2] > 0:
            raise Unsupported("an array that is not in C order is reshaped")
        emit("require_equal", outer[1], emit("times", inner[0], inner[1]))
    size = product(r, window.shape)
    known = checked_product(r, [dim for dim in shape if dim.value != -1])
    if [dim.value for dim in shape].count(-1) > 1:
        raise Unsupported("two sizes are left open")
    shape = [emit("floor_divide", size, known) if dim.value == -1 else dim for dim in shape]
    emit("require_equal", product(r, shape), size)
    _, step, sign = long[-1]
    axes = []
    for rank, dim in enumerate(reversed(shape), 1):
        axes.append((dim, step, rank * sign))
        step = emit("times", step, dim)
    return view(r, window, axes[::-1])


def _is_next(start: Value, stop: Value) -> bool:
    return (
        type(stop) is Exact
        and stop.symbol == "+"
        and stop.left == start
        and getattr(stop.right, "constant", None) == 1
    )


def _cut(r: Translator, key: Slice, dim: Register) -> tuple[Register, Register, Register]:
    """The first index, the number of them and the step."""
    emit = r.b.emit
    start, stop, step = map(r.adopt, key)
    if step is None and _is_next(start, stop):  # a size that is known to be 1 can broadcast
        first = scalars.to_index(r, start)
        emit("require_between", first, 0, emit("minus", dim, 1))
        return first, r.b.one, r.b.one
    by = r.b.one if step is None else scalars.to_index(r, step)
    is_backwards = (by.value or 0) < 0
    emit("require_between", by, *((-(2**31), -1) if is_backwards else (1, 2**31)))
    ends = [emit("minus", dim, 1), r.b.constant(-1)] if is_backwards else [r.b.zero, dim]
    for place, bound in enumerate((start, stop)):
        if bound is not None:
            ends[place] = emit("slice_bound", scalars.to_index(r, bound), dim, -is_backwards)
    if by.value == 1:
        count = emit("minus", ends[1], ends[0])
        if start is not None and stop is not None:
            count = emit("select_i", emit("less_i", count, 0), 0, count)
        return ends[0], count, by
    return ends[0], emit("range_length", *ends, by), by


def is_basic(part: Value) -> bool:
    return part is None or part is ... or type(part) is Slice or scalars.is_index(part)


def select(r: Translator, window: Window, parts: Sequence[Value]) -> tuple[Register, list[Any]]:
    """The offset and the axes that a basic index leaves."""
    emit, remaining = r.b.emit, axes_of(window)
    unnamed = len(remaining) - sum(part is not None and part is not ... for part in parts)
    if unnamed < 0 or sum(part is ... for part in parts) > 1:
        raise Unsupported("an array is given too many indices")
    offset, axes = r.b.zero, []
    for part in parts:
        if part is None:
            axes.append((r.b.one, r.b.zero, 0))
        elif part is ...:
            axes += [remaining.pop(0) for _ in range(unnamed)]
        else:
            dim, stride, rank = remaining.pop(0)
            if type(part) is Slice:
                first, count, step = _cut(r, part, dim)
                sign = -1 if (step.value or 0) < 0 else 1
                axes.append((count, emit("times", stride, step), rank * sign))
            else:
                first = emit("index", scalars.to_index(r, part), dim)
            offset = emit("plus", offset, emit("times", first, stride))
    if not (axes or remaining) and any(part is ... for part in parts):
        raise Unsupported("an array has no axes")
    return offset, axes + remaining


def part_at(r: Translator, window: Window, offset: Register, axes: list[Any]) -> Value:
    if axes:
        return view(r, window._replace(address=r.b.emit("plus", window.address, offset)), axes)
    element = load(r, window.dtype, window.address, offset)
    return element._replace(cls=window.items) if window.items else element


def item(r: Translator, window: Window, index: Register) -> Value:
    """For an index that is known to be in range."""
    return part_at(r, window, r.b.emit("times", index, window.strides[0]), axes_of(window)[1:])


def _parts(r: Translator, dtype: DType, offset: Register) -> list[tuple[str, Register]]:
    if dtype.kind != "c":
        return [(arithmetic.code_of(dtype), offset)]
    half = dtype.itemsize // 2
    return [(f"f{half}", offset), (f"f{half}", r.b.emit("plus", offset, half))]


def load(r: Translator, dtype: DType, address: Register, offset: Register) -> Scalar:
    parts = [r.b.emit(f"load_{code}", address, at) for code, at in _parts(r, dtype, offset)]
    if dtype.kind == "b":
        parts = [r.b.emit("not_equal_i", parts[0], 0)]
    return Scalar(dtype.type, *parts)


def put(r: Translator, value: Scalar, address: Register, offset: Register) -> None:
    for (code, at), part in zip(_parts(r, value.dtype, offset), value.parts, strict=True):
        r.b.emit(f"store_{code}", address, at, part)


def store(r: Translator, window: Window, offset: Register, value: Value) -> None:
    if not is_number(value := r.use(value)):
        raise Unsupported("something other than a number is stored in an element")
    element = scalars.convert(r, value, window.dtype)
    with r.writing(window):
        put(r, element, window.address, offset)


def cell(r: Translator) -> tuple[Register, Register]:
    """The address and the offset of room for one number, among the slots."""
    first, _ = r.b.register(), r.b.register()
    return r.b.emit("slots_address"), r.b.constant(8 * first.number)


def component(r: Translator, window: Window, imaginary: bool) -> Window:
    dtype = DTYPES[window.char.lower()]
    address = r.b.emit("plus", window.address, dtype.itemsize * imaginary)
    return view(r, window._replace(char=dtype.char, address=address), axes_of(window))
