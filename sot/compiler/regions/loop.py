"""A finished region, packed for the machine, and its way to the native tier."""

from __future__ import annotations

import functools
import struct
from typing import TYPE_CHECKING, Any

from ... import _flags
from ..._cfast.machine.linking import Library
from ..._cfast.machine.machine import Machine
from ..._cfast.machine.native import use_rows
from ..native.warming import safely
from .language import OPERATIONS, SERVED, Builder, Instruction, Label, Register, listing, tidy
from .services import Pass
from .sharing.offers import Offer, with_offers

if TYPE_CHECKING:
    from ..native.kernels import Function
    from ..native.unit import Unit

_FORMATS = {"i": "q", "d": "d", "f": "f4x"}
# In turns, or their worth in array elements. Finding a loop in the cache means writing its C, which
# takes about as long as tier 1 does to get warm. Getting hot takes a few milliseconds.
_WARM, _HOT = 20_000, 200_000
_BETWEEN_LOOKS = 50_000


def _slot(register: Register) -> bytes:
    return struct.pack(_FORMATS[register.kind], 0 if register.start is None else register.start)


class Loop(Machine):
    def __init__(self, builder: Builder, offers_turns: bool = True) -> None:
        code = tidy(builder.code)
        self.code = with_offers(code, builder) if offers_turns else code
        self.requests: list[tuple[Any, Any]] = []  # what is asked for, and the service that does it
        places: dict[Label | None, int] = {None: 0}
        for index, line in enumerate(self.code):
            if isinstance(line, Label):
                places[line] = index - (len(places) - 1)
            elif line.name in SERVED and line.request:
                self.code[index] = line._replace(args=(builder.constant(len(self.requests)),))
                work = line.request.work
                self.requests.append((work, work.service(builder)))
        lines = [line for line in self.code if isinstance(line, Instruction)]
        steps = [
            (
                OPERATIONS[line.name].code,
                line.out.number if line.out else 0,
                places[line.label],
                [arg.number for arg in line.args],
            )
            for line in lines
        ]
        super().__init__(
            steps,
            b"".join(map(_slot, builder.registers)),
            [service for _, service in self.requests],
            [line.name for line in lines].index("turn"),
            any(line.name in ("allocate", "serve") for line in lines),
        )
        self.next_look = _WARM
        if _flags.get_flags()["FLAGS_sot_native"] == "always":
            self.warm()

    @functools.cached_property
    def unit(self) -> Unit:
        from ..native.unit import Unit  # many loops end before they are warm

        return Unit(self._write_source, self._use)

    def _write_source(self) -> str:
        return self.source

    @functools.cached_property
    def _native(self) -> tuple[str, dict[Pass, tuple[str, Function]]]:
        from ..native import loops

        return loops.write(self.code, (x for x, _ in self.requests if isinstance(x, Pass)))

    @property
    def source(self) -> str:
        return self._native[0]

    @property
    def status(self) -> str:
        return self.unit.status

    @property
    def shared_turns(self) -> int:
        """How many turns, of any of its loops, have been run on several threads."""
        return sum(work.shared_turns for work, _ in self.requests if isinstance(work, Offer))

    def warm(self) -> None:
        asks_again = safely(lambda: self.unit.advance(is_hot=self.work >= _HOT))
        self.next_look = max(_HOT, self.work + _BETWEEN_LOOKS) if asks_again else 2**62

    def _use(self, library: Library) -> None:
        for work, (name, function) in self._native[1].items():
            use_rows(work.kernel, library, library.find(name), *function[1:])
        self.use_native(library.find("loop"))

    def __str__(self) -> str:
        return listing(self.code)
