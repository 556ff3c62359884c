"""Raising exceptions, and the instructions of `except`, `finally` and `with` that see them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...._errors import WillRaise
from ...protocols import calls, exceptions
from ..frames import Frame
from ..values import Instance
from .table import is_null, operation

if TYPE_CHECKING:
    from ..tracer import Tracer


@operation("raise")
def _raise(t: Tracer, frame: Frame, count: int) -> None:
    if count:
        raise exceptions.throw(t, *frame.pop(count))
    if type(error := exceptions.handled(t)) is not Instance:
        raise WillRaise("the caller's exception is raised again")
    raise exceptions.again(t, error)


@operation("raise_again")
def _raise_again(t: Tracer, frame: Frame, _: None) -> None:
    raise exceptions.again(t, frame.stack.pop())


@operation("begin_handling")
def _begin_handling(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.insert(-1, frame.handling)
    t.journal.set(frame, "handling", frame.stack[-1])


@operation("end_handling")
def _end_handling(t: Tracer, frame: Frame, _: None) -> None:
    t.journal.set(frame, "handling", frame.stack.pop())


@operation("match_exception")
def _match_exception(t: Tracer, frame: Frame, _: None) -> None:
    classes = frame.stack.pop()
    frame.stack.append(exceptions.matches(t, frame.stack[-1], classes))


@operation("exit_with_exception")
def _exit_with_exception(t: Tracer, frame: Frame, slots: int) -> None:
    method, *receiver = (x for x in frame.stack[-3 - slots : -3] if not is_null(t, x))
    args = [*receiver, *exceptions.details(t, frame.stack[-1])]
    frame.stack.append(calls.call(t, method, args))
