"""What one turn of an innermost counted loop hands to the next, in registers or through memory."""

from __future__ import annotations

import collections
import operator
from typing import NamedTuple

from ...graph.symbolic import Int, new_symbol
from ..regions.flow import PRODUCTS, SUMS
from ..regions.language import Instruction, Register
from .analysis import CALLS, InnerLoop
from .formulas import CARRIES

EXTREMES = ("smaller_i", "larger_i")
_ARITHMETIC = {*CARRIES, "absolute", "negative", "smaller", "larger"}
_POLYNOMIAL = {"plus": operator.add, "minus": operator.sub, "times": operator.mul}
# Every load is compared with every store, and a long turn hides memory's delay anyway.
_MOST_ACCESSES = 100


class Relay(NamedTuple):
    """A load of what the last turn stored, provided that the `rivals` store elsewhere."""

    load: Instruction
    store: Instruction
    rivals: list[Instruction]


def _used_whole(line: Instruction) -> int:
    return len(line.args) if line.name[:-2] in _ARITHMETIC else 0


def _unless_extreme(line: Instruction) -> int:
    return 0 if line.name in EXTREMES else len(line.args)


class Recurrences:
    def __init__(self, loop: InnerLoop) -> None:
        self.loop = loop
        self._moves = [(x.writes[0], x.args[0]) for x in loop.lines if x.name.startswith("move")]
        self.relays = self._find_relays()
        self.totals = self._find_totals()
        self.is_serial = self._is_serial()

    def _addresses(self) -> tuple[dict[Register, Int], dict[Register, Int]]:
        """The registers as polynomials, on this turn and on the one before."""
        now: dict[Register, Int] = {}
        for line in self.loop.lines:
            for x in line.args:
                now.setdefault(x, new_symbol(x, 0) if x.value is None or x.kind != "i" else x.value)
        before = now | {counter: now[counter] - 1 for counter in self.loop.counters}
        for line in self.loop.linear:
            laps = new_symbol(line.out, 0) if line.name == "modulo" else 0
            for values in (now, before) if line.out else ():
                combine = _POLYNOMIAL.get((SUMS | PRODUCTS).get(line.name, ""), lambda x, _: x)
                values[line.writes[0]] = combine(*(values[x] for x in line.args[:2])) - laps
        return now, before

    def _find_relays(self) -> list[Relay]:
        """Keeping these in registers takes memory's delay out of a recurrence."""
        now, before = self._addresses()
        accesses = [line for line in self.loop.lines if line.name.startswith(("load", "store"))]
        if len(accesses) > _MOST_ACCESSES or not all(map(self.loop.is_regular, self.loop.stores)):
            return []
        found = []
        for place, load in enumerate(accesses):
            if not (load.out and id(load) in self.loop.certain and self.loop.is_regular(load)):
                continue
            rivals: list[Instruction] = []
            address = sum(now[x] for x in load.args)
            for other in reversed(range(place - len(accesses), place)):
                if (store := accesses[other]).out:
                    continue
                is_earlier = other >= 0
                then = now if is_earlier else before
                gap = address - sum(then[x] for x in store.args[:2])
                if (
                    gap == 0
                    and not is_earlier
                    and id(store) in self.loop.certain
                    and not store.args[3:]
                ):
                    found += [Relay(load, store, rivals)] * (load.name[-2:] == store.name[-2:])
                if not isinstance(gap, int):
                    rivals.append(store)
                elif abs(gap) < 8:
                    break
        return found

    def _handed_on(self, relays: list[Relay]) -> list[tuple[Register, Register]]:
        """Each register that a turn hands to the next, with the value that it gets."""
        return self._moves + [(x.load.writes[0], x.store.args[2]) for x in relays]

    def outlasts(self, result: Register) -> Register | None:
        """What holds the result when a stretch ends, if an infinity or a NaN would stay in it."""
        sources = self.loop.sources(result, lambda line: CARRIES.get(line.name[:-2], 0))
        holders = (holder for holder, value in self._handed_on(self.relays) if value is result)
        return next((holder for holder in holders if holder in sources), None)

    def needed(self) -> tuple[set[Register], list[Register]]:
        """What no C compiler can leave out of any turn, given the last values of the second.

        That is whatever goes into memory of the turn's own, or into a running float.
        """
        stores = (x for x in self.loop.stores if self.loop.moves(x) and not x.args[3:])
        found = {x for store in stores for x in self.loop.sources(store.args[2], _used_whole)}
        running = []
        for holder, value in self._handed_on([]):
            if (
                holder.kind != "i"
                and holder in (sources := self.loop.sources(value, _used_whole))[1:]
            ):
                found.update(sources)
                running.append(holder)
        return found, running

    def _find_totals(self) -> list[Instruction]:
        """The checked sums that add to a running int, which nothing else looks at."""
        readers = collections.Counter(x for line in self.loop.lines for x in line.args)
        sums = ((x, self.loop.makers.get(value)) for x, value in self._handed_on([]))
        return [
            line
            for total, line in sums
            if line in self.loop.checks and line and line.name in SUMS and line.args[0] is total
            if readers[total] == readers[line.writes[0]] == 1
        ]

    def _is_serial(self) -> bool:
        """Whether a call or a recurrence rules vectors out. Totals and extremes of ints do not."""
        plain = {*self.loop.counters, *(line.args[0] for line in self.totals)}
        ints = ((x, value) for x, value in self._handed_on([]) if x.kind == "i")
        return (
            bool(self.relays)
            or any(line.name.startswith(CALLS) for line in self.loop.lines)
            or any(
                x not in plain and x in self.loop.sources(value, _unless_extreme)
                for x, value in ints
            )
        )

    def steers_a_load(self, line: Instruction) -> bool:
        """Whether it branches on an element at a remembered index, as in `a[i] < a[best]`."""
        loop = self.loop
        if line.name not in ("jump_if", "jump_unless"):
            return False
        remembered = {x for x, _ in self._handed_on([])}.difference(loop.counters)
        lines = filter(None, map(loop.makers.get, loop.sources(line.args[0])))
        return any(x.name == "index" and x.args[0] in remembered for x in lines)

    def rivals_of(self, line: Instruction) -> list[Register]:
        """The ints of which this takes the least or the greatest, through others of its kind."""
        joined = self.loop.sources(line.writes[0], lambda x: 2 * (x.name == line.name))
        return [
            x for x in joined if x not in self.loop.makers or self.loop.makers[x].name != line.name
        ]
