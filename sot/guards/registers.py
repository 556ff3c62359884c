"""Numbers the sources that an entry uses, and packs the rows that compute them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import _reasons as reasons
from .._cfast.machine.guards import GuardOp
from .._errors import RunPlain
from ..graph.graph import Stage
from ..graph.symbolic import Int
from .recorder import Guards
from .sources import CONSTANT, INT_CONSTANT, Source


class Registers:
    """Roots and constants get negative numbers, and computed values count up from 0."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self.constants: list[Any] = []
        self.int_constants: list[int] = []
        self.objects = self.ints = 0
        self._numbers = {root: -1 - index for index, root in enumerate(guards.roots)}

    def new_object(self) -> int:
        self.objects += 1
        return self.objects - 1

    def of(self, source: Source) -> int:
        number = self._numbers.get(source)
        if number is None:
            if source.op == CONSTANT:
                self.constants.append(source.value)
                number = -len(self.guards.roots) - len(self.constants)
            elif source.op == INT_CONSTANT:
                self.int_constants.append(source.value)
                number = -len(self.int_constants)
            elif isinstance(source.op, int) and source.op >= GuardOp.IS:
                number = 0
            elif isinstance(source.op, int) and source.op >= GuardOp.UNBOX:
                number, self.ints = self.ints, self.ints + 1
            else:
                number = self.new_object()
            self._numbers[source] = number
        return number

    def computed(self) -> dict[Source, int]:
        """The numbers of the sources that are neither roots nor constants."""
        return {source: number for source, number in self._numbers.items() if number >= 0}

    def of_int(self, value: Int) -> int:
        return self.of(self.guards.integer(value))

    def of_constant(self, value: object) -> int:
        return self.of(self.guards.constant(value))

    def _field(self, arg: Any) -> Any:
        if isinstance(arg, tuple):
            return [self._field(item) for item in arg]
        return self.of(arg) if isinstance(arg, Source) else arg

    def pack_guards(self, stages: Iterable[Stage] = ()) -> dict[Stage | None, list[Any]]:
        """The rows for each stage, and under None those for the start of the call.

        Call it last: reads that nothing uses are left out.
        """
        guards = self.guards
        guards.drop_implied()
        programs: dict[Stage | None, list[Any]] = {stage: [] for stage in (None, *stages)}
        packed = []
        for source in reversed(guards.rows):
            stage, is_used = guards.stages.get(source), source in self._numbers
            if stage in programs and (is_used or source in guards.required):
                programs[stage].append((source.op, self.of(source), *map(self._field, source.args)))
                packed += [source] * (stage is None)
            elif is_used:
                raise RunPlain(reasons.ARRAY_CONTENTS)
        guards.packed = packed[::-1]
        return {stage: rows[::-1] for stage, rows in programs.items()}
