"""Arithmetic on numbers that change between calls. It is all done along with the guards."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.guards import MAX_CALL_ARGS
from ..._errors import Unsupported, WillRaise, is_interruption
from ...graph.arrays import Array
from ...graph.symbolic import Int, SymInt, hint, product, term_hints
from ...guards.sources import Source
from ...ops.calls import rehearse_quietly
from ..interpreter.inputs import SCALAR_TYPES, fits_a_register
from ..interpreter.values import Instance, Number, Value, describe, type_of
from ..library.numpy import numbers as array_numbers
from . import attributes, calls, exceptions, natives

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

PYTHON_NUMBERS = (bool, int, float, complex)
_MAX_TERMS, _MAX_POWER, _MAX_SHIFT = 12, 4, 40
_MAX_BITS = 4096  # guards must stay quick

_INT_COMPARISONS: dict[Any, Callable[[Any, Int, Int], bool]] = {
    operator.eq: lambda guards, a, b: guards.equal(a, b),
    operator.ne: lambda guards, a, b: not guards.equal(a, b),
    operator.ge: lambda guards, a, b: guards.at_least(a, b),
    operator.le: lambda guards, a, b: guards.at_least(b, a),
    operator.gt: lambda guards, a, b: not guards.at_least(b, a),
    operator.lt: lambda guards, a, b: not guards.at_least(a, b),
}


def is_known(value: Value) -> bool:
    """Whether it is a number that does not depend on any array's contents."""
    cls = type(value)
    return cls is Number or cls is SymInt or cls in PYTHON_NUMBERS or cls in SCALAR_TYPES


def boxed(t: Tracer, number: Value) -> Source:
    if type(number) is Number:
        return number.source
    return t.guards.boxed(number) if type(number) is SymInt else t.guards.constant(number)


def compute(t: Tracer, function: Callable[..., Any], *numbers: Value) -> Value:
    """Apply a pure function, which must be one that cannot warn, to known numbers."""
    sources = [boxed(t, number) for number in numbers]
    varies = any(type(number) in (Number, SymInt) for number in numbers)
    if any(type(x.value) is int and x.value.bit_length() > _MAX_BITS for x in sources):
        raise Unsupported("an int is too large to follow")
    if varies and len(sources) >= MAX_CALL_ARGS:
        function, sources = _call_with, [t.guards.constant(function), t.guards.pack(sources)]
    try:
        result = rehearse_quietly(function, *(source.value for source in sources))
    except Unsupported as failure:
        reason = exceptions.confirmed(failure) if isinstance(failure, WillRaise) else failure
        if varies and not (
            t.is_block and t.can_stop
        ):  # this way must not be taken for values that are fine
            outcome = t.guards.call(_failure, t.guards.constant(function), *sources)
            t.guards.pin(t.guards.call(operator.getitem, outcome, t.guards.constant(0)))
            if isinstance(reason, WillRaise):
                reason.arguments = t.guards.sequence_item(outcome, 1)
        raise reason from None
    if not is_known(result):
        raise Unsupported(f"{describe(function)} does not give a number")
    if not varies:
        return result
    rows = len(t.guards.rows)
    source = t.guards.call(function, *sources)
    if len(t.guards.rows) == rows and isinstance(result, float):
        t.guards.pin(t.guards.call(operator.eq, source, source))  # two NaNs must be two objects
    if type(result) is bool:
        t.decisions += 1
        return t.guards.pin(source)
    if type(result) is int and fits_a_register(result):
        return t.guards.symbol(t.guards.unboxed(source))
    t.guards.pin_type(source)
    return Number(source)


def in_registers(t: Tracer, function: Any, *values: Value) -> Value | None:
    """NumPy's arithmetic on known numbers, where a block can do it without a graph."""
    if not (t.is_block and t.graph.policy is None and all(map(is_known, values))):
        return None
    from ...compiler.procedures.boxes import can_unbox
    from ...compiler.scalars.functions import can_apply

    if not all(can_unbox(boxed(t, value).value) for value in values):
        return None
    t.scalar_operations += 1
    return compute(t, function, *values) if can_apply(function, *map(type_of, values)) else None


def _call_with(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return function(*args)


def _failure(function: Callable[..., Any], *args: Any) -> tuple[type | None, tuple[Any, ...]]:
    """The class and the `args` of the error."""
    try:
        with np.errstate(all="raise"):
            function(*args)
    except Exception as error:
        if is_interruption(error):
            raise
        return type(error), error.args
    return None, ()


def _fits(value: Int) -> bool:
    if isinstance(value, int):
        return fits_a_register(value)
    sizes = (*value.terms.values(), sum(map(abs, term_hints(value.terms))))
    return len(value.terms) <= _MAX_TERMS and all(map(fits_a_register, sizes))


def _int_binary(t: Tracer, function: Any, a: Int, b: Int) -> Value:
    """The result as a polynomial or a truth value, or None if it has no such form."""
    if function in _INT_COMPARISONS:
        t.guards.stages.refuse_to_guess(a - b)
        t.decisions += 1
        return _INT_COMPARISONS[function](t.guards, a, b)
    if function in (operator.add, operator.sub, operator.mul):
        return function(a, b)
    if function is operator.floordiv and hint(b):
        return t.guards.floor_divide(a, b)
    if function is operator.mod and hint(b):
        return t.guards.modulo(a, b)
    if function is operator.pow and isinstance(b, int) and 0 <= b <= _MAX_POWER:
        return product([a] * b)
    if function is operator.lshift and isinstance(b, int) and 0 <= b <= _MAX_SHIFT:
        return a * (1 << b)
    return None


def binary(t: Tracer, function: Callable[[Any, Any], Any], a: Value, b: Value) -> Value:
    kinds = {type(a), type(b)}
    if SymInt in kinds and kinds <= {SymInt, int} and _fits(a) and _fits(b):
        result = _int_binary(t, function, a, b)
        if result is not None and _fits(result):
            return result
    return compute(t, function, a, b)


def is_index(value: Value) -> bool:
    """Whether `to_index` has a chance with a resolved value. A bool is not counted."""
    return is_known(value) and (type_of(value) is int or issubclass(type_of(value), np.integer))


def to_index(t: Tracer, value: Value) -> Int:
    """`operator.index`, for a result that fits a register."""
    if type(value := t.resolve(value)) is int and _fits(value):
        return value
    if type(value) is Array and not value.ndim and value.dtype.kind in "iu":
        value = array_numbers.known(t, value)
    if type(value := natives.as_builtin(t, value)) is Instance:
        value = t.resolve(calls.call(t, attributes.require_special(t, value, "__index__"), []))
    if type(value) is not SymInt and (is_index(value) or type(value) is bool):
        value = compute(t, int, value)
    if type(value) not in (int, SymInt) or not _fits(value):
        raise Unsupported(f"{describe(value)} is used as an index or a size")
    return value  # type: ignore[no-any-return]


def to_fixed_index(t: Tracer, value: Value) -> int:
    return t.inputs.specialise(to_index(t, value))
