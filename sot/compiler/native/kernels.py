"""The C of a kernel: one loop nest, which is a `Rows` function of `shared.inc`.

Simple operations pass values in registers. For the others the innermost loop goes a block at a
time, and stops to call NumPy's loop. It also stops within a long chain of steps that wait for each
other, so that the CPU can overlap neighbouring elements.

It reports no error: it undoes itself, and tier 1 runs.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..._cfast.kernels.kernels import inner_loop
from ...graph.symbolic import Int
from ...ops.primitives import Loop, Take, is_numpys
from . import reductions, text
from .formulas import CARRIES, OPAQUE, c_type, formula, precondition
from .nests import Nest, Operand, Operation

PRELUDE = reductions.PRELUDE
_BLOCK, _GAP = 256, 64  # NumPy's loops change algorithm for operands that touch
_SHORTEST_BLOCK = 32  # for less, tier 1 does better by joining rows
_LARGEST_LITERAL = 64  # other sizes and strides are read, so that one function serves them all
_VECTOR = 8  # a loop of this many turns must not be unrolled before it is vectorised
_MAX_STEPS = 400
_LONG_CHAIN, _CHAIN_PIECE, _CHAIN_BLOCK = 48, 12, 16
_RAISED = f"{text.ANY_FLAW} && run->raised(run)"


class Function(NamedTuple):
    text: str  # from its parameters on
    borrowed: tuple[int, ...]  # the addresses of NumPy's loops and their data
    saved_bytes: int  # for each element that it overwrites

    def named(self, name: str) -> str:
        return f'__attribute__((visibility("protected"))) int {name}{self.text}'


def _is_simple(step: Operation) -> bool:
    if isinstance(step.op, Take) or precondition(step.op, step.dtypes[0]):
        return True
    is_checkable = step.dtypes[-1].kind in "fc" or not step.can_warn
    return is_checkable and formula(step.op, step.dtypes[0]) is not None


def _cuts(steps: Sequence[Operation], longest: int) -> set[int]:
    """The places at which to stop, so that no chain of steps is longer than this."""
    cuts: set[int] = set()
    depths: dict[int, int] = {}
    for place, step in enumerate(steps):
        depth = 1 + max(depths.get(value, 0) for value in step.values)
        if depth > longest:
            cuts.add(place)
            depths, depth = {}, 1
        depths[step.values[-1]] = depth if _is_simple(step) else 0
    return cuts


def _can_borrow(step: Operation) -> bool:
    return type(step.op) is Loop and is_numpys(step.op.ufunc)


def _product(factors: Sequence[str]) -> str:
    return " * ".join(factors) or "1"


class _Writer:
    def __init__(self, nest: Nest, types: dict[int, str]) -> None:
        self.nest, self.types, self.operands = nest, types, (*nest.loads, *nest.stores)
        self.loads = {load.value: place for place, load in enumerate(nest.loads)}
        self.borrowed = [step for step in nest.steps if not _is_simple(step)]
        self.cuts = _cuts(nest.steps, _CHAIN_PIECE) if _cuts(nest.steps, _LONG_CHAIN) else set()
        self.takes = [step for step in nest.steps if isinstance(step.op, Take)]
        self.first_table = len(self.operands) + len(nest.reductions)
        self.data_count = self.first_table + len(self.takes) + 2 * len(self.borrowed)
        checked = [x for x in nest.steps if x.can_warn or precondition(x.op, x.dtypes[0])]
        can_fail = nest.reductions or self.takes or checked
        self.saved = [i for i, x in enumerate(self.operands) if x.overwrites and can_fail]
        self.places: dict[Int, int] = {}  # equal numbers are read from one, to spare registers
        # An axis that has been merged into the next has no loop of its own.
        self.axes = [axis for axis in range(len(nest.shape)) if not self._merges(axis)]

    def _merges(self, axis: int) -> bool:
        shape = self.nest.shape
        return axis + 1 not in (len(shape), *self.nest.reduced) and all(
            x.strides[axis] == x.strides[axis + 1] * shape[axis + 1] for x in self.operands
        )

    def _number(self, value: Int, place: int) -> str:
        is_literal = isinstance(value, int) and abs(value) <= _LARGEST_LITERAL
        return str(value) if is_literal else f"numbers[{self.places.setdefault(value, place)}]"

    def _head(self) -> Iterator[str]:
        nest, ndim, start = self.nest, len(self.nest.shape), 0
        sizes = [self._number(size, axis) for axis, size in enumerate(nest.shape)]
        for axis in self.axes:
            yield f"const i64 n{axis} = {_product(sizes[start : axis + 1])};"
            start = axis + 1
        if nest.reductions and not nest.reduced[0]:
            yield f"first = 0, last = {sizes[0]};"
        yield f"first *= {_product(sizes[1 : self.axes[0] + 1])};"
        yield f"last *= {_product(sizes[1 : self.axes[0] + 1])};"
        yield f"{text.FLAWS} i64 failed = 0;"
        yield from (f"char *const p{i} = data[{i}];" for i in range(self.data_count))
        for i, operand in enumerate(self.operands):
            for axis in self.axes:
                stride = self._number(operand.strides[axis], (i + 1) * ndim + axis)
                yield f"const i64 s{i}_{axis} = {stride};"
            if i < len(nest.loads) and self._is_single(operand):
                yield self._load(i)
        numbers = itertools.count((len(self.operands) + 1) * ndim, 2)
        for *indices, out in (step.values for step in self.takes):
            for axis, place in zip(range(len(indices)), numbers, strict=False):
                yield f"const u64 length{out}_{axis} = numbers[{place}];"
                yield f"const i64 stride{out}_{axis} = numbers[{place + 1}];"
                yield f"if (!length{out}_{axis}) return 0;"
        offset, count = "0", _product(["(last - first)", *(f"n{x}" for x in self.axes[1:])])
        for i in self.saved:
            kind = self.types[self.operands[i].value]
            yield f"{kind} *const saved{i} = ({kind} *)(data[{self.data_count}] + {offset});"
            offset += f" + ({count} + 15) / 16 * 16 * sizeof({kind})"

    def _is_single(self, operand: Operand) -> bool:
        return all(stride == 0 for stride in operand.strides)

    def _address(self, i: int, axes: Sequence[int]) -> str:
        return f"p{i}" + "".join(f" + i{axis} * s{i}_{axis}" for axis in axes)

    def _place(self, i: int) -> str:
        operand = self.operands[i]
        axes = [axis for axis in self.axes if operand.strides[axis] != 0]
        return f"*({self.types[operand.value]} *)({self._address(i, axes)})"

    def _load(self, i: int) -> str:
        kind = self.types[value := self.operands[i].value]
        return f"const {kind} v{value} = {self._place(i)}{' != 0' * (kind == 'truth')};"

    def _index(self, axes: Sequence[int]) -> str:
        """Of the element, among those that these axes span."""
        index = "0"
        for axis in axes:
            index = f"({index}) * n{axis} + i{axis}"
        return index

    def _saved(self, i: int) -> str:
        skipped = _product(["first", *(f"n{axis}" for axis in self.axes[1:])])
        return f"saved{i}[{self._index(self.axes)} - {skipped}]"

    def _loop(self, axis: int, body: list[str], start: str = "", end: str = "") -> list[str]:
        whole = ("first", "last") if axis == self.axes[0] else ("0", f"n{axis}")
        head = f"for (i64 i{axis} = {start or whole[0]}; i{axis} < {end or whole[1]}; i{axis}++) {{"
        size = self.nest.shape[axis]
        hint = "INDEPENDENT" + " NOT_UNROLLED" * (isinstance(size, int) and size >= _VECTOR)
        return [*[hint] * (axis == self.axes[-1]), head, *body, "}"] if body else []

    def _loops(self, axes: Sequence[int], body: list[str]) -> list[str]:
        for axis in reversed(axes):
            body = self._loop(axis, body)
        return body

    def _take(self, step: Operation) -> Iterator[str]:
        *indices, out = step.values
        address, kind = f"p{self.first_table + self.takes.index(step)}", self.types[out]
        for axis, index in enumerate(indices):
            at, length = f"at{out}_{axis}", f"length{out}_{axis}"
            yield f"u64 {at} = v{index};"
            yield f"if (__builtin_expect({at} >= {length}, 0) && ({at} += {length}) >= {length})"
            yield f"    failed = 1, {at} = 0;"
            address += f" + (i64){at} * stride{out}_{axis}"
        yield f"const {kind} v{out} = *({kind} *)({address}){' != 0' * (kind == 'truth')};"

    def _compute(
        self, steps: Sequence[Operation], held: Sequence[int], wanted: Iterable[int]
    ) -> Iterator[str]:
        """The `held` values are in blocks, and the `wanted` ones are used after these steps."""
        last, used = f"i{self.axes[-1]}", {*wanted, *(x for step in steps for x in step.values)}
        for i, load in enumerate(self.nest.loads):
            if load.value in used and not self._is_single(load):
                yield self._load(i)
        for value in filter(used.__contains__, held):
            yield f"const {self.types[value]} v{value} = b{value}[{last} - start];"
        unchecked: dict[int, str] = {}
        for step in steps:
            op, (*inputs, out), dtypes, can_warn = step
            if isinstance(op, Take):
                yield from self._take(step)
                continue
            spelt = (formula(op, dtypes[0]) or "").format(*(f"v{x}" for x in inputs))
            yield f"const {self.types[out]} v{out} = {spelt};"
            if condition := precondition(op, dtypes[0]):
                yield f"failed |= !{condition.format(f'v{inputs[0]}')};"
            elif can_warn:
                for value in inputs[: CARRIES.get(repr(op), 0)]:
                    unchecked.pop(value, None)
                unchecked[out] = text.check(dtypes[-1], f"v{out}")
        for each in self.nest.reductions if not (self.borrowed or self.cuts) else ():
            if each.can_warn and reductions.is_float_sum(each):  # its total is checked
                unchecked.pop(each.values[0], None)
        yield from unchecked.values()

    def _store(self) -> Iterator[str]:
        for i, store in enumerate(self.nest.stores, len(self.nest.loads)):
            if i in self.saved:
                yield f"{self._saved(i)} = {self._place(i)};"
            yield f"{self._place(i)} = v{store.value};"

    def _argument(self, step: Operation, place: int) -> tuple[str, str] | None:
        """The address and the step of an input that NumPy's loop can take where it lies."""
        if (i := self.loads.get(step.values[place])) is None:
            return None
        load, last = self.operands[i], self.axes[-1]
        if load.strides[last] not in (load.itemsize, *[0] * (place not in step.op.dense_inputs)):
            return None
        return f"{self._address(i, self.axes[:-1])} + start * s{i}_{last}", f"s{i}_{last}"

    def _call(self, step: Operation, lying: Sequence[tuple[str, str] | None]) -> Iterator[str]:
        pairs = zip(step.values, step.dtypes, lying, strict=True)
        args = (x or (f"(char *)b{value}", str(dtype.itemsize)) for value, dtype, x in pairs)
        addresses, steps = map(", ".join, zip(*args, strict=True))
        loop = self.data_count - 2 * (len(self.borrowed) - self.borrowed.index(step))
        yield f"failed |= {_RAISED};"  # some loops clear the flags
        yield f"((InnerLoop)p{loop})((char *[]){{{addresses}}}, &(i64){{end - start}},"
        yield f"    (i64[]){{{steps}}}, p{loop + 1});"
        yield "failed |= run->raised(run);" * step.can_warn

    def _innermost(self, each: list[str]) -> list[str]:
        nest, axis = self.nest, self.axes[-1]
        results = [*(x.value for x in nest.stores), *(x.values[0] for x in nest.reductions)]
        if not (self.borrowed or self.cuts):
            return self._loop(
                axis, [*self._compute(nest.steps, (), results), *self._store(), *each]
            )
        lines: list[str] = []
        held: list[int] = []
        steps: list[Operation] = []
        filled: dict[int, None] = {}

        def stop(place: int, gathered: Iterable[int] = ()) -> None:
            later = {*results, *(x for step in nest.steps[place:] for x in step.values)}
            made = [step.values[-1] for step in steps if step.values[-1] in later]
            new = [x for x in dict.fromkeys((*made, *gathered)) if x not in filled]
            if steps or new:
                spills = (f"b{x}[i{axis} - start] = v{x};" for x in new)
                body = [*self._compute(steps, held, new), *spills]
                lines.extend(self._loop(axis, body, "start", "end"))
            filled.update(dict.fromkeys(new))
            held.extend(made)
            steps.clear()

        for place, step in enumerate(nest.steps):
            if _is_simple(step):
                if place in self.cuts:
                    stop(place)
                steps.append(step)
                continue
            inputs, outputs = step.values[: step.op.ufunc.nin], step.values[step.op.ufunc.nin :]
            lying = [self._argument(step, i) for i in range(len(inputs))]
            stop(place, (x for x, found in zip(inputs, lying, strict=True) if not found))
            lines += self._call(step, [*lying, *[None] * len(outputs)])
            filled.update(dict.fromkeys(outputs))
            held += outputs
        body = [*self._compute(steps, held, results), *self._store(), *each]
        lines += self._loop(axis, body, "start", "end")
        first, last = ("first", "last") if len(self.axes) == 1 else ("0", f"n{axis}")
        block, gap = (_BLOCK, _GAP) if self.borrowed else (_CHAIN_BLOCK, 0)
        return [
            f"for (i64 start = {first}; start < {last}; start += {block}) {{",
            f"const i64 end = start + {block} < {last} ? start + {block} : {last};",
            *(f"_Alignas(64) {self.types[x]} b{x}[{block + gap}];" for x in filled),
            *lines,
            "}",
        ]

    def _row(self, reduction: Operation, axes: Sequence[int]) -> str | None:
        """The address of its elements, if they lie side by side and stay as they are."""
        i = self.loads.get(reduction.values[0])
        if i is None or len(axes) > 1 or any(store.overwrites for store in self.nest.stores):
            return None
        if self.operands[i].strides[axes[0]] != self.operands[i].itemsize:
            return None
        return f"(void *)({self._address(i, self.axes[:-1])})"

    def _reduce(self) -> list[str]:
        nest, (start, stop) = self.nest, self.nest.reduced
        outer, inner = [x for x in self.axes if x < start], [x for x in self.axes if x >= stop]
        across = [axis for axis in self.axes if start <= axis < stop]
        count, folds = _product([f"n{axis}" for axis in inner or across]), []
        for i, each in enumerate(nest.reductions, len(self.operands)):
            result = f"(({self.types[each.values[0]]} *)p{i})[{self._index(outer + inner)}]"
            along = result, self._index(across), count, self._row(each, across)
            folds.append(
                reductions.in_turn(each, result) if inner else reductions.along_row(each, *along)
            )
        before, each_element, after = ([*itertools.chain(*x)] for x in zip(*folds, strict=True))
        body = self._loops((across + inner)[:-1], self._innermost(each_element))
        body = self._loops(outer, self._loops(inner, before) + body + self._loops(inner, after))
        if inner:  # of one element NumPy would see no such axes, and add in another order
            return [f"if ({count} == 1) return 0;", *body]
        has_sums = any(map(reductions.is_float_sum, nest.reductions))
        return [f"if ({count} > {reductions.LONGEST_SUM}) return 0;" * has_sums, *body]

    def lines(self) -> Iterator[str]:
        yield "(char *const *data, const i64 *numbers, i64 first, i64 last, Run *run) {"
        yield from self._head()
        if self.borrowed and len(self.axes) > 1 and not self.nest.rolled[-1]:
            rows = _product([f"n{axis}" for axis in self.axes[:-1]])
            yield f"if (n{self.axes[-1]} < {_SHORTEST_BLOCK} && {rows} > 4) return 0;"
        if self.nest.reductions:
            yield from self._reduce()
        else:
            yield from self._loops(self.axes[:-1], self._innermost([]))
        yield f"if (__builtin_expect(!failed && !({_RAISED}), 1)) return 1;"
        undo = [f"{self._place(i)} = {self._saved(i)};" for i in self.saved]
        yield from self._loops(self.axes, undo)
        yield "return 0; }"


