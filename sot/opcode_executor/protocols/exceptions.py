"""Raising and catching.

A handler is traced on the bet that nobody will need the real exception. If it leaves the frame,
outlives the graph, or its handler cannot be captured, the trace goes back to where it was raised
and Python raises it. So every traceback that can be seen is Python's own.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from ..._classes import is_static_type
from ..._errors import Handover, Unsupported, WillRaise
from ..._events import Blame
from ..._missing import MISSING
from ...ops import calls as rehearsals
from ..interpreter.blame import blame
from ..interpreter.snapshots import Snapshot, Stop
from ..interpreter.values import (
    ARGS,
    CAUSE,
    CONTEXT,
    SUPPRESSES,
    TRACEBACK,
    UNREAD,
    Instance,
    Simulated,
    Value,
    describe,
    is_plain,
)
from . import attributes, calls

if TYPE_CHECKING:
    from ..interpreter.frames import Frame
    from ..interpreter.tracer import Tracer

T = TypeVar("T")

_DETERMINISTIC = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
CALLERS = object()  # as a context: whatever the traced function's caller is handling


class Traceback(Simulated):
    """It can be passed around, and nothing else."""

    cls = types.TracebackType

    def __init__(self, origin: Snapshot, where: Blame) -> None:
        self.origin, self.where = origin, where

    def recipe(self) -> NoReturn:
        raise Stop(self.origin, Handover("an exception that was caught outlives the graph"))


class Raised(WillRaise):
    """An exception on its way up the simulated frames."""

    def __init__(self, reason: Unsupported, error: Instance, origin: Snapshot) -> None:
        super().__init__(str(reason), error.cls)
        self.error, self.origin, self.where = error, origin, reason.where


class Doubt(NamedTuple):
    """An exception that is followed only to learn whether it ends the call."""

    origin: Snapshot
    reason: Unsupported

    def stop(self) -> Stop:
        """It is caught. Python raises it and runs the handler, as after a side exit."""
        return Stop(self.origin, Handover(self.reason.reason))


def with_arguments(failure: WillRaise, args: Value) -> WillRaise:
    """Say what the `args` of a built-in's error are, in case its handler asks."""
    failure.arguments = args
    return failure


def confirmed(failure: WillRaise) -> WillRaise:
    """For a rehearsal of a built-in in which all that could make a difference is guarded."""
    error = failure.__context__
    if not isinstance(error, _DETERMINISTIC) or not is_static_type(type(error)):
        return failure
    args = error.args if is_plain(error.args) else None
    return with_arguments(WillRaise(str(failure), type(error)), args)


def rehearse(function: Callable[..., T], *args: Any) -> T:
    try:
        return rehearsals.rehearse(function, *args)
    except WillRaise as failure:
        raise confirmed(failure) from None


def is_caught(t: Tracer, failure: WillRaise, kind: type[BaseException]) -> bool:
    """Whether C code that catches one class of error catches this."""
    return failure.kind is not None and kind in attributes.mro(t, failure.kind)


def handled(t: Tracer) -> Value:
    """`sys.exception()`"""
    for frame in reversed(t.frames):
        if frame.handling is not None:
            return frame.handling
    return t.guards.call(sys.exception)


def details(t: Tracer, error: Instance) -> list[Value]:
    return [error.cls, error, error.slots[TRACEBACK]]


def _context(t: Tracer, error: Instance) -> Value:
    context = next((f.handling for f in reversed(t.frames) if f.handling is not None), CALLERS)
    if context is error:
        return error.slots.get(CONTEXT)
    if context is not CALLERS and TRACEBACK in error.slots:
        raise Unsupported("an exception is raised again while another is handled")  # cuts a cycle
    return UNREAD if TRACEBACK in error.slots else context


def _raise(
    t: Tracer, error: Instance, reason: Unsupported, is_certain: bool, chains: bool = True
) -> Raised:
    if not t.frames[0].resumable:
        raise Unsupported(reason.reason)
    if (origin := t.pin) is None:
        origin = Snapshot(t)
        origin.checks = len(t.guards.required)
    reason.where = reason.where or blame(t.frames)
    if not is_certain and t.doubt is None:
        t.journal.set(t, "doubt", Doubt(origin, reason))
    slots = {TRACEBACK: Traceback(origin, reason.where), **error.slots}
    if chains:
        slots[CONTEXT] = _context(t, error)
    t.journal.set(error, "slots", slots)
    return Raised(reason, error, origin)


def from_failure(t: Tracer, failure: WillRaise) -> Raised:
    """The exception for an operation that is simulated in place of C."""
    if isinstance(failure, Raised):
        return failure
    error = Instance(failure.kind or Exception)
    error.slots = {ARGS: UNREAD if failure.arguments is None else failure.arguments}
    return _raise(t, error, failure, is_certain=failure.kind is not None)


def instance(t: Tracer, value: Value) -> Instance:
    """What `raise value` raises."""
    value = t.resolve(value)
    if isinstance(value, type) and BaseException in attributes.mro(t, value):
        value = t.resolve(calls.call(t, value, []))
    if type(value) is not Instance or not issubclass(value.cls, BaseException):
        raise WillRaise(f"{describe(value)} is raised, which is no exception")
    return value


def throw(t: Tracer, value: Value, cause: Value = MISSING, chains: bool = True) -> Raised:
    error = instance(t, value)
    if cause is not MISSING:
        cause = None if t.resolve(cause) is None else instance(t, cause)
        t.journal.set(error, "slots", {**error.slots, CAUSE: cause, SUPPRESSES: True})
    # Raising an exception from outside changes it, in ways that only Python can.
    reason = WillRaise(f"{describe(error.cls)} is raised")
    return _raise(t, error, reason, error.source is None, chains)


def again(t: Tracer, error: Instance) -> Raised:
    """Let an exception go on after a handler."""
    traceback, reason = error.slots[TRACEBACK], WillRaise(f"{describe(error.cls)} is raised")
    reason.where = traceback.where
    return Raised(t.doubt.reason if t.doubt else reason, error, t.pin or traceback.origin)


def matches(t: Tracer, error: Instance, classes: Value) -> bool:
    if t.doubt is not None and error.source is None and error.slots.get(ARGS) is UNREAD:
        raise t.doubt.stop()
    classes = t.resolve(classes)
    candidates = [t.resolve(cls) for cls in (classes if type(classes) is tuple else [classes])]
    if not all(isinstance(c, type) and BaseException in attributes.mro(t, c) for c in candidates):
        raise WillRaise("an `except` names something that is no class of exception")
    return any(base is cls for base in attributes.mro(t, error.cls) for cls in candidates)


def enter_handler(t: Tracer, frame: Frame, raised: Raised) -> bool:
    """Go to the handler that covers the frame's position, if one does."""
    if (entry := frame.code.handler(frame.position)) is None:
        return False
    if frame.resumable and t.pin is None:
        t.journal.set(t, "pin", raised.origin)
    frame.stack = [*frame.stack[: entry.depth], *[frame.position] * entry.lasti, raised.error]
    frame.position = entry.target // 2
    return True
