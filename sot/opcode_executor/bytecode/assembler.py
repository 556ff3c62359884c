"""Builds resume code: a copy of a function that starts in the middle and stops where told.

It keeps the original's slots, lines and handlers, so that tracebacks, warnings, `locals()` and
`super()` are Python's own. `Restore` and `Suspend` move the slots in and out.
"""

from __future__ import annotations

import itertools
import opcode
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

from ..._cfast.frames import revival
from ..._cfast.frames.dispatch import Release, Restore, Suspend
from .decoder import Unit, count_caches
from .flags import TAKES_MORE
from .flow import Flow
from .tables import encode_handlers, encode_locations

_RESTORE, _RELEASE, _REFILL = Restore(), Release(), revival.Refill()
_JUMP_IF_FALSE = next(
    x for x in ("POP_JUMP_FORWARD_IF_FALSE", "POP_JUMP_IF_FALSE") if x in opcode.opmap
)


class _Line:
    """One instruction to be. A jump's argument is worked out from `target`."""

    __slots__ = ("arg", "caches", "handler", "location", "name", "target")

    def __init__(self, name: str, arg: int, caches: int, location: Any, handler: Any) -> None:
        self.name, self.arg, self.caches = name, arg, caches
        self.location, self.handler = location, handler
        self.target: int | None = None

    @property
    def size(self) -> int:
        return 1 + max(self.arg.bit_length() - 1, 0) // 8 + self.caches

    def encode(self) -> bytes:
        *high, low = self.arg.to_bytes(self.size - self.caches)
        prefixes = (byte for part in high for byte in (opcode.EXTENDED_ARG, part))
        return bytes((*prefixes, opcode.opmap[self.name], low)) + bytes(2 * self.caches)


