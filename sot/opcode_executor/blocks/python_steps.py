"""Instructions that a block leaves to Python's own functions, whatever their operands are."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._cfast.machine import generic
from ..._cfast.machine.procedure import MAX_OPERANDS
from ..._missing import MISSING
from ...guards.sources import Source
from ..bytecode.decoder import Unit
from ..bytecode.flow import SEES_ALL_LOCALS
from ..interpreter.frames import Frame
from ..interpreter.values import Method, Value
from ..protocols.operators import SYMBOLS

RESULT: Any = object()  # stands on the stack for what the call gives
_BY_SYMBOL = {symbol: function for function, symbol in SYMBOLS.items()}
_OF_THE_STACK = {
    "get_item": (operator.getitem, 2),
    "format": (format, 2),
    "iterate": (iter, 1),
    "list_to_tuple": (tuple, 1),
    "to_bool": (operator.truth, 1),
}


class Outcome(NamedTuple):
    """How the frame goes on if the result is `when`, or in any other case if that is None."""

    when: Any
    position: int
    stack: list[Value]


class PythonStep(NamedTuple):
    """Without a function, the first operand is called."""

    function: Any
    operands: Sequence[Value]
    outcomes: Sequence[Outcome]
    keywords: tuple[str, ...] = ()
    takes_truth: bool = False


def real(value: Value) -> Any:
    """The object that it is in the traced run, if it is from outside."""
    return value.value if type(value) is Source else value


def _pop(stack: list[Value], count: int) -> list[Value]:
    values = stack[len(stack) - count :]
    del stack[len(stack) - count :]
    return values


def _callee(stack: list[Value]) -> list[Value] | None:
    """What is called, and the receiver if there is one."""
    function, *receiver = (value for value in _pop(stack, 2) if value is not MISSING)
    called = real(function)
    if (type(called) is type(len) and called.__name__ in SEES_ALL_LOCALS) or called is super:
        return None  # it looks at a frame that runs
    if type(function) is Method and function.source is None and not receiver:
        return [function.function, function.receiver]
    return [function, *receiver]


def _call(stack: list[Value], name: str, argument: Any) -> tuple[Any, ...] | None:
    """The function, the operands, any keywords, and whether the result is pushed."""
    if name in _OF_THE_STACK:
        return _OF_THE_STACK[name][0], _pop(stack, _OF_THE_STACK[name][1]), (), True
    match name:
        case "get_attribute":
            return getattr, [stack.pop(), argument], (), True
        case "set_attribute":
            value, owner = _pop(stack, 2)
            function, given = (delattr, []) if value is MISSING else (setattr, [value])
            return function, [owner, argument, *given], (), False
        case "set_item":
            value, container, key = _pop(stack, 3)
            return operator.setitem, [container, key, value], (), False
        case "delete_item":
            return operator.delitem, _pop(stack, 2), (), False
        case "binary":
            return _BY_SYMBOL[argument], _pop(stack, 2), (), True
        case "unary" | "convert":
            return argument, [stack.pop()], (), True
        case "contains":
            return generic.lacks if argument else operator.contains, _pop(stack, 2)[::-1], (), True
        case "build_set" | "build_string":
            return getattr(generic, name), _pop(stack, argument), (), True
        case "build_dict":
            return generic.build_dict, _pop(stack, 2 * argument), (), True
        case "add_to":
            method, count, depth = argument
            args = _pop(stack, count)
            return method, [stack[-depth], *args], (), False
        case "call":
            count, names = argument
            names = stack.pop() if names is None else names
            args, callee = _pop(stack, count), _callee(stack)
            return (
                callee and type(names) is tuple and (None, [*callee, *args], names, True)
            ) or None
        case "call_unpacking":
            args, keywords = _pop(stack, 2)
            given = [value.value if type(value) is Source else None for value in (args, keywords)]
            if (callee := _callee(stack)) is None or (
                given[0] is not None and not _is_plain(given)
            ):
                return None
            keywords = None if keywords is MISSING else keywords
            return generic.call_unpacking, [*callee, args, keywords], (), True
    return None


def _is_plain(given: list[Any]) -> bool:
    """Otherwise the message of an error might not be Python's own."""
    return hasattr(type(given[0]), "__iter__") and type(given[1]) in (dict, type(None))


def _is_tuple(value: Value) -> bool:
    return type(real(value)) is tuple


def _branch(frame: Frame, unit: Unit, stack: list[Value], name: str, argument: Any) -> PythonStep:
    if name == "next":
        depth, target, _ = argument
        end = frame.code.skip_loop_cleanup(target)
        finished = Outcome(MISSING, end, stack[: frame.cache.flow.depths[end]])
        return PythonStep(
            next, [stack[-depth]], [finished, Outcome(None, unit.end, [*stack, RESULT])]
        )
    wanted, target = argument
    taken = Outcome(wanted, target, stack[:-1] if name == "branch" else stack)
    return PythonStep(operator.truth, stack[-1:], [taken, Outcome(None, unit.end, stack[:-1])])


def describe(frame: Frame) -> PythonStep | None:
    """The frame's next step as one call, or None if only the interpreter can take it."""
    unit, stack = frame.code.unit(frame.position), frame.stack[:]
    call, takes_truth = None, False
    for name, argument in unit.operations:
        if name in ("next", "branch", "branch_or_pop") and len(unit.operations) == 1:
            return _branch(frame, unit, stack, name, argument)
        if name == "unpack" and argument[1] is None and not _is_tuple(stack[-1]):
            again = Outcome(None, unit.position, [*stack[:-1], RESULT])  # on a tuple, this time
            return PythonStep(generic.unpack, [stack[-1], argument[0]], [again])
        if name in ("null", "constant"):
            stack.append(MISSING if name == "null" else argument)
        elif name == "swap":
            stack[-1], stack[-argument] = stack[-argument], stack[-1]
        elif name == "build_slice":
            stack.append(slice(*_pop(stack, argument)))
        elif name == "convert" and argument is None:
            pass
        elif call is None and (call := _call(stack, name, argument)) is not None:
            stack += [RESULT] * call[3]
        elif name == "to_bool" and call:
            takes_truth = True
        elif name == "is" and call and call[0] is operator.truth:  # as `not` is spelt
            call = (operator.not_, *call[1:])
            stack.pop()
        else:
            return None
    if call is None or len(call[1]) > MAX_OPERANDS:
        return None
    return PythonStep(call[0], call[1], [Outcome(None, unit.end, stack)], call[2], takes_truth)
