"""`print` and `logging`, whose output waits until the graph is left, in order with its effects.

That cannot be told from the real thing as long as writing runs none of the program's own code.
"""

from __future__ import annotations

import io
import sys
from typing import TYPE_CHECKING, Any

from .... import _reasons as reasons
from ...._errors import FirstUse, Handover, Unsupported, WillRaise
from ...._missing import MISSING
from ...bytecode import origin
from ...interpreter.values import Instance, Method, Table, Value, describe
from ...protocols import attributes, calls, numbers, operators, text
from ..registry import handles, handles_each, once_imported

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_STREAMS: tuple[Any, ...] = (io.TextIOWrapper, io.StringIO)
_WRITES = [stream.write for stream in _STREAMS]
_UNFIT, _MEMORY, _FILE = range(3)


def _destination(stream: Any, sample: str) -> int:
    """Where a built-in stream would put this text, if it would take it."""
    if isinstance(stream, io.StringIO):
        return _UNFIT if io.StringIO.closed.__get__(stream) else _MEMORY
    buffer = stream.buffer
    raw = buffer.raw if type(buffer) in (io.BufferedWriter, io.BufferedRandom) else buffer
    if type(raw) not in (io.FileIO, io.BytesIO) and not _is_foreign(type(raw)):
        return _UNFIT
    if raw.closed or not raw.writable():
        return _UNFIT
    try:
        sample.isascii() or sample.encode(stream.encoding, stream.errors)
    except UnicodeError:
        return _UNFIT
    return _MEMORY if type(raw) is io.BytesIO else _FILE


def _is_foreign(cls: type) -> bool:
    """Whether it is Python's own or an installed package's, and so knows nothing of the program."""
    module = sys.modules.get(cls.__module__)
    filename = getattr(module, "__file__", None)
    if filename is None:
        return cls.__module__ in sys.builtin_module_names
    return origin.is_standard_file(filename) or origin.is_installed_file(filename)


def _defer_to_stream(t: Tracer, method: Any, stream: Instance, *args: Value) -> None:
    assert stream.source is not None
    sample = text.shadow(args[0]) if args else t.guards.constant("")
    destination = t.guards.pin(t.guards.call(_destination, stream.source, sample))
    is_watched = destination == _FILE and any(f.code.has_except(f.position) for f in t.frames)
    if destination == _UNFIT or is_watched:
        raise Unsupported("writing to this stream may fail, or run the program's code")
    # An error such as a broken pipe must find the program where Python would have left it.
    if destination == _FILE and any(f.code.has_cleanup(f.position) for f in t.frames):
        raise Handover("a write that may fail is in a `with` or a `try`")
    t.journal.record("call", method, stream, *args, is_output=True)
    if destination == _FILE:
        t.journal.set(t.safepoints, "may_fail", True)


@handles_each(*_WRITES)
def _write(t: Tracer, method: Any, stream: Value, string: Value, /) -> Value:
    if attributes.class_of(t, string) is not str:
        raise WillRaise("a stream is given something that is not a plain string")
    string = text.freeze(t, string)
    _defer_to_stream(t, method, stream, string)
    return text.apply(t, len, [string])


@handles_each(*(stream.flush for stream in _STREAMS))
def _flush(t: Tracer, method: Any, stream: Value, /) -> None:
    if not issubclass(stream.cls, _STREAMS):
        raise Unsupported(f"{describe(stream)} is flushed")
    _defer_to_stream(t, method, stream)


def _text_option(t: Tracer, value: Value, default: str) -> Value:
    if (cls := attributes.class_of(t, value)) not in (str, type(None)):
        raise WillRaise("`sep` or `end` is not a plain string")
    return value if cls is str else default


@handles(print)
def _print(
    t: Tracer,
    *args: Value,
    sep: Value = None,
    end: Value = None,
    file: Value = None,
    flush: Value = False,
) -> None:
    flushes, stream = operators.truth(t, flush), t.resolve(file)
    if stream is None:
        stream = t.resolve(attributes.require(t, t.guards.constant(sys), "stdout"))
    if stream is None:
        return
    sep, end = _text_option(t, sep, " "), _text_option(t, end, "\n")
    pieces = [*(piece for arg in args for piece in (sep, arg)), end][bool(args) :]
    write = t.resolve(attributes.require(t, stream, "write"))
    is_builtin = type(write) is Method and any(write.function is method for method in _WRITES)
    if is_builtin and not any(text.is_object(t, arg) for arg in args):
        pieces = [text.join(t, "", [text.convert(t, str, piece) for piece in pieces])]
    for piece in pieces:
        calls.call(t, attributes.require(t, stream, "write"), [text.convert(t, str, piece)])
    if flushes:
        calls.call(t, attributes.require(t, stream, "flush"), [])


