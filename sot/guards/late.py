"""Which rows of the guard program must wait for the plan, since they follow from array contents.

The trace has no data, so it goes on with a likely value, and the rows are checked in mid-plan.
One that fails takes a side exit. A guess that keeps failing is given up, and becomes a break.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .. import _reasons as reasons
from .._cfast.machine.guards import GuardOp
from .._errors import Unsupported
from ..graph.graph import Stage
from ..graph.symbolic import Int, Symbol, SymInt
from .history import Retrace
from .sources import Source

_ARITHMETIC = {
    *(GuardOp.CALL, GuardOp.BOX, GuardOp.UNBOX, GuardOp.HAS_TYPE, GuardOp.ARRAY, GuardOp.DIM),
    *(GuardOp.ADD, GuardOp.MULTIPLY, GuardOp.FLOOR_DIVIDE, GuardOp.MODULO),
    *(GuardOp.INT_EQUAL, GuardOp.INT_UNEQUAL, GuardOp.INT_AT_LEAST),
}
_MAX_REVISIONS = 8


def _sources(args: tuple[Any, ...]) -> Iterator[Source]:
    for arg in args:
        if type(arg) is Source:
            yield arg
        elif type(arg) is tuple:
            yield from _sources(arg)


class Stages(dict[Source, Stage]):
    def __init__(self) -> None:
        self._settled: set[Symbol] = set()  # whose values the code has shown

    def of_row(self, op: GuardOp, args: tuple[Any, ...]) -> Stage | None:
        stages = [self[source] for source in _sources(args) if source in self]
        if not stages:
            return None
        is_guess = op == GuardOp.IS and all(stage.is_predictable for stage in stages)
        if op not in _ARITHMETIC and not is_guess:
            raise Unsupported(reasons.ARRAY_BRANCH)
        return max(stages, key=Stage.reach)

    def _symbols(self, value: Int) -> set[Symbol]:
        terms = value.terms if isinstance(value, SymInt) else ()
        return {symbol for symbols in terms for symbol in symbols if symbol.origin in self}

    def position_of(self, value: Int) -> int:
        return max((self[symbol.origin].reach() for symbol in self._symbols(value)), default=-1)

    def refuse_to_guess(self, value: Int) -> None:
        """A size is likely to be neither 0 nor 1, but nothing is likely of any other number."""
        if not all(self[symbol.origin].is_predictable for symbol in self._symbols(value)):
            raise Unsupported(reasons.ARRAY_BRANCH)

    def is_zero_by_chance(self, value: Int) -> bool:
        symbols = self._symbols(value)
        return len(symbols) == 1 and not symbols <= self._settled

    def expect_zero(self, value: Int) -> None:
        """If the latest size in it was guessed otherwise, trace again with a better guess."""
        free = self._symbols(value) - self._settled
        if not (free and isinstance(value, SymInt)):
            return
        symbol = max(free)
        if not value.hint:
            self._settled.add(symbol)
            return
        factor, stage = value.terms.get((symbol,)), self[symbol.origin]
        if factor and not value.hint % factor and stage.is_predictable and stage.guess:
            size = symbol.hint - value.hint // factor
            if size >= 0 and len(stage.guess.sizes) < _MAX_REVISIONS:
                stage.guess.sizes.append(size)
                raise Retrace
