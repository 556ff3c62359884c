"""A graph of small arrays of fixed sizes, as arithmetic on their elements in registers.

A plan spends longer on setting up such work than on doing it. What registers cannot do with the
same bits is done by NumPy's own inner loop, on copies in scratch memory.
"""

from __future__ import annotations

import array as arrays
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ..._cfast.kernels import shortcuts
from ..._cfast.kernels.kernels import inner_loop
from ..._errors import Unsupported
from ...graph.arrays import Array, Buffer, DType
from ...graph.graph import Graph, Node
from ...graph.symbolic import Int, SymInt, hint
from ...guards.recorder import Guards
from ...guards.sources import CONSTANT, Source
from ...ops import loops
from ...ops.primitives import COPY, Call, Cast, Loop, Reduce, Where, is_numpys
from ..regions.language import Register
from ..scalars import arithmetic, functions
from ..scalars.values import Scalar, constant
from . import boxes
from .rows import Rows

MAX_SIZE, _MAX_WORK = 36, 500  # elements of one array, and of all
_AREA = 1024  # bytes of scratch memory for each operand of a loop
_PAIRWISE_FROM = 8
_SYMBOLS: dict[Any, str] = {
    **{np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/"},
    **{np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="},
    **{np.equal: "==", np.not_equal: "!="},
}
_EXACT = (np.negative, np.absolute, np.sqrt)
_EXTREMES: dict[Any, str] = {shortcuts.argmax: ">", shortcuts.argmin: "<"}
_PRODUCTS = (np.matmul, np.dot, np.ndarray.dot)


def _is_fixed(values: Sequence[Int]) -> bool:
    return all(type(value) is int for value in values)


def _is_small(array: Array) -> bool:
    """A temporary has a register for each element, so its whole layout must be known."""
    buffer = array.buffer
    if array.dtype.type not in boxes.UNBOXED or array.dtype != buffer.dtype:
        return False
    if not (_is_fixed(array.shape) and 0 < array.size <= MAX_SIZE):  # type: ignore[operator]
        return False
    layout = (array.offset, *array.strides, *buffer.shape)
    return buffer.origin is not None or (_is_fixed(layout) and math.prod(buffer.shape) <= MAX_SIZE)  # type: ignore[operator]


def _widens_halves(node: Node) -> bool:
    """Registers hold no float16, but it can be read from memory on its way to a wider float."""
    is_cast = (
        isinstance(node.op, Cast) and node.op.source.char == "e" and node.op.target.kind == "f"
    )
    return is_cast and _is_real(node.inputs[0].buffer) and node.inputs[0].buffer.dtype.char == "e"


def _is_real(buffer: Buffer) -> bool:
    return isinstance(buffer.origin, Source) and type(buffer.origin.value) is np.ndarray


def _offsets(array: Array, shape: Sequence[Any]) -> list[Int]:
    """Of its elements in C order, as an operand of that shape."""
    offsets = [array.offset]
    for dim, stride in zip(shape, array.broadcast_strides(len(shape)), strict=True):
        offsets = [offset + index * stride for offset in offsets for index in range(dim)]
    return offsets


def _model(dtype: DType, shape: Any, strides: Any) -> Any:
    """An array that has only a layout, and whose memory is never touched."""
    return np.lib.stride_tricks.as_strided(np.empty(1, dtype), shape, strides)


@functools.lru_cache(maxsize=256)
def _dot_is_matmul(char: str, layouts: Any, gap: int | None) -> bool:
    """Whether both functions call BLAS alike for such operands, which would show in any sample."""
    reach = max(sum(abs(s) * n for n, s in zip(*layout, strict=True)) for layout in layouts)
    if reach > 1 << 20:
        return False
    numbers = np.sin(np.arange(8 * reach + 64) ** 2.0).astype(char)
    for start in range(2 * reach, 2 * reach + 16):
        starts = start, start + 3 * reach if gap is None else start + gap // numbers.itemsize
        a, b = (
            np.lib.stride_tricks.as_strided(numbers[at:], *layout)
            for at, layout in zip(starts, layouts, strict=True)
        )
        if np.dot(a, b).tobytes() != np.matmul(a, b).tobytes():
            return False
    return True


@functools.lru_cache(maxsize=256)
def _dot_adds_to_zero(layouts: Any) -> bool:
    """Whether no product is ever a negative zero, which depends on the route to BLAS."""
    reach = max(sum(abs(s) * n for n, s in zip(*layout, strict=True)) for layout in layouts)
    if reach > 1 << 20:
        return False

    def filled(value: float, layout: Any) -> Any:
        return np.lib.stride_tricks.as_strided(np.full(2 * reach + 2, value)[reach:], *layout)

    pairs = ((-1.0, 0.0), (0.0, -1.0), (-0.0, 1.0), (1.0, -0.0))
    return not any(np.signbit(np.dot(*map(filled, pair, layouts))).any() for pair in pairs)


class Unrolled:
    """Making one writes the arithmetic, or raises Unsupported. `run` writes its effects."""

    def __init__(self, graph: Graph, guards: Guards, wanted: Sequence[Array], rows: Rows) -> None:
        self.guards, self.rows, self.code, self.wanted = guards, rows, rows.code, wanted
        self._elements: dict[Buffer, dict[Int, Scalar]] = {}  # as far as they have been written
        self._stores: list[tuple[Register, Register, Scalar]] = []
        used = [x for node in graph.nodes for x in node.outputs]
        used += [x for node in graph.nodes if not _widens_halves(node) for x in node.inputs]
        if not all(map(_is_small, used)) or sum(x.size for x in used) > 3 * _MAX_WORK:  # type: ignore[operator]
            raise Unsupported("an array is not small")
        if any(node.note and node.note.policy is not None for node in graph.nodes):
            raise Unsupported("the graph has a policy of its own for errors")
        for array in wanted:
            is_view = _is_real(array.buffer) and not guards.equal(array.size, 0)
            if array.is_readonly or not (
                is_view or (_is_small(array) and _is_fixed(array.strides))
            ):
                raise Unsupported("an array has no fixed layout")
        for node in graph.nodes:
            self._node(node)
        self._scalars = {x: self._read(x, ())[0] for x in wanted if x.is_scalar}
        self.bases = {
            x: (rows.object(x.buffer.origin), self._address(x))
            for x in wanted
            if _is_real(x.buffer) and not x.is_scalar
        }
        self._layouts = {
            x: [*map(self._offset, (*x.shape, *x.strides))]
            for x in self.bases
            if x.is_view and not _is_fixed((*x.shape, *x.strides))
        }

    # Elements

    def _offset(self, offset: Int) -> Register:
        return self.rows.integer(self.guards.integer(offset))

    def _address(self, array: Array) -> Register:
        return self.code.emit(
            "plus", self.rows.data(array.buffer.origin), self._offset(array.offset)
        )

    def _read(self, array: Array, shape: Sequence[Any]) -> list[Scalar]:
        return [self._element(array.buffer, offset) for offset in _offsets(array, shape)]

    def _element(self, buffer: Buffer, offset: Int) -> Scalar:
        origin, cls = buffer.origin, buffer.dtype.type
        if (known := self._elements.get(buffer, {}).get(offset)) is not None:
            return known
        if origin is None:
            return constant(self.code, cls(0))
        if isinstance(origin, SymInt):
            return Scalar(cls, self._offset(origin))
        if not _is_real(buffer):
            return self.rows.scalar(origin)._replace(cls=cls)
        if origin.op == CONSTANT and type(offset) is int:
            return constant(self.code, origin.value.ravel("K")[offset // buffer.dtype.itemsize])
        self._require_unwritten(buffer, offset)
        return boxes.load(self.rows.program, self.rows.data(origin), self._offset(offset), cls)

    def _half(self, buffer: Buffer, offset: Int, dtype: DType) -> Scalar:
        self._require_unwritten(buffer, offset)
        bits = self.code.emit("load_u2", self.rows.data(buffer.origin), self._offset(offset))
        widened = Scalar(np.float32, self.code.emit("from_half", bits))
        return arithmetic.convert(self.code, widened, dtype)

    def _require_unwritten(self, buffer: Buffer, offset: Int | None) -> None:
        """Writes wait until the end, so a read must not be of memory that one may have changed."""
        for other, elements in self._elements.items():
            if other is buffer:
                is_clear = offset is not None and _is_fixed([offset - x for x in elements])
            else:
                is_clear = not _is_real(other) or not self.guards.may_overlap(
                    other.origin, buffer.origin
                )
            if not is_clear:
                raise Unsupported("an array is read after it may have been written")

    def _write(self, array: Array, numbers: Sequence[Scalar]) -> None:
        buffer = array.buffer
        for offset, number in zip(_offsets(array, array.shape), numbers, strict=True):
            number = number._replace(cls=buffer.dtype.type)
            if buffer.origin is not None:
                if self._elements:
                    self._require_unwritten(buffer, offset)
                self._stores.append((self.rows.data(buffer.origin), self._offset(offset), number))
            self._elements.setdefault(buffer, {})[offset] = number

    # Nodes

    def _node(self, node: Node) -> None:
        op, (output, *others) = node.op, node.outputs
        if isinstance(op, Reduce):
            self._reduce(op, node)
        elif isinstance(op, Call) and not (others or node.shows):
            self._call(op, node)
        elif _widens_halves(node):
            halves = _offsets(node.inputs[0], output.shape)
            self._write(
                output, [self._half(node.inputs[0].buffer, x, output.dtype) for x in halves]
            )
        elif op is COPY or isinstance(op, Cast | Where | Loop):
            inputs = [self._read(array, output.shape) for array in node.inputs]
            for array, numbers in zip(node.outputs, self._elementwise(node, inputs), strict=True):
                self._write(array, numbers)
        else:
            raise Unsupported("an operation needs a plan")

    def _elementwise(self, node: Node, inputs: list[list[Scalar]]) -> list[list[Scalar]]:
        op, code = node.op, self.code
        if op is COPY:
            return inputs
        if isinstance(op, Cast):
            return [[arithmetic.convert(code, x, op.target, wraps=True) for x in inputs[0]]]
        if isinstance(op, Where):
            return [[self._select(*each) for each in zip(*inputs, strict=True)]]
        if (first := self._inline(op, [x[0] for x in inputs], len(inputs[0]) == 1)) is not None:
            rest = (self._inline(op, each, False) for each in list(zip(*inputs, strict=True))[1:])
            return [[first, *rest]]  # type: ignore[list-item]
        repeats = [x.size == 1 and i not in op.dense_inputs for i, x in enumerate(node.inputs)]
        return self._borrow(op, inputs, repeats, [x.dtype for x in node.outputs], node)

    def _select(self, test: Scalar, yes: Scalar, no: Scalar) -> Scalar:
        pairs = zip(yes.parts, no.parts, strict=True)
        return Scalar(
            yes.cls, *(self.code.emit(f"select_{a.kind}", test.real, a, b) for a, b in pairs)
        )

    def _inline(self, op: Loop, numbers: Sequence[Scalar], is_alone: bool) -> Scalar | None:
        ufunc, is_real = op.ufunc, all(x.dtype.kind == "f" for x in numbers)
        if is_real and ufunc is np.square:
            ufunc, numbers = np.multiply, [*numbers, *numbers]
        if is_real and ufunc in _SYMBOLS:
            return functions.binary(self.code, _SYMBOLS[ufunc], *numbers)  # type: ignore[return-value]
        if is_real and (ufunc in _EXACT or (is_alone and is_numpys(ufunc) and not op.dense_inputs)):
            return functions.apply_loop(self.code, ufunc, op.index, numbers)  # type: ignore[no-any-return]
        return None

    def _scratch(self, area: int, numbers: Sequence[Scalar] = ()) -> Register:
        return self._fill(self.code.emit("plus", self.code.emit("scratch"), area * _AREA), numbers)

    def _fill(self, address: Register, numbers: Sequence[Scalar]) -> Register:
        for index, number in enumerate(numbers):
            offset = self.code.constant(index * number.dtype.itemsize)
            boxes.store(self.rows.program, address, offset, number)
        return address

    def _fetch(self, address: Register, dtype: DType, count: int) -> list[Scalar]:
        offsets = (self.code.constant(index * dtype.itemsize) for index in range(count))
        return [boxes.load(self.rows.program, address, offset, dtype.type) for offset in offsets]

    def _run_loop(
        self, op: Loop, addresses: Sequence[Register], sizes: Any, steps: Any, node: Node
    ) -> None:
        if not is_numpys(op.ufunc) or len(addresses) > 4:
            raise Unsupported("a loop needs a plan")
        self.code.check_floats()
        can_warn = node.note is not None or isinstance(node.op, Call)
        header = [*inner_loop(op.ufunc, op.index), can_warn, *sizes, *[0] * (4 - len(sizes))]
        where = self.rows.program.memory(arrays.array("q", [*header, *steps]))
        self.code.emit("store_by_loop", where, *addresses, *[0] * (4 - len(addresses)))

    def _borrow(
        self, op: Loop, inputs: Any, repeats: Sequence[bool], dtypes: Sequence[DType], node: Node
    ) -> list[list[Scalar]]:
        count = len(inputs[0])
        given = [x[:1] if is_one else x for x, is_one in zip(inputs, repeats, strict=True)]
        addresses = [self._scratch(*pair) for pair in enumerate([*given, *[()] * len(dtypes)])]
        steps = [x[0].dtype.itemsize * (not y) for x, y in zip(inputs, repeats, strict=True)]
        self._run_loop(op, addresses, [count], [*steps, *(x.itemsize for x in dtypes)], node)
        results = zip(addresses[len(inputs) :], dtypes, strict=True)
        return [self._fetch(address, dtype, count) for address, dtype in results]

    def _reduce(self, op: Reduce, node: Node) -> None:
        """In NumPy's order: by the inner loop along the last axes, and else a row at a time."""
        (source,), (result,), loop = node.inputs, node.outputs, op.loop
        view = source.view(
            [source.shape[i] for i in op.order], [source.strides[i] for i in op.order]
        )
        numbers, dtype = self._read(view, view.shape), result.dtype
        reduced = [place for place, axis in enumerate(op.order) if axis in op.axes]
        shape = [hint(size) for size in view.shape]  # all are fixed
        length = math.prod(shape[place] for place in reduced)
        inner = math.prod(shape[max(reduced, default=view.ndim) + 1 :])
        identity, totals = loop.ufunc.identity, []
        start = (
            [] if identity is None else [constant(self.code, np.array(identity).astype(dtype)[()])]
        )
        for block in range(0, len(numbers), length * inner):
            items = numbers[block : block + length * inner]
            if inner == 1:
                totals.append(self._fold(loop, [*start, *items], node))
                continue
            total, *rows = [start * inner] * bool(start) + [
                items[i : i + inner] for i in range(0, len(items), inner)
            ]
            for row in rows:
                pairs = zip(total, row, strict=True)
                inlined: list[Any] = [self._inline(loop, pair, False) for pair in pairs]
                total = (
                    self._borrow(loop, [total, row], [False] * 2, [dtype], node)[0]
                    if None in inlined
                    else inlined
                )
            totals += total
        offsets = (index * dtype.itemsize for index in range(len(totals)))
        self._elements[result.buffer] = dict(zip(offsets, totals, strict=True))

    def _fold(self, loop: Loop, numbers: Sequence[Scalar], node: Node) -> Scalar:
        first, *rest = numbers
        if loop.ufunc is np.add and first.dtype.kind == "f" and len(rest) < _PAIRWISE_FROM:
            add: Any = functools.partial(functions.binary, self.code, "+")
            return add(first, functools.reduce(add, rest))  # type: ignore[no-any-return]
        if not rest:
            return first
        total, items = self._scratch(0, [first]), self._scratch(1, rest)
        self._run_loop(loop, [total, items, total], [len(rest)], [0, first.dtype.itemsize, 0], node)
        return self._fetch(total, first.dtype, 1)[0]

    def _call(self, op: Call, node: Node) -> None:
        (result,), args = node.outputs, op.args
        if not op.keywords and any(op.function is each for each in _PRODUCTS):
            self._product(op, node)
            return
        if op.function in _EXTREMES:
            self._find_extreme(_EXTREMES[op.function], result, args[0], cast(Any, args[1]))
            return
        if op.function is shortcuts.cumsum and len(args) == 1 and not op.keywords:
            self._add_up(result, args[0])
            return
        given: list[Any] = [
            self._read(x, ())[0] if isinstance(x, Array) and x.is_scalar else None for x in args
        ]
        given = [
            self.rows.number(x) if isinstance(x, Source) else number
            for x, number in zip(args, given, strict=True)
        ]
        is_scalar = result.is_scalar and not op.keywords and None not in given
        found = functions.apply(self.code, op.function, *given) if is_scalar else None
        if not isinstance(found, Scalar) or found.cls is not result.dtype.type:
            raise Unsupported("a call needs a plan")
        self._write(result, [found])

    def _find_extreme(self, symbol: str, result: Array, source: Array, axis: int | None) -> None:
        if source.dtype.kind not in "fi" or (axis is not None and source.ndim > 1):
            raise Unsupported("a search needs a plan")
        numbers = self._read(source, source.shape)
        best, place = numbers[0], constant(self.code, np.int64(0))
        for index, number in enumerate(numbers):
            if source.dtype.kind == "f":  # the first NaN would win
                self.code.emit("require", self._binary("==", number, number).real)
            if index:
                wins = self._binary(symbol, number, best)
                best = self._select(wins, number, best)
                place = self._select(wins, constant(self.code, np.int64(index)), place)
        self._write(result, [place])

    def _add_up(self, result: Array, source: Array) -> None:
        if source.dtype != result.dtype or source.dtype.kind != "f":
            raise Unsupported("a running sum needs a plan")
        add = functools.partial(self._binary, "+")
        self._write(result, [*itertools.accumulate(self._read(source, source.shape), add)])

    def _binary(self, symbol: str, a: Scalar, b: Scalar) -> Scalar:
        return functions.settled(self.code, functions.binary(self.code, symbol, a, b))  # type: ignore[arg-type]

    def _outer(self, result: Array, a: Array, b: Array) -> None:
        """A `dot` over one term. An infinity or an underflow is left to BLAS, whose ways differ."""
        zero, products = constant(self.code, result.dtype.type(0)), []
        for x, y in itertools.product(self._read(a, a.shape), self._read(b, b.shape)):
            product, vanishes = self._binary("*", x, y), self._binary("==", x, zero)
            vanishes = self._select(vanishes, vanishes, self._binary("==", y, zero))
            self.code.emit("require_equal", vanishes.real, self._binary("==", product, zero).real)
            products.append(self._binary("+", zero, product))
            self.code.emit("require", self.code.emit("is_finite_d", products[-1].real))
        self._write(result, products)

    def _product(self, op: Call, node: Node) -> None:
        (result,), operands = node.outputs, op.args
        if len(operands) != 2 or not all(
            isinstance(x, Array) and 0 < x.ndim <= 2 for x in operands
        ):
            raise Unsupported("a product is of stacks")
        a, b = operands
        char, length = result.dtype.char, a.shape[-1]
        if not (a.dtype.char == b.dtype.char == char and _is_fixed((*a.strides, *b.strides))):
            raise Unsupported("a product has mixed dtypes")
        if op.function is not np.matmul and char in "fdD":
            gap = b.offset - a.offset if a.buffer is b.buffer else None
            layouts = (a.shape, a.strides), (b.shape, b.strides)
            if length == 1 and char == "d" and _dot_adds_to_zero(layouts):
                self._outer(result, a, b)
                return
            if length == 1 or isinstance(gap, SymInt) or not _dot_is_matmul(char, layouts, gap):
                raise Unsupported("dot has a way of its own")
        if (loop := loops.find_loop(self.guards, np.matmul, char * 3)) is None:
            raise Unsupported("matmul has no such loop")
        areas = {buffer: area for area, buffer in enumerate({x.buffer: None for x in operands})}
        bases = {buffer: self._in_memory(buffer, area) for buffer, area in areas.items()}
        addresses = [
            self.code.emit("plus", bases[x.buffer], self._offset(x.offset)) for x in operands
        ]
        rows, columns = a.shape[:-1] or (1,), b.shape[1:] or (1,)
        own = iter(result.strides)
        strides = [
            *(*[0] * (2 - a.ndim), *a.strides, *b.strides, *[0] * (2 - b.ndim)),
            *(next(own) if x.ndim == 2 else 0 for x in operands),
        ]
        sizes = [*rows, length, length, *columns, *rows, *columns]
        steps = [0, 0, 0, *(x * (size != 1) for x, size in zip(strides, sizes, strict=True))]
        self._run_loop(
            loop, [*addresses, out := self._scratch(2)], [1, *rows, length, *columns], steps, node
        )
        numbers = self._fetch(out, result.dtype, result.size)  # type: ignore[arg-type]
        self._elements[result.buffer] = dict(
            zip(itertools.count(0, result.dtype.itemsize), numbers, strict=False)
        )

    def _in_memory(self, buffer: Buffer, area: int) -> Register:
        if buffer.origin is not None:
            self._require_unwritten(buffer, None)
            return self.rows.data(buffer.origin)
        return self._scratch(area, self._contents(buffer))

    def _contents(self, buffer: Buffer) -> list[Scalar]:
        return [self._element(buffer, x) for x in range(0, buffer.nbytes, buffer.dtype.itemsize)]  # type: ignore[arg-type]

    # Effects

    def run(self, rows: Rows) -> dict[Array, Register]:
        made = {array: rows.box(number) for array, number in self._scalars.items()}
        owners: dict[Buffer, Register] = {}
        for array in self.wanted:
            buffer = array.buffer
            if array in self.bases:
                made[array] = (
                    self._new(array, *self.bases[array]) if array.is_view else self.bases[array][0]
                )
            elif not array.is_scalar:
                if buffer not in owners:
                    owners[buffer] = self._new(Array(buffer), self.code.zero, self.code.zero)
                    self._fill(self.code.emit("array_data", owners[buffer]), self._contents(buffer))
                made[array] = owner = owners[buffer]
                if array.is_view:
                    data = self.code.emit("plus", self.code.emit("array_data", owner), array.offset)  # type: ignore[arg-type]
                    made[array] = self._new(array, owner, data)
        for store in self._stores:
            boxes.store(rows.program, *store)
        return made

    def _new(self, array: Array, base: Register, data: Register) -> Register:
        if layout := self._layouts.get(array):
            numbers = self._scratch(0, [Scalar(np.int64, number) for number in layout])
            dtype = self.rows.address(array.dtype)
            return self.rows.make("new_view", dtype, base, data, array.ndim, numbers)
        model = self.rows.address(_model(array.dtype, array.shape, array.strides))
        return self.rows.make("new_array", model, base, data)