# Logging


def _only_shows(handler: Any, logging: Any) -> bool:
    stream = vars(handler).get("stream")
    parts = (handler, handler.formatter, stream)
    return (
        isinstance(handler, logging.StreamHandler | logging.NullHandler)
        and not handler.filters
        and all(_is_foreign(type(part)) for part in parts)
        and not any(name in vars(handler) for name in ("handle", "emit", "format"))
    )


def _is_ordinary(logger: Any) -> bool:
    """Whether its records are only formatted and written."""
    logging = sys.modules["logging"]
    if logger.filters or logging.getLogRecordFactory() is not logging.LogRecord:
        return False
    handlers = []
    while logger is not None:
        if type(logger) not in (logging.Logger, logging.RootLogger):
            return False
        handlers += logger.handlers
        logger = logger.parent if logger.propagate else None
    handlers = handlers or [logging.lastResort]
    return all(each is None or _only_shows(each, logging) for each in handlers)


def _emit(logger: Any, level: int, message: Any, args: Any, place: tuple[str, int, str]) -> None:
    filename, line, function = place
    logger.handle(
        logger.makeRecord(logger.name, level, filename, line, message, args, None, function)
    )


def _ask(t: Tracer, question: Any, logger: Value, *args: Value) -> bool:
    logging, logger = sys.modules["logging"], t.resolve(logger)
    if type(logger) is not Instance or logger.cls not in (logging.Logger, logging.RootLogger):
        raise Unsupported(f"{describe(logger)} is used as a logger")
    table = attributes.table_of(t, logger)
    if logger.source is None or type(table) is not Table or table.changed:
        raise Unsupported("a logger is used after it was changed")
    return bool(t.guards.pin(t.guards.call(question, logger.source, *args)))


def _level(t: Tracer, level: Value) -> Value:
    return t.guards.boxed(numbers.to_index(t, level))


def _log(
    t: Tracer,
    logger: Value,
    level: Value,
    msg: Value,
    args: Value,
    exc_info: Value = None,
    extra: Value = None,
    stack_info: Value = False,
    stacklevel: Value = 1,
) -> None:
    if any(operators.truth(t, option) for option in (exc_info, extra, stack_info)):
        raise Unsupported("a log record is given a traceback or extra fields")
    if not _ask(t, _is_ordinary, logger):
        raise Unsupported(reasons.LOG_HANDLER)
    own_file = sys.modules["logging"].Logger._log.__code__.co_filename
    callers = [frame for frame in t.frames if frame.cache.filename != own_file]
    if not 0 < (depth := numbers.to_fixed_index(t, stacklevel)) <= len(callers):
        raise Unsupported("a log record names a caller of the translated function")
    place = (*t.where(callers[-depth])[:2], callers[-depth].function.code.co_name)
    message = text.freeze(t, msg), text.freeze(t, args)
    t.journal.record("call", _emit, logger, _level(t, level), *message, place, is_output=True)


def _existing_logger(name: str | None) -> Any:
    logging = sys.modules["logging"]
    logger = (
        logging.root if name in (None, "", "root") else logging.root.manager.loggerDict.get(name)
    )
    return logger if isinstance(logger, logging.Logger) else MISSING


def _get_logger(t: Tracer, name: Value = None) -> Value:
    if type(name := t.resolve(name)) not in (str, type(None)):
        raise WillRaise("a logger's name is not a string")
    logger = t.guards.call(_existing_logger, t.guards.constant(name))
    if t.guards.is_missing(logger):
        raise FirstUse("a logger is made")
    return logger


@once_imported("logging")
def _register() -> None:
    logging = sys.modules["logging"]
    is_enabled = logging.Logger.isEnabledFor  # it fills a cache, which nobody can tell
    handles(is_enabled)(lambda t, logger, level: _ask(t, is_enabled, logger, _level(t, level)))
    handles(logging.Logger._log)(_log)
    handles(logging.getLogger)(_get_logger)
