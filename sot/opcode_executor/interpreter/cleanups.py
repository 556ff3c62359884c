"""Whether an error in the current step would run any of the user's `except`, `finally` or `with`.

A plan that fails with no state to go back to raises its error where the graph began, and applies
none of its effects. sot's own handlers only undo such effects, so nobody misses those.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from ..._missing import MISSING
from ..bytecode import origin
from .values import Function, Method

if TYPE_CHECKING:
    from .frames import Frame
    from .tracer import Tracer

# One does nothing, and the other leaves everything to a generator, which is asked itself.
_PASSIVE_EXITS = (
    contextlib.nullcontext.__exit__.__code__,
    contextlib._GeneratorContextManager.__exit__.__code__,
)


def _is_passive_with(t: Tracer, frame: Frame, depth: int) -> bool:
    """Whether the `with` at this depth of the stack began in this graph, and handles nothing."""
    method = next(x for x in reversed(frame.stack[:depth]) if x is not MISSING)
    if type(method) is not Method or t.inputs.origin(method) is not None:
        return False
    function = t.resolve(method.function)
    return isinstance(function, Function) and (
        function.code in _PASSIVE_EXITS or origin.is_sots(function.code)
    )


def _has_cleanup(t: Tracer, frame: Frame, position: int) -> bool:
    code = frame.code
    if not code.catches or (origin.is_sots(frame.function.code) and not frame.start):
        return False
    while (entry := code.handler(position)) is not None:
        if code.unit(position := entry.target // 2).name == "PUSH_EXC_INFO" and not (
            code.is_with(position) and _is_passive_with(t, frame, entry.depth)
        ):
            return True
    return False


def would_run(t: Tracer) -> bool:
    waiting = (x.frame for x in t.generators if x.needs_closing and x.frame not in t.frames)
    return any(_has_cleanup(t, frame, frame.position) for frame in t.frames) or any(
        _has_cleanup(t, frame, frame.yielded_at) for frame in waiting
    )
