"""Making exceptions and looking at them, and the methods of generators."""

from __future__ import annotations

import builtins
import sys
import types
from typing import TYPE_CHECKING, Any

from ...._errors import Unsupported
from ...._missing import MISSING
from ...interpreter.values import ARGS, Instance, Value, describe
from ...protocols import attributes, calls, exceptions, natives, text
from ...protocols.generators import Generator, item_or_stop, refuse_real
from ..registry import handles, handles_each

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

# These take their arguments apart, or choose their class by them.
_ELABORATE = (SyntaxError, UnicodeError, BaseExceptionGroup)
_CLASSES: list[Any] = [
    cls
    for cls in dict.fromkeys(x for x in vars(builtins).values() if isinstance(x, type))
    if issubclass(cls, BaseException) and not issubclass(cls, _ELABORATE)
]
_MAX_ARGUMENTS = 8
_CLOSE_GIVES_RESULT = sys.version_info >= (3, 13)

handles_each(*_CLASSES)(lambda t, cls, /, *args: calls.construct(t, cls, [*args], {}))


@handles_each(*(cls.__new__ for cls in _CLASSES))
def _new(t: Tracer, new: Any, cls: Value, /, *args: Value, **_: Value) -> Value:
    error = calls.new_instance(t, t.resolve(cls), new)
    if issubclass(error.cls, _ELABORATE) or (
        issubclass(error.cls, OSError)
        and (len(args) > 1 or not natives.is_inherited(t, error.cls, "__init__"))
    ):
        raise Unsupported(f"{describe(error.cls)} is made")
    error.slots = {ARGS: args}
    return error


@handles(*(cls.__init__ for cls in _CLASSES))
def _initialise(t: Tracer, error: Value, /, *args: Value) -> None:
    if error.source is not None or len(args) > _MAX_ARGUMENTS:
        raise Unsupported(f"{describe(error)} is initialised")
    t.journal.set(error, "native", args)
    t.journal.set(error, "slots", {**error.slots, ARGS: args})


@handles_each(BaseException.__str__, KeyError.__str__)
def _message(t: Tracer, method: Any, error: Value, /) -> Value:
    args = t.resolve(natives.read_field(t, error, ARGS))
    if len(args) != 1:
        return text.render(t, str, args) if args else ""
    return text.convert(t, repr if method is KeyError.__str__ else str, args[0])


@handles_each(OSError.__str__, ImportError.__str__, NameError.__str__, AttributeError.__str__)
def _message_of_new(t: Tracer, method: Any, error: Value, /) -> Value:
    if error.source is not None and method is not BaseException.__str__:
        raise Unsupported(f"{describe(error)} is shown")
    return _message(t, method, error)


@handles(BaseException.__repr__)
def _show(t: Tracer, error: Value, /) -> Value:
    args = t.resolve(natives.read_field(t, error, ARGS))
    name = attributes.require(t, error.cls, "__name__")
    if len(args) == 1:
        return text.join(t, "", [name, "(", text.convert(t, repr, args[0]), ")"])
    return text.join(t, "", [name, text.render(t, repr, args)])


handles(sys.exception)(exceptions.handled)


@handles(sys.exc_info)
def _exc_info(t: Tracer, /) -> Value:
    error = exceptions.handled(t)
    if type(error) is not Instance:
        return t.guards.call(sys.exc_info)
    return tuple(exceptions.details(t, error))


def _generator(t: Tracer, value: Value) -> Generator:
    if type(value) is not Generator:
        refuse_real(t, value)
    return value


@handles(types.GeneratorType.__next__, types.GeneratorType.send)
def _send(t: Tracer, generator: Value, value: Value = None, /) -> Value:
    return item_or_stop(generator, _generator(t, generator).resume(t, value))


@handles(types.GeneratorType.throw)
def _throw(
    t: Tracer, generator: Value, error: Value, value: Value = MISSING, trace: Value = None, /
) -> Value:
    if value is not MISSING:  # the old form, which `contextlib` uses while it gives no warning
        is_parts = type(value) is Instance and value.cls is error
        if not is_parts or sys.version_info >= (3, 12) or type(trace) is not exceptions.Traceback:
            raise Unsupported("an exception is thrown in parts")
        error = value
    return item_or_stop(generator, _generator(t, generator).resume(t, thrown=error))


@handles(types.GeneratorType.close)
def _close(t: Tracer, generator: Value, /) -> Value:
    result = _generator(t, generator).close(t)
    return result if _CLOSE_GIVES_RESULT else None


handles(types.GeneratorType.__iter__)(lambda t, generator, /: generator)
