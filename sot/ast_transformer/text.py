"""Strings that show traced values. Each holds a mark where the program will put the text."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..program.builder import MARK
from ..program.errors import refusal, user_place
from .trace import current_trace, needed_trace

_READING = """__eq__ __ne__ __lt__ __le__ __gt__ __ge__ __hash__ __len__ __contains__ __getitem__
    __iter__ count encode endswith find index isdigit partition rfind rsplit split
    startswith"""


class Marked(str):
    """A string with marks in it. The user's code cannot look into it, since it would see those."""

    __slots__ = ()

    def __add__(self, other: str) -> Any:
        return marked(str.__add__(self, other))

    def __radd__(self, other: str) -> Any:
        return marked(str.__add__(other, self)) if isinstance(other, str) else NotImplemented

    def __bool__(self) -> bool:
        return True


def _refusing(name: str) -> Callable[..., Any]:
    def method(self: Marked, *args: Any, **kwargs: Any) -> Any:
        place, caller = user_place(), sys._getframe(1).f_code
        if current_trace() and place and place.filename == caller.co_filename:
            reason = "this looks into a string that shows a value which is unknown while tracing:"
            raise refusal(reason, "Use the value itself")
        return getattr(str, name)(self, *args, **kwargs)

    return method


for _name in _READING.split():
    setattr(Marked, _name, _refusing(_name))


def marked(text: str) -> str:
    return Marked(text) if type(text) is str and MARK.search(text) else text


class Shown:
    """Formats as the traced value will."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def _mark(self, function: str, *args: Any) -> str:
        trace = needed_trace()
        return trace.show(trace.built(self._value), function, *trace.built(args))

    def __str__(self) -> str:
        return self._mark("str")

    def __repr__(self) -> str:
        return self._mark("repr")

    def __format__(self, spec: str) -> str:
        return self._mark("format", spec)


def shown(value: Any) -> Any:
    trace = current_trace()
    return Shown(value) if trace and trace.can_show(value) else value


def interpolated(template: str, values: Any) -> Any:
    """`template % values`"""
    trace = current_trace()
    if trace and trace.can_show(values):
        return marked(trace.show(template, "mod", trace.built(values)))
    return marked(template % values)
