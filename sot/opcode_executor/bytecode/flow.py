"""What holds at each position of a code object: stack depth, live locals, enclosing loops."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
import re
from typing import Any

from .decoder import Decoded, Unit

_READS_SLOT = {"load", "take", "make_cell", "load_cell", "store_cell"}
# With one of these in sight, any local may be read at any time.
SEES_ALL_LOCALS = {
    *("locals", "vars", "dir", "eval", "exec", "breakpoint", "set_trace"),
    *("_getframe", "currentframe", "f_locals"),
}
_EVALUATORS = {"evaluate", "query", "dmatrix", "dmatrices", "from_formula", "ols", "glm"}
_EVALUATORS |= {"sql", "sqldf"}
_FIELD = re.compile(r"(?:[{$@]|%\()(\w+)")  # of a template: {name}, $name, @name or %(name)s


class Flow:
    def __init__(self, code: Decoded) -> None:
        self.code = code
        self.units = code.all_units()
        self._handlers = {unit.position: code.handler(unit.position) for unit in self.units}
        self.depths = self._find_depths()
        self.loops = self._find_loops()
        # Where the body of a `try` or `with` begins, and where it has just ended, with its handler.
        self.scope_starts: set[int] = set()
        self.scope_ends: dict[int, Any] = {}
        if code.catches:
            self._find_scopes()
        self._live = self._find_live()
        self._exits: dict[range, set[int]] = {}

    @property
    def first_position(self) -> int:
        """Of the body, by which the frame's cells have been made."""
        return next(unit.position for unit in self.units if unit.name == "RESUME")

    def successors(self, unit: Unit) -> list[int]:
        return [unit.end] * unit.falls_through + ([] if unit.target is None else [unit.target])

    def with_handler(self, unit: Unit) -> list[int]:
        handler = self._handlers[unit.position]
        return self.successors(unit) + ([handler.target // 2] if handler else [])

    def next_stops(self, position: int) -> set[int]:
        """Where the ordinary path goes on after an instruction, or after its handlers."""
        reached, pending = set(), self.with_handler(self.code.unit(position))
        while pending:
            if (current := pending.pop()) not in reached:
                reached.add(current)
                if current not in self.depths:
                    pending += self.with_handler(self.code.unit(current))
        return set(map(self.code.skip_loop_cleanup, reached & self.depths.keys()))

    def handler_on_arrival(self, position: int) -> Any:
        """For a signal that has waited until here, and must not miss the `try` that it came in."""
        return self.scope_ends.get(position) or self._handlers[position]

    @functools.cached_property
    def cleanup_lines(self) -> set[int]:
        """The lines that a handler runs. Python writes a `finally` or an `__exit__` twice."""
        return {self.code.line(x.position) for x in self.units if x.position not in self.depths}

    def live_slots(self, position: int) -> int:
        """A bit for each local that may be read before it is next assigned."""
        return self._live[position]

    def is_live(self, position: int, slot: int) -> bool:
        return bool(self._live[position] >> slot & 1)

    def is_always_live(self, slot: int) -> bool:
        """Whether other code may read it by its name."""
        return bool(self._always >> slot & 1)

    @functools.cached_property
    def returns_nothing(self) -> bool:
        """Whether each `return` surely gives None."""
        targets, before = {unit.target for unit in self.units}, None
        for unit in self.units:
            before = None if unit.position in targets else before
            for operation in unit.operations:
                if operation[0] == "return" and before != ("constant", None):
                    return False
                before = operation
        return True

    @functools.cached_property
    def tops(self) -> set[int]:
        return {loop.start for loop in self.loops}

    @functools.cached_property
    def whole_loops(self) -> dict[range, range]:
        """The loop of the source that each is part of.

        A `continue` goes to the first copy of a `while`'s test, and so looks like another loop.
        """
        return {
            loop: next((x for x in self.loops if loop.start < x.start < loop.stop < x.stop), loop)
            for loop in self.loops
        }

    @functools.cached_property
    def source_loops(self) -> list[range]:
        return [loop for loop, whole in self.whole_loops.items() if loop is whole]

    @functools.cached_property
    def outer_tops(self) -> set[int]:
        """Of the loops that have another inside."""
        loops = self.source_loops
        return {x.start for x in loops if any(x.start < y.start < x.stop for y in loops)}

    @functools.cached_property
    def calls(self) -> list[int]:
        """On the ordinary path."""
        units = (x for x in self.units if x.operations and x.position in self.depths)
        return [x.position for x in units if x.operations[-1][0].startswith("call")]

    @functools.cached_property
    def joins(self) -> set[int]:
        """Where paths meet, and where the calls that may return in several places do."""
        calls = {x.end for x in self.units if x.operations and x.operations[-1][0] == "call"}
        return {x.target for x in self.units if x.target is not None} | calls

    def awaits_signal(self, position: int) -> bool:
        """Whether the body of a `try` has just ended here, which may be meant for Ctrl-C."""
        handler = self.scope_ends.get(position)
        return handler is not None and self.code.expects_signal(handler.target // 2)

    def units_in(self, positions: range) -> list[Unit]:
        first, end = (
            bisect.bisect_left(self.units, x, key=operator.attrgetter("position"))
            for x in (positions.start, positions.stop)
        )
        return self.units[first:end]

    def slots_stored_in(self, loop: range) -> set[int]:
        units = self.units_in(loop)
        return {slot for unit in units for name, slot in unit.operations if name == "store"}

    def slots_stored_around(self, position: int) -> set[int]:
        """The locals that are assigned in the innermost loop around a position."""
        return self.slots_stored_in(next((x for x in self.loops if position in x), range(0)))

    def loop_exits(self, loop: range) -> set[int]:
        if loop not in self._exits:
            tests = {part.start for part, whole in self.whole_loops.items() if whole == loop}
            self._exits[loop] = {
                self.code.skip_loop_cleanup(successor)
                for unit in self.units_in(loop)
                if unit.position in self.depths
                for successor in self.successors(unit)
                if successor not in loop and successor not in tests
            }
        return self._exits[loop]

    def iterator_slot(self, loop: range) -> int:
        """Among the locals and the stack, for a `for` that cannot end early, and else -1."""
        top = self.code.unit(loop.start)
        details = dict(top.operations).get("next")
        returns = any(name == "return" for x in self.units_in(loop) for name, _ in x.operations)
        if details is None or returns or self._breaks(loop):
            return -1
        return len(self.code.slot_names) + self.depths[loop.start] - int(details[0])

    def _breaks(self, loop: range) -> bool:
        units = (x for x in self.units_in(loop)[1:] if x.position in self.depths)
        return any(place not in loop for unit in units for place in self.successors(unit))

    def _find_depths(self) -> dict[int, int]:
        """Only for what is reached without an exception: nothing can resume inside a handler."""
        depths, pending = {0: 0}, [0]
        while pending:
            unit = self.code.unit(pending.pop())
            for index, successor in enumerate(self.successors(unit)):
                if successor not in depths:
                    jumps = index > 0 or not unit.falls_through
                    depths[successor] = depths[unit.position] + unit.stack_effect(jumps)
                    pending.append(successor)
        return depths

    def _find_scopes(self) -> None:
        scopes = {position: self.code.scopes(position) for position in self.depths}
        # From 3.12, what the compiler adds around a branch may be missing from its `try`.
        for test, added in itertools.pairwise(x for x in self.units if x.position in scopes):
            if added.name == "NOT_TAKEN":
                scopes[added.position] = scopes[test.position]
            elif added.name == "JUMP_BACKWARD" and added.target:
                for unit in (added, test)[: 1 + test.name.startswith("POP_JUMP")]:
                    scopes[unit.position] = scopes[unit.position] or scopes[added.target]
        left: dict[int, list[Any]] = {}
        for position, around in scopes.items():
            for target in self.successors(self.code.unit(position)):
                target = self.code.skip_loop_cleanup(target)
                if self._handlers[target] and scopes[target] and scopes[target][0] not in around:
                    self.scope_starts.add(target)
                is_left = around and around[0] not in scopes[target]
                left.setdefault(target, []).append(self._handlers[position] if is_left else None)
        for target, (first, *others) in left.items():
            is_certain = first and all(other and other.target == first.target for other in others)
            if is_certain and self.depths[target] >= first.depth:
                self.scope_ends[target] = first

    def _find_loops(self) -> list[range]:
        """Innermost first."""
        ends = {
            unit.target: unit.end
            for unit in self.units
            if unit.position in self.depths and unit.target is not None and unit.target < unit.end
        }
        return sorted((range(start, end) for start, end in ends.items()), key=len)

    def _always_live(self) -> int:
        if SEES_ALL_LOCALS.intersection(self.code.names):
            return -1
        names, operations = self.code.slot_names, [x for u in self.units for x in u.operations]
        # Expression strings, as for numexpr, pandas or patsy, name locals for others to read.
        text = " ".join(x for x in self.code.constants if type(x) is str)
        is_evaluated = _EVALUATORS.intersection(self.code.names)
        words = set(re.findall(r"\w+" if is_evaluated else _FIELD, text))
        # What is assigned and never read can only be meant for such a reader.
        read = {slot for name, slot in operations if name in _READS_SLOT}
        read.update(*map(self.slots_stored_in, self.loops))  # or is spare
        kept = (
            slot
            for slot, name in enumerate(names)
            if name in words or (slot not in read and not name.startswith("_"))
        )
        return sum(1 << slot for slot in kept) | ("super" in self.code.names)

    def _find_live(self) -> dict[int, int]:
        always = self._always = self._always_live()
        live = {unit.position: always for unit in self.units}
        changed = True
        while changed:
            changed = False
            for unit in reversed(self.units):
                slots = always
                for successor in self.successors(unit):
                    slots |= live[successor]
                for name, slot in reversed(unit.operations):
                    if name == "store":
                        slots &= ~(1 << slot)
                    elif name in _READS_SLOT:
                        slots |= 1 << slot
                if handler := self.handler_on_arrival(unit.position):
                    slots |= live[handler.target // 2]
                if slots | always != live[unit.position]:
                    live[unit.position], changed = slots | always, True
        return live
