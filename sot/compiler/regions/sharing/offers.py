"""Finds the loops whose turns may be independent, and has each offer them to other threads.

This looks only at registers. Memory is looked at once such a loop has proved to be long.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...._cfast.machine.machine import Service, Sharing
from ...native.warming import safely
from ..flow import bits_of_moved, is_brief, live_bits, loop_at, tops_in
from ..language import Builder, Code, Instruction, Label, Request
from ..services import Pass
from .carried import Carried, find_carried

_SLOW = ("call", "borrow", "dot", "serve")
_MOST_OFFERS = 8


class Candidate(NamedTuple):
    code: Code  # its top, its turn, its test and its body
    carried: Sequence[Carried]
    counts_laps: bool


class Offer(Sharing):
    """What the `share` instruction at the top of a loop asks for."""

    def __init__(self, candidate: Candidate, region: Code, builder: Builder) -> None:
        self.wait, stamp = builder.register(), builder.register()
        counter, length = (register.number for register in candidate.code[2].args)
        super().__init__(counter, length, self.wait.number, stamp.number, candidate.counts_laps)
        self._parts = candidate, region, builder.registers

    def service(self, _: object) -> Service:
        return Service.for_sharing(self)

    def prepare(self) -> None:
        """Called when the turns are first worth sharing, and again if that was cut short."""
        self.is_prepared = not safely(self._find_worker)

    def _find_worker(self) -> bool:
        from .workers import make_worker  # most loops are never long enough

        if found := make_worker(*self._parts):
            self.employ(*found)
        return False

    def __str__(self) -> str:
        return "the coming turns, if they are independent and long"


def _is_worth_it(loop: Code) -> bool:
    """A simple innermost loop is better off with vectors, which asking would rule out."""
    has_long_loop = not all(is_brief(loop, index) for index in tops_in(loop)[1:])
    is_slow = has_long_loop or any(line.name.startswith(_SLOW) for line in loop)
    return is_slow and not is_brief(loop, 0)


def _needs_no_python(loop: Code) -> bool:
    requests = (line.request for line in loop if isinstance(line, Instruction) and line.request)
    return all(isinstance(request.work, Pass) for request in requests)


def _candidates(code: Code) -> Iterator[Candidate]:
    bits = bits_of_moved(code)
    live = functools.cache(lambda: live_bits(code, bits))
    for index in tops_in(code):
        whole = loop_at(code, index) or []
        loop = [line for line in whole if line.name != "lap"]
        if len(loop) < 4 or loop[2].name != "jump_unless_less":
            continue
        if _is_worth_it(loop) and _needs_no_python(loop):
            assigned = dict.fromkeys(line.out for line in loop if line.out in bits)
            handed_on = [x for x in assigned if x and live()[index] & bits[x]]
            if (carried := find_carried(loop, handed_on)) is not None:
                yield Candidate(loop, carried, len(loop) < len(whole))


def _offer(candidate: Candidate, region: Code, builder: Builder) -> Code:
    lines = [line for line in candidate.code if isinstance(line, Instruction)]
    carried = [each.register for each in candidate.carried]
    assigned = {register for line in lines for register in line.writes}
    inputs = dict.fromkeys(x for line in lines for x in line.reads if x not in assigned)
    top, onwards, offer = candidate.code[0], Label(), Offer(candidate, region, builder)
    assert isinstance(top, Label)
    return [
        Instruction("count_down", None, (builder.constant(offer.wait.number),), onwards),
        Instruction("share", None, (), None, Request(offer, [*inputs, *carried], carried)),
        Instruction("jump", None, (), top),
        onwards,
    ]


def with_offers(code: Code, builder: Builder) -> Code:
    """Each offer follows the test of its loop."""
    found = zip(_candidates(code), range(_MOST_OFFERS), strict=False)
    offers = {id(candidate.code[2]): _offer(candidate, code, builder) for candidate, _ in found}
    return [each for line in code for each in (line, *offers.get(id(line), ()))]