class _Assembly:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.code = flow, flow.code
        self.constants = list(self.code.constants)
        self.lines: list[_Line] = []
        self.labels: dict[int, int] = {}  # from original positions to indices in `lines`

    def add(self, name: str, arg: int, like: Unit, handler: Any = None) -> None:
        location = self.code.locations[like.natives[-1].position]
        self.lines.append(_Line(name, arg, count_caches(name), location, handler))

    def load(self, constant: object, like: Unit) -> None:
        self.constants.append(constant)
        self.add("LOAD_CONST", len(self.constants) - 1, like)

    def copy(self, unit: Unit) -> None:
        handler = self.code.handler(unit.position)
        for name, arg, caches, position in unit.natives:
            self.lines.append(_Line(name, arg, caches, self.code.locations[position], handler))
        if unit.target is not None:
            self.lines[-1].target, self.lines[-1].arg = unit.target, 0

    def add_prologue(self, start: Unit, depth: int, awaits_callee: bool, handler: Any) -> None:
        for unit in itertools.takewhile(lambda unit: unit.name != "RESUME", self.flow.units):
            self.copy(unit)
        for _ in range(depth):
            self.load(None, start)
        self.load(_RESTORE, start)
        self.add("UNARY_NEGATIVE", 0, start)
        self.add("POP_TOP", 0, start)
        self.add("RESUME", 0, start, handler)
        if not awaits_callee:
            self.load(_RELEASE, start)
        self.add("UNARY_NEGATIVE", 0, start, handler)
        if not awaits_callee:
            self.add("POP_TOP", 0, start)
        self.add("JUMP_FORWARD", 0, start)
        self.lines[-1].target = start.end if awaits_callee else start.position

    def add_generator_prologue(self, start: Unit, depth: int) -> None:
        units = self.flow.units
        creation = next(unit for unit in units if unit.name == "RETURN_GENERATOR")
        for unit in units[: units.index(creation)]:
            if unit.name in ("COPY_FREE_VARS", "MAKE_CELL"):
                self.copy(unit)
        self.add("RETURN_GENERATOR", 0, creation)
        self.add("POP_TOP", 0, creation)
        self.add("RESUME", 0, start)
        for _ in range(depth):
            self.load(None, start)
        self.load(_REFILL, start)
        self.add("UNARY_NEGATIVE", 0, start)
        self.add("POP_TOP", 0, start)
        self.add("JUMP_FORWARD", 0, start)
        self.lines[-1].target = start.position

    def add_body(
        self, pending: list[int], stops: Sequence[int], pacers: Mapping[int, object]
    ) -> None:
        """All that can be reached from these positions."""
        reached: set[int] = set()
        while pending:
            if (current := pending.pop()) not in reached:
                reached.add(current)
                if current not in stops or current in pacers:
                    pending += self.flow.with_handler(self.code.unit(current))
        tops = {loop.start for loop in self.flow.loops}
        for current in sorted(reached):
            unit = self.code.unit(current)
            # Before 3.13, a signal at a backward jump is raised from just before its target.
            handler = self.code.handler(current) if current in tops else None
            if handler and handler.target // 2 in reached:
                self.add("NOP", 0, unit, handler)
            self.labels[current] = len(self.lines)
            if current in pacers:
                self.load(pacers[current], unit)
                self.add("UNARY_NEGATIVE", 0, unit)
                self.add(_JUMP_IF_FALSE, 0, unit)
                self.lines[-1].target = ~current
            if current in stops:
                self.add_stop(unit, stops.index(current))
            if current not in stops or current in pacers:
                self.labels[~current] = len(self.lines)
                self.copy(unit)

    def add_stop(self, unit: Unit, number: int) -> None:
        depth = self.flow.depths[unit.position]
        self.load(Suspend(number, len(self.code.slot_names), depth), unit)
        self.add("UNARY_NEGATIVE", 0, unit)
        for _ in range(depth):
            self.add("SWAP", 2, unit)
            self.add("POP_TOP", 0, unit)
        self.add("RETURN_VALUE", 0, unit)

    def _place_jumps(self) -> list[int]:
        """The lines' offsets. A longer jump needs a longer instruction, so repeat until stable."""
        offsets: list[int] = []
        while offsets != (offsets := [0, *itertools.accumulate(line.size for line in self.lines)]):
            for index, line in enumerate(self.lines):
                if line.target is not None:
                    line.arg = abs(offsets[self.labels[line.target]] - offsets[index + 1])
        return offsets

    def _handlers(self, offsets: list[int]) -> Iterator[tuple[int, int, int, int, bool]]:
        for handler, run in itertools.groupby(enumerate(self.lines), lambda pair: pair[1].handler):
            if handler is not None:
                indices = [index for index, _ in run]
                start, end = offsets[indices[0]], offsets[indices[-1] + 1]
                target = offsets[self.labels[handler.target // 2]]
                yield start, end, target, handler.depth, handler.lasti

    def finish(self, original: CodeType) -> CodeType:
        offsets = self._place_jumps()
        locations = ((line.size, line.location) for line in self.lines)
        return original.replace(
            co_code=b"".join(line.encode() for line in self.lines),
            co_consts=tuple(self.constants),
            co_linetable=encode_locations(original.co_firstlineno, locations),
            co_exceptiontable=encode_handlers(self._handlers(offsets)),
            co_stacksize=original.co_stacksize + 1,
            co_flags=original.co_flags & ~TAKES_MORE,
            co_argcount=min(original.co_argcount, 1),  # `super()` wants a first parameter
            co_posonlyargcount=0,
            co_kwonlyargcount=0,
        )


def assemble(
    original: CodeType,
    flow: Flow,
    position: int,
    stops: Sequence[int],
    awaits_callee: bool,
    pacers: Mapping[int, object],
    throws: bool = False,
) -> CodeType:
    """With `awaits_callee`, the call at `position` is under way and is on top of the stack.

    If it `throws`, the instruction there has failed. A stop that has one of the `pacers` is taken
    only when that says so. One that is at no stop is merely told.
    """
    start, assembly = flow.code.unit(position), _Assembly(flow)
    depth = flow.depths[start.end if awaits_callee else position]
    is_within = awaits_callee or throws
    handler = flow.code.handler(position) if is_within else flow.handler_on_arrival(position)
    assembly.add_prologue(start, depth, awaits_callee, handler)
    reached = flow.successors(start) if awaits_callee else [position]
    assembly.add_body([*reached, *([handler.target // 2] if handler else [])], stops, pacers)
    return assembly.finish(original)


class Revival:
    """Makes real generators that are suspended at the `yield` at one position."""

    def __init__(self, flow: Flow, position: int) -> None:
        self.flow, self.position = flow, position
        self.code: CodeType | None = None

    def __call__(self, function: FunctionType, state: tuple[Any, ...]) -> Any:
        if self.code is None:
            assembly, code = _Assembly(self.flow), self.flow.code
            depth = len(state) + 1 - len(code.slot_names)  # with the value that it yields first
            assembly.add_generator_prologue(code.unit(self.position), depth)
            assembly.add_body([self.position], (), {})
            self.code = assembly.finish(function.__code__)
        body = FunctionType(self.code, function.__globals__, None, None, function.__closure__)
        generator = body(*[None] * self.code.co_argcount)
        generator.__name__, generator.__qualname__ = function.__name__, function.__qualname__
        revival.start(generator, [*state])
        return generator


def is_revived(generator: Any) -> bool:
    return any(constant is _REFILL for constant in generator.gi_code.co_consts[-1:])
