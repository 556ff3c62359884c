"""What changes from turn to turn of an innermost counted loop, and how."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...graph.symbolic import Int, new_symbol
from ..regions.language import OPERATIONS, Code, Instruction, Label, Register
from .formulas import CARRIES

COUNTED_TOP = ["", "turn", "jump_unless_less"]
SUMS = {"plus": "plus", "checked_add": "plus", "minus": "minus", "checked_subtract": "minus"}
PRODUCTS = {"times": "times", "checked_multiply": "times"}
EXTREMES = ("smaller_i", "larger_i")
_LIMITS = ("index", "require_between", "jump_unless_less")
_ARITHMETIC = {*CARRIES, "absolute", "negative", "smaller", "larger"}
_LONG_LAP = 32
_POLYNOMIAL = {"plus": operator.add, "minus": operator.sub, "times": operator.mul}


class Relay(NamedTuple):
    """A load of what the last turn stored, provided that the `rivals` store elsewhere."""

    load: Instruction
    store: Instruction
    rivals: list[Instruction]


def _all_operands(line: Instruction) -> int:
    return len(line.args)


def _used_whole(line: Instruction) -> int:
    return len(line.args) if line.name[:-2] in _ARITHMETIC else 0


def _unless_extreme(line: Instruction) -> int:
    return 0 if line.name in EXTREMES else len(line.args)


def makers_in(code: Code) -> dict[Register | None, Instruction]:
    lines = (line for line in code if isinstance(line, Instruction))
    return {line.out: line for line in lines if not line.name.startswith("move")}


def sources(
    makers: Mapping[Register | None, Instruction],
    result: Register,
    follows: Callable[[Instruction], int] = _all_operands,
) -> list[Register]:
    """It, and what it is computed from in one turn, through so many operands of each line."""
    found, seen = [result], {result}
    for register in found:
        line = makers.get(register)
        for operand in line.args[: follows(line)] if line else ():
            if operand not in seen:
                found.append(operand)
                seen.add(operand)
    return found


def counted_loop(code: Code, index: int) -> Code | None:
    """The one that starts here, up to its last jump back, unless it asks for services."""
    if [line.name for line in code[index : index + 3]] != COUNTED_TOP:
        return None
    end = max((i for i, line in enumerate(code) if line.label is code[index]), default=0)
    names = {line.name for line in code[index:end]}
    if end < index or code[end].name != "jump" or names & {"serve", "allocate"}:
        return None
    return code[index : end + 1]


class InnerLoop:
    """`code` is its top, its turn, its test and its body."""

    def __init__(self, code: Code) -> None:
        self.code, self.body = code, code[3:]
        self.lines = [line for line in self.body if isinstance(line, Instruction)]
        self.stores = [line for line in self.lines if line.name.startswith("store")]
        self.assigned = {line.out for line in self.lines}
        self.makers = makers_in(self.body)
        self.sources = functools.partial(sources, self.makers)
        self.counters = self._find_counters()
        self.fixed: list[Instruction] = []  # the same on every turn
        self.linear: list[Instruction] = []
        self.certain: list[Instruction] = []  # those that no branch skips
        self._sort_lines()
        rest = (line for line in self.lines[:-1] if line.label)
        self.checks = [line for line in rest if line not in self.fixed and line not in self.linear]

    @staticmethod
    def of(code: Code) -> InnerLoop | None:
        if any(line.name == "turn" for line in code[2:]):
            return None
        loop, (counter, length) = InnerLoop(code), code[2].args
        return loop if counter in loop.counters and length not in loop.assigned else None

    def _find_counters(self) -> list[Register]:
        """The registers that every way back to the top adds 1 to."""
        moves: dict[Register, list[Register]] = {}
        for line in self.lines:
            if line.name == "move_i" and line.out:
                moves.setdefault(line.out, []).append(line.args[0])

        def is_next(register: Register, counter: Register) -> bool:
            line = self.makers.get(register)
            is_sum = line is not None and SUMS.get(line.name) == "plus"
            return (
                is_sum and line is not None and line.args[0] is counter and line.args[1].value == 1
            )

        ways_back = sum(line.label is self.code[0] for line in self.lines)
        ends_turn = self._moves_before_jumps_back()
        return [
            counter
            for counter, sources in moves.items()
            if ends_turn.count(counter) == len(sources) == ways_back
            and all(is_next(source, counter) for source in sources)
        ]

    def _moves_before_jumps_back(self) -> list[Register | None]:
        found: list[Register | None] = []
        run: list[Register | None] = []
        for line in self.body:
            if line.name == "jump" and line.label is self.code[0]:
                found += run
            run = [*run, line.out] if line.name.startswith("move") else []
        return found

    def _sort_lines(self) -> None:
        """Of the lines that every turn runs. The others' checks may be of what is never reached."""
        moving, same = set(self.counters), set()
        skipped_to: set[Label | None] = set()
        inside = {line for line in self.code if isinstance(line, Label)}
        for line in self.body:
            if isinstance(line, Label):
                skipped_to.discard(line)
                continue
            if line.label in inside:
                skipped_to.add(line.label)
                continue
            if not skipped_to:
                self.certain.append(line)
            is_same = [x not in self.assigned or x in same for x in line.args]
            if (skipped_to and line.label) or any(x.kind != "i" for x in line.args):
                continue
            if not all(stays or x in moving for x, stays in zip(line.args, is_same, strict=True)):
                continue
            if all(is_same) and OPERATIONS[line.name].kind == "pure":
                self.fixed.append(line)
                same.add(line.out)
            elif (
                line.name in SUMS
                or (line.name in PRODUCTS and any(is_same[:2]))
                or ((line.name in _LIMITS or self._wraps_an_index(line)) and all(is_same[1:]))
            ):
                self.linear.append(line)
                moving.update(line.writes)

    def _wraps_an_index(self, line: Instruction) -> bool:
        """As in `u[(i + 1) % n]`, which is linear for a lap."""
        is_long = line.name == "modulo" and (line.args[1].value or _LONG_LAP) >= _LONG_LAP
        return is_long and any(x.name == "index" and x.args[0] is line.out for x in self.lines)

    def is_regular(self, access: Instruction) -> bool:
        """Whether where a load or a store goes can be told for any turn."""
        known = {line.out for line in (*self.fixed, *self.linear)} | {*self.counters}
        return all(x in known or x not in self.assigned for x in access.args[:2])

    def _addresses(self) -> tuple[dict[Register, Int], dict[Register, Int]]:
        """The registers as polynomials, on this turn and on the one before."""
        now: dict[Register, Int] = {}
        for line in self.lines:
            for x in line.args:
                now.setdefault(x, new_symbol(x, 0) if x.value is None or x.kind != "i" else x.value)
        before = now | {counter: now[counter] - 1 for counter in self.counters}
        for line in self.linear:
            laps = new_symbol(line.out, 0) if line.name == "modulo" else 0
            for values in (now, before) if line.out else ():
                combine = _POLYNOMIAL.get((SUMS | PRODUCTS).get(line.name, ""), lambda x, _: x)
                values[line.writes[0]] = combine(*(values[x] for x in line.args[:2])) - laps
        return now, before

    def relays(self) -> list[Relay]:
        """Keeping these in registers takes memory's delay out of a recurrence."""
        now, before = self._addresses()
        accesses = [line for line in self.lines if line.name.startswith(("load", "store"))]
        if not all(map(self.is_regular, self.stores)):
            return []
        found = []
        for place, load in enumerate(accesses):
            if load.out is None or load not in self.certain or not self.is_regular(load):
                continue
            rivals: list[Instruction] = []
            for store in reversed(accesses[place:] + accesses[:place]):
                if store.out:
                    continue
                is_earlier = any(store is line for line in accesses[:place])
                then = now if is_earlier else before
                gap = sum(now[x] for x in load.args) - sum(then[x] for x in store.args[:2])
                if gap == 0 and not is_earlier and store in self.certain and not store.args[3:]:
                    found += [Relay(load, store, rivals)] * (load.name[-2:] == store.name[-2:])
                if not isinstance(gap, int):
                    rivals.append(store)
                elif abs(gap) < 8:
                    break
        return found

    def _recurrences(self, relays: list[Relay]) -> list[tuple[Register, Register]]:
        """Each register that a turn hands to the next, with the value that it gets."""
        moves = (x for x in self.lines if x.name.startswith("move"))
        pairs = [(x.out, x.args[0]) for x in moves] + [
            (x.load.out, x.store.args[2]) for x in relays
        ]
        return [(holder, value) for holder, value in pairs if holder]

    def outlasts(self, result: Register, relays: list[Relay]) -> Register | None:
        """What holds the result when a stretch ends, if an infinity or a NaN would stay in it."""
        sources = self.sources(result, lambda line: CARRIES.get(line.name[:-2], 0))
        holders = (holder for holder, value in self._recurrences(relays) if value is result)
        return next((holder for holder in holders if holder in sources), None)

    def needed(self) -> tuple[set[Register], list[Register]]:
        """What no C compiler can leave out of any turn, given the last values of the second.

        That is whatever goes into memory of the turn's own, or into a running float.
        """
        changing = {*self.counters, *(line.out for line in self.linear)}
        stores = (x for x in self.stores if x.args[1] in changing and not x.args[3:])
        found = {x for store in stores for x in self.sources(store.args[2], _used_whole)}
        running = []
        for holder, value in self._recurrences([]):
            if holder.kind != "i" and holder in (sources := self.sources(value, _used_whole))[1:]:
                found.update(sources)
                running.append(holder)
        return found, running

    def totals(self) -> list[Instruction]:
        """The checked sums that add to a running int, which nothing else looks at."""
        readers = collections.Counter(x for line in self.lines for x in line.args)
        sums = ((x, self.makers.get(value)) for x, value in self._recurrences([]))
        return [
            line
            for total, line in sums
            if line in self.checks and line and line.name in SUMS and line.args[0] is total
            if readers[total] == readers[line.writes[0]] == 1
        ]

    def has_other_recurrences(self) -> bool:
        """Whether an int depends on its last value other than as a counter, total or extreme."""
        plain = {*self.counters, *(line.args[0] for line in self.totals())}
        return any(
            holder.kind == "i"
            and holder not in plain
            and holder in self.sources(value, _unless_extreme)
            for holder, value in self._recurrences([])
        )

    def rivals_of(self, line: Instruction) -> list[Register]:
        """The ints of which this takes the least or the greatest, through others of its kind."""
        joined = self.sources(line.writes[0], lambda x: 2 * (x.name == line.name))
        return [x for x in joined if x not in self.makers or self.makers[x].name != line.name]
