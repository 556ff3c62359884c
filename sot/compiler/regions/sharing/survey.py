"""Works out, as code that runs before a round, where each access of the coming turns will go.

The result is what `footprints.h` calls an access: an address that is linear in the turn, plus
indices that are known to be in range. The numbers are known only then, and so is any aliasing.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...._errors import Unsupported
from ..flow import PRODUCTS, SUMS, counters_of, loop_at, makers_in, tops_in
from ..language import OPERATIONS, Builder, Code, Instruction, Register
from ..services import Elements, Pass

_MAX_AXES = 8


class Axis(NamedTuple):
    """An index below `size`. Without a `first` it may be any."""

    stride: Register
    size: Register
    first: Register | None = None
    step: Register | None = None


class Reach(NamedTuple):
    """The values of a register on turn t: `origin + t * step`, and any of the axes' offsets."""

    origin: Register
    step: Register
    axes: tuple[Axis, ...] = ()


class Access(NamedTuple):
    base: Register
    reach: Reach | None
    itemsize: int
    writes: bool


class _Touch(NamedTuple):
    """In the loop's own registers. Each axis is a stride and a size."""

    address: Register
    offset: Register | None
    itemsize: int
    writes: bool
    axes: Sequence[tuple[Register, Register]] = ()


def _of_pass(work: Pass) -> Iterator[_Touch]:
    def touch(array: Elements, writes: bool) -> _Touch:
        axes = list(zip(array.strides, work.shape, strict=False))
        return _Touch(array.address, array.offset, array.dtype.itemsize, writes, axes)

    yield from (touch(source, False) for source in work.sources)
    yield touch(work.target or work.result, True)


def _touches(line: Instruction) -> Iterator[_Touch]:
    kind, _, code = line.name.partition("_")
    args = line.args
    if kind in ("load", "store"):
        yield _Touch(args[0], args[1], int(code[1]), kind == "store")
    elif kind == "dot":
        size = 8 if code == "d" else 4
        yield from (_Touch(args[i], None, size, False, [(args[i + 1], args[5])]) for i in (1, 3))
    elif kind == "search":
        yield _Touch(args[0], None, 8, False, [(args[2], args[1])])
    elif kind == "take":  # a size of 0 stands for an extent that is not worked out
        yield _Touch(args[1], None, int(code[0]), False, [(args[2], args[3])])
        yield from (_Touch(args[0], None, 0, True), _Touch(args[4], None, 0, False))
    elif line.request:
        yield from _of_pass(line.request.work)


