"""Operations on the stack, locals, cells and globals."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....guards.sources import ROOT, Source
from ...protocols import attributes, containers, scopes
from ...protocols.generators import Generator
from ..frames import Frame
from ..values import Cell, Value
from .table import is_null, operation

if TYPE_CHECKING:
    from ..tracer import Tracer


def _let_go(t: Tracer, value: Value, to_free_it: bool = False) -> None:
    """A resumed frame may hold the last reference to what it started with."""
    if type(value) is Source and value.op == ROOT and t.frames[-1].start and t.can_stop:
        t.let_go(value.value)
        if to_free_it and value.value is not MISSING:
            t.safepoints.put_off()


@operation("constant")
def _constant(t: Tracer, frame: Frame, value: Value) -> None:
    frame.stack.append(value)


@operation("null")
def _null(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(MISSING)


@operation("pop")
def _pop(t: Tracer, frame: Frame, _: None) -> None:
    _let_go(t, value := frame.stack.pop())
    if type(value) is Generator:
        value.drop(t)


@operation("copy")
def _copy(t: Tracer, frame: Frame, depth: int) -> None:
    frame.stack.append(frame.stack[-depth])


@operation("swap")
def _swap(t: Tracer, frame: Frame, depth: int) -> None:
    frame.stack[-1], frame.stack[-depth] = frame.stack[-depth], frame.stack[-1]


@operation("load")
def _load(t: Tracer, frame: Frame, slot: int) -> None:
    if is_null(t, frame.slots[slot]):
        raise WillRaise(f"{frame.code.slot_names[slot]} is unbound", UnboundLocalError)
    frame.stack.append(frame.slots[slot])


@operation("take")
def _take(t: Tracer, frame: Frame, slot: int) -> None:
    frame.stack.append(frame.slots[slot])
    frame.slots[slot] = MISSING


@operation("store")
def _store(t: Tracer, frame: Frame, slot: int) -> None:
    _let_go(t, frame.slots[slot], to_free_it=frame.stack[-1] is None or frame.stack[-1] is MISSING)
    frame.slots[slot] = frame.stack.pop()


@operation("make_cell")
def _make_cell(t: Tracer, frame: Frame, slot: int) -> None:
    frame.slots[slot] = Cell(frame.slots[slot])


@operation("load_cell")
def _load_cell(t: Tracer, frame: Frame, slot: int) -> None:
    frame.stack.append(containers.read_cell(t, t.resolve(frame.slots[slot])))


@operation("store_cell")
def _store_cell(t: Tracer, frame: Frame, slot: int) -> None:
    containers.write_cell(t, t.resolve(frame.slots[slot]), frame.stack.pop())


@operation("load_global")
def _load_global(t: Tracer, frame: Frame, name: str) -> None:
    frame.stack.append(scopes.load_global(t, frame.function, name))


@operation("store_global")
def _store_global(t: Tracer, frame: Frame, name: str) -> None:
    scopes.store_global(t, frame.function, name, frame.stack.pop())


@operation("import_from")
def _import_from(t: Tracer, frame: Frame, name: str) -> None:
    if (value := attributes.get(t, frame.stack[-1], name)) is MISSING:
        raise Unsupported(f"{name} is imported")
    frame.stack.append(value)


@operation("import")
def _import(t: Tracer, frame: Frame, name: str) -> None:
    frame.stack.append(scopes.import_module(t, frame.function, name, *frame.pop(2)))
