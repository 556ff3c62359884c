"""Jumps, loops, calls, and the ways of leaving a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ...control import loops
from ...library.numpy import positions as array_positions
from ...protocols import calls, constants, containers, iteration, operators
from ...protocols.generators import Generator
from ..frames import Frame
from ..values import Iterator, Method, Value
from .table import is_null, operation

if TYPE_CHECKING:
    from ..tracer import Tracer


@operation("jump")
def _jump(t: Tracer, frame: Frame, target: int) -> None:
    ends_a_turn = frame.resumable and target <= frame.position  # which a handler may do
    if not t.is_block and (
        t.can_stop or (ends_a_turn and frame.position not in frame.cache.flow.depths)
    ):
        loops.before_jump(t, frame, target)
    frame.following = target


@operation("branch")
def _branch(t: Tracer, frame: Frame, details: tuple[bool, int]) -> None:
    if operators.truth(t, frame.stack.pop()) == details[0]:
        _jump(t, frame, details[1])


@operation("branch_or_pop")
def _branch_or_pop(t: Tracer, frame: Frame, details: tuple[bool, int]) -> None:
    if operators.truth(t, frame.stack[-1]) == details[0]:
        _jump(t, frame, details[1])
    else:
        frame.stack.pop()


@operation("iterate")
def _iterate(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(iteration.inner_iterator(t, frame.stack.pop()))


@operation("next")
def _next(t: Tracer, frame: Frame, details: tuple[int, int, int]) -> None:
    depth, target, effect_at_end = details
    iterator = t.resolve(frame.stack[-depth])
    if isinstance(iterator, Iterator):
        if t.can_stop and not t.is_block:
            loops.before_next(t, frame, iterator)
    elif frame.batch and frame.batch.left and frame.following == frame.start:
        frame.stack.append(frame.batch.next(t))
        return
    elif t.can_stop and iteration.can_be_turned(t, iterator):
        raise loops.PythonLoop("the loop began before this graph")
    item = iteration.advance(t, iterator)
    if item is not MISSING:
        frame.stack.append(item)
        return
    frame.following = target
    if effect_at_end < 0:
        frame.stack.pop()
    else:
        frame.stack.append(None)


@operation("send")
def _send(t: Tracer, frame: Frame, details: tuple[int, int, bool]) -> None:
    depth, target, pops_iterator = details
    sent = frame.stack.pop()
    value, is_done = iteration.delegate(t, t.resolve(frame.stack[-depth]), sent)
    if is_done:
        frame.following = target
        frame.pop(pops_iterator)
    frame.stack.append(value)


def _finish_call(t: Tracer, frame: Frame, args: list[Value], kwargs: dict[str, Value]) -> None:
    function, *receiver = (value for value in frame.pop(2) if not is_null(t, value))
    args, feeds_loop = [*receiver, *args], frame.code.starts_loop(frame.following)
    is_ndindex = feeds_loop and not kwargs and t.resolve(function) is np.ndindex
    if is_ndindex and (positions := array_positions.ndindex(t, args)) is not None:
        frame.stack.append(positions)
        return
    result = calls.call(t, function, args, kwargs, direct=True)
    if type(result) is Generator and feeds_loop:
        callee = t.resolve(function)
        callee = t.resolve(callee.function) if type(callee) is Method else callee
        result.is_unnamed = callee is result.frame.function
    frame.stack.append(result)


@operation("call")
def _call(t: Tracer, frame: Frame, details: tuple[int, tuple[str, ...] | None]) -> None:
    count, names = details
    names = constants.of(t, frame.stack.pop()) if names is None else names
    kwargs = dict(zip(names, frame.pop(len(names)), strict=True))
    _finish_call(t, frame, frame.pop(count - len(names)), kwargs)


@operation("call_unpacking")
def _call_unpacking(t: Tracer, frame: Frame, _: None) -> None:
    args, keywords = frame.pop(2)
    args = iteration.collect(t, args)
    kwargs = {} if is_null(t, keywords) else containers.mapping(t, keywords)
    if not all(type(name) is str for name in kwargs):
        raise WillRaise("a keyword is not a string")
    _finish_call(t, frame, args, kwargs)


@operation("return")
def _return(t: Tracer, frame: Frame, _: None) -> None:
    frame.result, frame.finished = frame.stack.pop(), True


@operation("yield")
def _yield(t: Tracer, frame: Frame, _: None) -> None:
    frame.result, frame.yielded_at = frame.stack.pop(), frame.position


@operation("unsupported")
def _unsupported(t: Tracer, frame: Frame, name: str) -> None:
    raise Unsupported("that kind of statement or expression is not translated")