class Survey:
    """Its code goes to the builder, and fails where a turn might."""

    def __init__(self, loop: Code, counters: Sequence[Register], b: Builder, outer: Code) -> None:
        self.b, self.counters = b, counters
        self.lines = [line for line in loop if isinstance(line, Instruction)]
        self.makers = makers_in(loop)
        self.moves: dict[Register, list[Register]] = collections.defaultdict(list)
        for line in self.lines:
            if line.out and line.name.startswith("move"):
                self.moves[line.out].append(line.args[0])
        self.assigned = {register for line in self.lines for register in line.writes}
        self.lengths = dict(self._inner_counters(loop))
        self.own = self._own_memory(outer)
        self.reach = functools.cache(self._reach)
        self._under_way: set[Register] = set()

    def _inner_counters(self, loop: Code) -> Iterator[tuple[Register, Register]]:
        """Each starts at 0, and in its loop's body is below the length."""
        for top in tops_in(loop)[1:]:
            if (test := loop[top + 2]).name == "jump_unless_less":
                inner, (counter, length) = loop_at(loop, top) or [], test.args
                within = sum(each.out is counter for each in inner)
                others = sum(x.value != 0 for x in self.moves.get(counter, ()))
                if within and within == others and counter in counters_of(inner):
                    yield counter, length

    def _own_memory(self, outer: Code) -> set[Register]:
        """The addresses in the slots and in the turn's own blocks, which each thread has apart."""
        blocks = {line.out for line in self.lines if line.name == "allocate"}
        own = {line.out for line in (*outer, *self.lines) if line.name == "slots_address"}
        for line in self.lines:
            if line.name == "block_address" and line.args[0] not in blocks:
                raise Unsupported("it looks up an older block")
            own.update([line.out] * (line.name == "block_address"))
        parents = {x.out: x.args[:1] for x in self.lines if x.name == "plus"} | self.moves
        found = {*own, *parents}
        while lost := {x for x in found - own if x and not found.issuperset(parents[x])}:
            found -= lost
        return {register for register in found if register}

    def holds_own_memory(self, family: frozenset[Register]) -> bool:
        sources = (source for member in family for source in self.moves.get(member, ()))
        return not self.own.isdisjoint(sources)

    def _fixed(self, register: Register) -> Register | None:
        """Its value, if that is the same throughout."""
        reach = self.reach(register)
        return reach.origin if reach and reach.step.value == 0 and not reach.axes else None

    def _any_below(self, size: Register) -> Reach:
        return Reach(self.b.zero, self.b.zero, (Axis(self.b.one, size),))

    def _most(self, size: Register) -> Register | None:
        """A bound on a size or on a number of turns."""
        if fixed := self._fixed(size):
            return fixed
        if len(sources := self.moves.get(size, [])) == 1 and size not in self.counters:
            return self._most(sources[0])
        line = self.makers.get(size)
        return (
            self._fixed(line.args[1]) if line is not None and line.name == "slice_bound" else None
        )

    def _scaled(self, reach: Reach, factor: Register) -> Reach:
        def times(x: Register) -> Register:
            return x if x.value == 0 else self.b.emit("checked_multiply", x, factor, 1)

        axes = (axis._replace(stride=times(axis.stride)) for axis in reach.axes)
        return Reach(times(reach.origin), times(reach.step), tuple(axes))

    def _sum(self, a: Reach | None, b: Reach | None) -> Reach | None:
        if a is None or b is None or len(a.axes + b.axes) > _MAX_AXES:
            return None
        origin, step = (
            self.b.emit("checked_add", *pair, 1) for pair in zip(a[:2], b[:2], strict=True)
        )
        return Reach(origin, step, a.axes + b.axes)

    def _index(self, index: Reach | None, size: Register) -> Reach:
        if index is None or index.axes:
            return self._any_below(size)
        return Reach(self.b.zero, self.b.zero, (Axis(self.b.one, size, index.origin, index.step),))

    def _reach(self, register: Register) -> Reach | None:
        if register not in self.assigned or register in self.counters:
            return Reach(register, self.b.constant(register in self.counters))
        if register in self._under_way:
            return None
        self._under_way.add(register)
        if register in self.lengths:
            most = self._most(self.lengths[register])
            return self._any_below(most) if most else None
        if len(self.moves.get(register, ())) == 1:
            return self.reach(self.moves[register][0])
        line = self.makers.get(register)
        is_pure = line and OPERATIONS[line.name].kind == "pure" and register not in self.own
        return self._result(line) if line and is_pure else None

    def _result(self, line: Instruction) -> Reach | None:
        if any(x.kind != "i" for x in (*line.args, *line.writes)):
            return None
        fixed = [self._fixed(x) for x in line.args]
        if line.name == "index" and fixed[1]:
            return self._index(self.reach(line.args[0]), fixed[1])
        if None not in fixed:
            return Reach(self.b.emit(line.name, *filter(None, fixed)), self.b.zero)
        a, b = (self.reach(x) for x in (*line.args, self.b.zero)[:2])
        if line.name in SUMS:
            sign = self.b.constant(1 if SUMS[line.name] == "plus" else -1)
            return self._sum(a, b and self._scaled(b, sign))
        if line.name in PRODUCTS and a and b and (factor := fixed[0] or fixed[1]):
            return self._scaled(b if fixed[0] else a, factor)
        return None

    def _base(self, address: Register) -> Register:
        """An address from before the loop, in the same array."""
        while address in self.assigned:
            line, sources = self.makers.get(address), self.moves.get(address, [])
            if not (line and line.name == "plus") and len(sources) != 1:
                raise Unsupported("it is not known which array this is")
            address = line.args[0] if line else sources[0]
        return address

    def _access(self, touch: _Touch) -> Access:
        reach = self.reach(touch.address) if touch.itemsize else None
        reach = self._sum(reach, self.reach(touch.offset or self.b.zero))
        for stride, size in touch.axes:
            if stride.value != 0:
                step, most = self._fixed(stride), self._most(size)
                along = self._scaled(self._any_below(most), step) if step and most else None
                reach = self._sum(reach, along)
        if touch.writes and (reach is None or not _moves(reach)):
            raise Unsupported("the turns may write to the same place")
        return Access(self._base(touch.address), reach, touch.itemsize, touch.writes)

    def accesses(self) -> list[Access]:
        """There are none to mind if the turns only write memory of their own."""
        touches = [x for line in self.lines for x in _touches(line) if x.address not in self.own]
        if not any(touch.writes for touch in touches):
            return []
        return list(dict.fromkeys(map(self._access, touches)))


def _moves(reach: Reach) -> bool:
    return any(x and x.value != 0 for x in (reach.step, *(axis.step for axis in reach.axes)))
