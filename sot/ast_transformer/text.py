"""Strings that show traced values. Each holds a mark where the program will put the text."""

from __future__ import annotations

from typing import Any

from .trace import current_trace, needed_trace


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
        return trace.show(template, "mod", trace.built(values))
    return template % values
