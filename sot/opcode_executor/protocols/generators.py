"""Generators. Where one is needed that cannot be made real, the trace ends before it was made."""

from __future__ import annotations

import types
from typing import TYPE_CHECKING, Any, NoReturn

from ..._errors import Handover, Unsupported, WillRaise
from ..._missing import MISSING
from ..bytecode import assembler
from ..interpreter.blame import blame
from ..interpreter.snapshots import Snapshot, Stop
from ..interpreter.values import Instance, Iterator, Table, Value, describe
from . import exceptions

if TYPE_CHECKING:
    from ..interpreter.frames import Frame
    from ..interpreter.tracer import Tracer


class Generator(Iterator):
    """With another `cls`, it stands in for an iterator that is written in C."""

    cls: type = types.GeneratorType

    def __init__(
        self, t: Tracer, frame: Frame, args: list[Value], kwargs: dict[str, Value]
    ) -> None:
        self.frame, self.has_begun = frame, False
        # From Python 3.15 a generator expression has already begun its argument, on its stack.
        self.args, self.kwargs = tuple(frame.stack[:1] or args), kwargs
        self.is_unnamed = False  # whether only a `for` refers to it
        self.origin = t.pin or (Snapshot(t) if t.frames[0].resumable else None)
        self.where = blame(t.frames)
        if frame.code.catches:
            t.journal.set(t, "generators", (*t.generators, self))

    @property
    def needs_closing(self) -> bool:
        """Whether it would run a handler if it died now, which only a real one can do."""
        frame = self.frame
        return not frame.finished and frame.code.has_cleanup(frame.yielded_at)

    def recipe(self) -> tuple[Value, ...]:
        frame = self.frame
        if self.cls is not types.GeneratorType or frame.handling is not None:
            self.give_up()
        if frame.finished:
            return _finished, frame.function
        if not self.has_begun:
            return _begin, frame.function, self.args, Table(self.kwargs)
        if frame.yielded_at not in frame.cache.flow.depths:
            self.give_up()
        revival = assembler.Revival(frame.cache.flow, frame.yielded_at)
        return revival, frame.function, (*frame.slots, *frame.stack)

    def drop(self, t: Tracer) -> None:
        """A `for` has been left early."""
        if self.is_unnamed and self.needs_closing:
            try:
                self.close(t)
            except WillRaise:
                raise Unsupported("a generator fails as it is dropped") from None

    def give_up(self) -> NoReturn:
        reason = Unsupported(f"the generator {describe(self.frame.function)} is handed on half run")
        if self.cls is not types.GeneratorType:
            reason = Handover(f"{describe(self.cls)} outlives the graph")
        reason.where = self.where
        raise reason if self.origin is None else Stop(self.origin, reason)

    def resume(self, t: Tracer, sent: Value = None, thrown: Value = MISSING) -> Value:
        """What it yields next, or else MISSING, with what it returned left as `frame.result`."""
        frame = self.frame
        if frame in t.frames:
            raise WillRaise("the generator is already running")
        if not self.has_begun and t.resolve(sent) is not None:
            raise WillRaise("a value is sent to a generator that has not begun")
        if frame.finished:
            if thrown is not MISSING:
                raise Unsupported("an exception is thrown into a finished generator")
            frame.result = None
            return MISSING
        for field in ("position", "yielded_at", "finished"):
            t.journal.set(frame, field, getattr(frame, field))
        t.journal.set(self, "has_begun", True)
        t.journal.set(frame, "slots", frame.slots[:])
        t.journal.set(frame, "stack", [*frame.stack, sent])
        try:
            item = t.run(frame, None if thrown is MISSING else self._throw(t, thrown))
        except WillRaise as failure:
            frame.finished = True
            is_stop = exceptions.is_caught(t, failure, StopIteration)
            if is_stop or self.cls is not types.GeneratorType:
                raise WillRaise(f"{failure}, in a generator") from None
            raise
        return MISSING if frame.finished else item

    def _throw(self, t: Tracer, thrown: Value) -> exceptions.Raised:
        frame = self.frame
        if frame.code.delegates(frame.position) or frame.handling is not None:
            raise Unsupported("an exception is thrown into a `yield from` or a handler")
        frame.position = frame.yielded_at
        return exceptions.throw(t, thrown, chains=False)

    def next(self, t: Tracer) -> Value:
        return self.resume(t)

    def close(self, t: Tracer) -> Value:
        """What it returns on being closed, or None."""
        frame = self.frame
        if not (self.needs_closing or frame in t.frames or frame.code.delegates(frame.position)):
            t.journal.set(frame, "finished", True)
        if frame.finished:
            return None
        try:
            item = self.resume(t, thrown=GeneratorExit)
        except WillRaise as failure:
            if not exceptions.is_caught(t, failure, GeneratorExit):
                raise
            return None
        if item is not MISSING:
            raise WillRaise("a generator ignores GeneratorExit")
        return frame.result


def _begin(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def _finished(function: Any) -> Any:
    generator: Any = (item for item in [None])
    generator.__name__, generator.__qualname__ = function.__name__, function.__qualname__
    generator.close()
    return generator


def refuse_real(t: Tracer, generator: Value) -> NoReturn:
    """Only Python can run a real generator. If a graph handed it over, that is no new break."""
    is_generator = type(generator) is Instance and generator.cls is types.GeneratorType
    if is_generator and t.guards.pin(t.guards.call(assembler.is_revived, generator.source)):
        raise Handover("the generator began before this graph")
    raise Unsupported(f"the next item comes from {describe(generator)}")


def item_or_stop(iterator: Value, item: Value) -> Value:
    """Turn the end of an iteration into the exception that `next` raises."""
    if item is not MISSING:
        return item
    result = iterator.frame.result if type(iterator) is Generator else None
    failure = WillRaise("the iterator is exhausted", StopIteration)
    raise exceptions.with_arguments(failure, () if result is None else (result,))