def _types(nest: Nest) -> dict[int, str] | None:
    """The C type of each value, if each has just one."""
    types: dict[int, str] = {}
    for step in (*nest.steps, *nest.reductions):
        for value, dtype in zip(step.values, step.dtypes, strict=True):
            if (kind := c_type(dtype)) is None or types.setdefault(value, kind) != kind:
                return None
    if any(load.itemsize not in OPAQUE for load in nest.loads):
        return None
    return {load.value: OPAQUE[load.itemsize] for load in nest.loads} | types


def write(nest: Nest) -> Function | None:
    """None if the kernel is left to tier 1."""
    if not nest.shape or len(nest.steps) > _MAX_STEPS or (types := _types(nest)) is None:
        return None
    writer = _Writer(nest, types)
    if not (
        all(map(_can_borrow, writer.borrowed)) and all(map(reductions.is_simple, nest.reductions))
    ):
        return None
    cannot_be_cut = nest.reductions or any(store.overwrites for store in nest.stores)
    if any(nest.rolled) and (cannot_be_cut or writer.takes):
        return None
    is_strided = any(x.strides[-1] not in (0, x.itemsize) for x in writer.operands)
    if is_strided and len(nest.steps) == len(writer.borrowed) == 1:
        return None  # tier 1 passes the strides on, and they can change the bits
    borrowed = (x for step in writer.borrowed for x in inner_loop(step.op.ufunc, step.op.index))
    saved_bytes = sum(writer.operands[i].itemsize for i in writer.saved)
    return Function("\n".join(filter(None, writer.lines())), tuple(borrowed), saved_bytes)
