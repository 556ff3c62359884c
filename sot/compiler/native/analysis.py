"""What changes from turn to turn of an innermost counted loop, and how."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ..regions.flow import COUNTED_TOP, PRODUCTS, SUMS, Makers, counters_of, loop_at, makers_in
from ..regions.language import OPERATIONS, SERVED, Code, Instruction, Label, Register

BRANCHES = ("jump", "jump_if", "jump_unless")
CALLS = ("call", "borrow", "dot", "search", "real_", "square_by_pow")
_LIMITS = ("index", "require_between", "jump_unless_less")
_LONG_LAP = 32


def _all_operands(line: Instruction) -> int:
    return len(line.args)


def sources(
    makers: Makers,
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
    loop = loop_at(code, index)
    inside = {line for line in loop or () if isinstance(line, Label)}
    for line in loop or ():
        if line.name in (*SERVED, "allocate") or (
            line.name and OPERATIONS[line.name].is_on_objects
        ):
            return None
        if line.label in inside and line.name not in (*BRANCHES, "jump_unless_less"):
            return None
    return loop


class InnerLoop:
    """`code` is its top, its turn, its test and its body."""

    def __init__(self, code: Code) -> None:
        self.code, self.body = code, code[3:]
        self.lines = [line for line in self.body if isinstance(line, Instruction)]
        self.stores = [line for line in self.lines if line.name.startswith("store")]
        self.assigned = {line.out for line in self.lines}
        self.makers = makers_in(self.body)
        self.sources = functools.partial(sources, self.makers)
        self.counters = counters_of(code)
        self.fixed: list[Instruction] = []  # the same on every turn
        self.linear: list[Instruction] = []
        self.certain: set[int] = set()  # the ids of those that no branch skips: two may be equal
        self._sort_lines()
        rest = (line for line in self.lines[:-1] if line.label)
        self.checks = [line for line in rest if line not in self.fixed and line not in self.linear]

    @staticmethod
    def of(code: Code) -> InnerLoop | None:
        if any(line.name == "turn" for line in code[2:]):
            return None
        loop, (counter, length) = InnerLoop(code), code[2].args
        return loop if counter in loop.counters and length not in loop.assigned else None

    def _sort_lines(self) -> None:
        """Of the lines that every turn runs. The others' checks may be of what is never reached."""
        moving, same = set(self.counters), set()
        skipped_to: set[Label | None] = set()
        may_have_left = False
        inside = {line for line in self.code if isinstance(line, Label)}
        for line in self.body:
            if isinstance(line, Label):
                skipped_to.discard(line)
                continue
            if line.label in inside:
                skipped_to.add(line.label)
                continue
            may_have_left |= line.name in BRANCHES
            if not (skipped_to or may_have_left):
                self.certain.add(id(line))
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

    def moves(self, access: Instruction) -> bool:
        """Whether a regular one goes to another place on each turn."""
        changing = {*self.counters, *(line.out for line in self.linear)}
        return not changing.isdisjoint(access.args[:2])
