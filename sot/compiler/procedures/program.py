"""The baseline of a procedure: straight pieces of code between points, appended as they come."""

from __future__ import annotations

import array
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..._cfast.machine.procedure import TURNS_UNTIL_HOT, Driver, Service, Stub, StubKind
from ..regions.language import (
    OPERATIONS,
    Builder,
    Instruction,
    Label,
    Register,
    pack_program,
    pack_steps,
)

RESULT = 0  # the cell for what a run ends with
_NO_FORM = 2**32 - 1


class Point(Label):
    """A place that code can jump to, with the registers that hold its values.

    It has `code` or else a `stub`, until another point takes its place.
    """

    __slots__ = ("code", "live", "past_turn", "replacement", "step", "stub", "top")

    def __init__(self, live: Sequence[Register]) -> None:
        self.live = live
        self.code: list[Instruction] = []
        self.stub: Stub | None = None
        self.replacement: Point | None = None
        self.step = -1
        self.top: Any = None  # a Top, if it begins with a turn
        self.past_turn: Any = None  # and then the point that follows the turn

    @property
    def current(self) -> Point:
        return self.replacement.current if self.replacement else self


class Top(Stub):
    """Where the turns of a loop poll, or the calls of a function. Outer ones have lower ranks."""

    def __init__(self, rank: tuple[int, ...], is_call: bool) -> None:
        self.rank, self.is_call, self.next_look = rank, is_call, TURNS_UNTIL_HOT


class Program(Driver):
    """Code is written with `builder`, given to a point, and runs once it is installed."""

    def __init__(self, roots: int, iterator: int, owns_roots: bool) -> None:
        super().__init__(roots, iterator, owns_roots)
        self.builder = Builder(self._no_failure)
        self.cells = 1 + roots
        self.size = 0  # in steps
        self.kept: dict[int, object] = {}  # what the code has the address of
        self.start: Point
        self.units: list[Any] = []
        self.lessons: set[Any] = set()  # see `optimiser.Exit`
        self._patches: list[tuple[int, Instruction]] = []
        self._cells: dict[Hashable, int] = {}
        self._written: list[Point] = []
        self._replaced: list[Point] = []
        self._packed = 0  # registers

    @staticmethod
    def _no_failure() -> Label:
        raise AssertionError("code is written with no label for its failures")

    def cell(self, key: Hashable, count: int = 1) -> int:
        """The first of the cells that go by this key."""
        if key not in self._cells:
            self._cells[key], self.cells = self.cells, self.cells + count
        return self._cells[key]

    def address(self, kept: object) -> Register:
        self.kept[id(kept)] = kept
        return self.builder.address(id(kept))

    def new_hint(self) -> Register:
        """Memory in which one instruction remembers where a dict had its key."""
        return self.memory(array.array("I", [_NO_FORM, 0, 0, 0]))

    def memory(self, numbers: array.array[int]) -> Register:
        self.kept[id(numbers)] = numbers
        return self.builder.address(numbers.buffer_info()[0])

    def begin(self, failure: Callable[[], Label]) -> Builder:
        """Start on a piece, which knows nothing of the others."""
        builder = self.builder
        builder.code, builder.known, builder.unchecked, builder.failure = [], {}, {}, failure
        return builder

    def end(self, point: Point) -> Point:
        """Give the piece to a point. What it moves is used further on, so all of that stays."""
        ending = [x for x in self.builder.code if isinstance(x, Instruction)]
        point.code = without_unused(ending)
        self._written.append(point)
        return point

    def add_stub(self, point: Point, stub: Stub, kind: StubKind) -> Point:
        stub.kind, point.stub = kind, stub
        number = self.builder.constant(len(self.stubs))
        self.stubs.append(stub)
        point.code = [Instruction("leave", None, (number,))]
        self._written.append(point)
        return point

    def add_service(self, service: Service) -> Register:
        self.services.append(service)
        return self.builder.constant(len(self.services) - 1)

    def replace(self, old: Point, new: Point) -> None:
        old.replacement = new
        self._replaced.append(old)

    def give_unit(self, point: Point, unit: Any) -> None:
        """From now on the baseline goes to the unit in place of taking this point's turn."""
        point.top.unit, point.top.next_look = unit, 2**62
        self.stubs.append(entrance := Stub())
        entrance.kind, entrance.start, entrance.top = StubKind.ENTER, point.step, point.top
        number = self.builder.constant(len(self.stubs) - 1)
        self._patches.append((point.step, Instruction("leave", None, (number,))))

    def install(self) -> None:
        for point in self._written:
            point.step, self.size = self.size, self.size + len(point.code)
        jumps = [(x.step, Instruction("jump", None, (), x.current)) for x in self._replaced]
        registers = self.builder.registers[self._packed :]
        self.add(
            pack_program(_pack([x for point in self._written for x in point.code]), registers),
            [(step, _pack([line])) for step, line in (*jumps, *self._patches)],
        )
        for point in self._replaced:
            if point.stub:
                point.stub.target = point.current.step
        self._packed += len(registers)
        self._written, self._replaced, self._patches = [], [], []

    def abandon(self) -> None:
        """Forget the changes to what is installed. Points that were added stay, unreached."""
        for point in self._replaced:
            point.replacement = None
        self._replaced = []


def without_unused(code: list[Instruction]) -> list[Instruction]:
    needed: set[Register] = set()
    kept = []
    for line in reversed(code):
        name, out, args, label, request = line
        if label or out in needed or OPERATIONS[name].kind == "effect":
            needed.update(line.reads if request else args)
            if name == "jump":
                needed.update(getattr(label, "live", ()))
            kept.append(line)
    return kept[::-1]


def _pack(code: Sequence[Instruction]) -> bytes:
    return pack_steps(code, lambda label: label.current.step)
