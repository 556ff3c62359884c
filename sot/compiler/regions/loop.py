"""A finished region, packed for the machine, and its way to the native tier."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from ... import _flags
from ..._cfast.machine.linking import Library
from ..._cfast.machine.machine import Machine, Program
from ..._cfast.machine.native import use_rows
from ..native.warming import safely
from .flow import loop_at, tops_in
from .language import (
    SERVED,
    Builder,
    Code,
    Instruction,
    Label,
    Request,
    listing,
    pack_program,
    pack_steps,
    tidy,
)
from .services import Pass
from .sharing.offers import Offer, with_offers

if TYPE_CHECKING:
    from ..native.kernels import Function
    from ..native.unit import Unit

_BETWEEN_LOOKS = 50_000
# Until a race has timed Python, it is taken to need so many nanoseconds for each step of a turn.
_STEP_GAIN, _LONG_TURN = 20, 50


def number_requests(code: Code, builder: Builder) -> list[Request]:
    """Give each instruction that asks for a service the index of its request."""
    requests: list[Request] = []
    for index, line in enumerate(code):
        if isinstance(line, Instruction) and line.name in SERVED and line.request:
            code[index] = line._replace(args=(builder.constant(len(requests)),))
            requests.append(line.request)
    return requests


def assemble(code: Code, builder: Builder) -> Program:
    """It has the builder's registers as they are now, so nothing may add one afterwards."""
    labels = (index for index, line in enumerate(code) if isinstance(line, Label))
    places = {code[index]: index - earlier for earlier, index in enumerate(labels)}
    lines = [line for line in code if isinstance(line, Instruction)]
    steps, first_turn = pack_steps(lines, places.__getitem__), [x.name for x in lines].index("turn")
    return pack_program(steps, builder.registers, first_turn)


class Tiers:
    """Takes a machine from tier 1 to native code."""

    code: Code
    work: int
    next_look: int
    compiler_options: tuple[str, ...] = ()
    # In turns, or their worth in array elements. Finding a loop in the cache means writing its C,
    # which takes about as long as tier 1 does to get warm.
    warm_at, hot_at = 20_000, 200_000

    def write_source(self) -> str:
        raise NotImplementedError

    def use(self, library: Library) -> None:
        raise NotImplementedError

    def begin_warming(self) -> None:
        self.next_look = self.warm_at
        if _flags.get_flags()["FLAGS_sot_native"] == "always":
            self.warm()

    @functools.cached_property
    def source(self) -> str:
        return self.write_source()

    @functools.cached_property
    def unit(self) -> Unit:
        from ..native.unit import Unit  # many loops end before they are warm

        return Unit(lambda: self.source, self.use, self.compiler_options)

    @property
    def status(self) -> str:
        return self.unit.status

    def warm(self) -> None:
        asks_again = safely(lambda: self.unit.advance(is_hot=self.work >= self.hot_at))
        self.next_look = max(self.hot_at, self.work + _BETWEEN_LOOKS) if asks_again else 2**62

    def __str__(self) -> str:
        return listing(self.code)


class Loop(Tiers, Machine):
    def __init__(self, builder: Builder, offers_turns: bool = True) -> None:
        code = tidy(builder.code)
        self.code = with_offers(code, builder) if offers_turns else code
        requests = number_requests(self.code, builder)
        # What is asked for, and the service that does it.
        self.requests = [(each.work, each.work.service(builder)) for each in requests]
        Machine.__init__(
            self,
            assemble(self.code, builder),
            [service for _, service in self.requests],
            any(line.name in ("allocate", "serve") for line in self.code),
        )
        lengths = (len(loop_at(code, top) or ()) for top in tops_in(code))
        self.turn_gain = _STEP_GAIN * min([*filter(None, lengths), _LONG_TURN])
        self.begin_warming()

    @functools.cached_property
    def _native(self) -> tuple[str, dict[Pass, tuple[str, Function]]]:
        from ..native import loops

        return loops.write(self.code, (x for x, _ in self.requests if isinstance(x, Pass)))

    def write_source(self) -> str:
        return self._native[0]

    @property
    def shared_turns(self) -> int:
        """How many turns, of any of its loops, have been run on several threads."""
        return sum(work.shared_turns for work, _ in self.requests if isinstance(work, Offer))

    def use(self, library: Library) -> None:
        for work, (name, function) in self._native[1].items():
            use_rows(work.kernel, library, library.find(name), *function[1:])
        self.use_native(library.find("loop"))
