"""The table of handlers, by the name of their neutral operation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...._missing import MISSING
from ....guards.sources import ROOT, Source
from ..frames import Frame
from ..values import Value

if TYPE_CHECKING:
    from ..tracer import Tracer

Handler = Callable[["Tracer", Frame, Any], None]
HANDLERS: dict[str, Handler] = {}


def operation(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: HANDLERS.setdefault(name, handler)


def is_null(t: Tracer, value: Value) -> bool:
    """A resumed frame may start with empty slots. Nothing else from outside can be empty."""
    if type(value) is Source and value.op == ROOT and t.frames[0].start:
        return t.guards.is_missing(value)
    return value is MISSING
