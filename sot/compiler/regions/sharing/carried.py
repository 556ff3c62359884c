"""The registers that one turn hands to the next, where the next need not wait for them.

A variable lives in a *family* of registers, which pass it on by moves wherever paths meet.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

from ..flow import counters_of, live_bits, loop_at, tops_in
from ..language import Code, Instruction, Register

_SUMS = ("add_d", "add_f", "checked_add")
_DIFFERENCES = ("subtract_d", "subtract_f", "checked_subtract")


class Carried(NamedTuple):
    register: Register
    kind: str  # counts, adds, or keeps: it has the last value that any turn gave it
    family: frozenset[Register] = frozenset()


def _adds_to(line: Instruction, total: Register) -> bool:
    """NumPy's ints are left out, since they warn of an overflow in any partial sum."""
    if line.name.startswith("checked") and line.args[2].value != 1:
        return False
    return line.name in _SUMS or (line.name in _DIFFERENCES and line.args[0] is total)


def _adds_once(loop: Code, family: set[Register], sums: list[Instruction]) -> bool:
    """A float total keeps its bits only if each turn gives one term, which nothing takes back."""
    place = next(i for i, line in enumerate(loop) if line is sums[0])
    for top in tops_in(loop[:place])[1:]:
        if place < top + len(loop_at(loop, top) or loop):
            return False
    others = dict.fromkeys(family - {sums[0].out}, 1)
    return len(sums) == 1 and not live_bits(loop, others)[place + 1]


def _follow(
    loop: Code, register: Register, readers: dict[Register, list[Instruction]]
) -> Carried | None:
    family, members, sums = {register}, [register], []
    for member in members:
        for line in readers[member]:
            if _adds_to(line, member):
                sums.append(line)
            elif not line.name.startswith(("move", "check_")):
                return None
            if line.out and line.out not in family:
                family.add(line.out)
                members.append(line.out)
    if not sums:
        return Carried(register, "keeps", frozenset(family))
    moves = (line for line in loop if line.name.startswith("move") and line.out in family)
    if not all(line.args[0] in family for line in moves):
        return None
    if any(line.args[0] in family and line.args[1] in family for line in sums):
        return None
    is_exact = register.kind == "i" or _adds_once(loop, family, sums)
    return Carried(register, "adds", frozenset(family)) if is_exact else None


def find_carried(loop: Code, handed_on: Sequence[Register]) -> list[Carried] | None:
    """None if a turn computes with what the one before has left."""
    counters, (counter, length) = counters_of(loop), loop[2].args
    if counter not in counters or any(line.out is length for line in loop):
        return None
    readers = collections.defaultdict(list)
    for line in (x for x in loop if isinstance(x, Instruction)):
        for register in line.reads:
            readers[register].append(line)
    found = [Carried(register, "counts") for register in handed_on if register in counters]
    for each in (_follow(loop, x, readers) for x in handed_on if x not in counters):
        if each is None or len(each.family.intersection(handed_on)) > 1:
            return None
        found.append(each)
    members = [register for each in found for register in each.family]
    return found if len(members) == len({*members}) else None
