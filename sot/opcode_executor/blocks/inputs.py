"""What a block assumes of the values that it reads, where that differs from a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from ... import _reasons as reasons
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.procedure import copy_attributes
from ..._errors import Unsupported
from ...compiler.procedures.unrolling import MAX_SIZE
from ...graph.graph import Stage
from ...graph.symbolic import Int
from ...guards.history import History
from ...guards.recorder import Guards
from ...guards.sources import Source
from ..interpreter.inputs import Inputs
from ..interpreter.values import Value

_FEW_LAYOUTS = 3


class ShapeHistory(History):
    """A small array is worth a version for each of a few layouts, since only those are unrolled."""

    most_specialisations = 3

    def __init__(self) -> None:
        super().__init__()
        self.layouts: dict[str, set[Any]] = {}
        self.is_fixing = False

    def varies(self, name: str, value: int, is_steady: bool = False) -> bool:
        return super().varies(name, value, is_steady) and not self.is_fixing


class BlockGuards(Guards):
    def instance_dict(self, instance: Source) -> Source | None:
        """Before 3.13, an instance whose dict has been asked for is slower in Python for good."""
        if (copy := copy_attributes(instance.value)) is None:
            return super().instance_dict(instance)
        return self._row(GuardOp.INSTANCE_DICT, (instance,), copy)

    def late(self, stage: Stage, example: Any, label: str) -> NoReturn:
        """The next block will have the real value."""
        raise Unsupported(reasons.ARRAY_CONTENTS)


class BlockInputs(Inputs):
    """An int is taken to vary, but for the settings that library code reads."""

    history: ShapeHistory
    is_in_library: Callable[[], bool]
    fixes_shapes = False

    def size(self, source: Source, name: str | None = None) -> Int:
        return self.guards.symbol(source, is_size=True)

    def _read_int(self, source: Source) -> Value:
        if not self.is_in_library():
            self.counters.add(source)
        return super()._read_int(source)

    def _read_array(self, source: Source) -> Value:
        real, history = source.value, self.history
        if real.size > MAX_SIZE or not self.fixes_shapes:
            return super()._read_array(source)
        seen = history.layouts.setdefault(str(source), set())
        seen.add((real.shape, real.strides))
        history.is_fixing = len(seen) <= _FEW_LAYOUTS
        try:
            return super()._read_array(source)
        finally:
            history.is_fixing = False
