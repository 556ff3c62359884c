"""Operators on arrays and NumPy scalars."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported, WillRaise
from ....graph.arrays import DTYPES, Array
from ....graph.symbolic import SymInt, hint
from ....ops import memory, products, views
from ....ops.calls import call, ordinary, rehearse
from ....ops.elementwise import apply_ufunc
from ....ops.loops import COMPARISONS
from ....ops.operands import Operand, as_argument, cast, example, refuse_complex_to_real
from ...interpreter.inputs import SCALAR_TYPES
from ...interpreter.values import Number, Value, type_of
from ...protocols import constants, numbers
from . import arguments as read
from . import temporaries

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

UFUNCS: dict[Any, np.ufunc] = {
    **{operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply},
    **{operator.truediv: np.divide, operator.floordiv: np.floor_divide, operator.mod: np.remainder},
    **{operator.pow: np.power, operator.lshift: np.left_shift, operator.rshift: np.right_shift},
    **{operator.and_: np.bitwise_and, operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor},
    **{operator.lt: np.less, operator.le: np.less_equal, operator.eq: np.equal},
    **{operator.gt: np.greater, operator.ge: np.greater_equal, operator.ne: np.not_equal},
    **{operator.neg: np.negative, operator.pos: np.positive, operator.invert: np.invert},
    **{abs: np.absolute, divmod: np.divmod},
}
_SAME_FOR_SCALARS = {np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute}
_EXACT_ON_INDICES = {operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod}


def is_numpy(value: Value) -> bool:
    cls = type(value)
    return cls is Array or cls in SCALAR_TYPES or (cls is Number and value.cls in SCALAR_TYPES)


class _Spy(np.ndarray):
    def __array_ufunc__(self, ufunc: np.ufunc, *_: Any, **__: Any) -> Any:
        return ufunc


@functools.cache
def power_shortcuts(char: str, kind: type) -> dict[Any, np.ufunc]:
    """The exponents for which this NumPy's `**` calls a ufunc other than `power`."""
    is_unsigned = issubclass(kind, np.unsignedinteger)
    exponents = [kind(x) for x in (-1, 0, 0.5, 1, 2)[is_unsigned:] if kind(x) == x]
    found = {exponent: np.ones(1, char).view(_Spy) ** exponent for exponent in exponents}
    return {exponent: ufunc for exponent, ufunc in found.items() if ufunc is not np.power}


def _power_shortcut(t: Tracer, base: Array, exponent: Value) -> np.ufunc | None:
    kind: Any = type_of(exponent)
    if not issubclass(type_of(exponent), int | float | np.integer | np.floating):
        return None
    for special, ufunc in power_shortcuts(base.dtype.char, kind).items():
        if not numbers.is_known(exponent):
            raise Unsupported("this NumPy picks an algorithm by the value of the exponent")
        if numbers.compute(t, bool, numbers.binary(t, operator.eq, exponent, special)):
            return ufunc
    return None


def _is_complex(operand: Operand) -> bool:
    return operand.dtype.kind == "c" if isinstance(operand, Array) else operand.kind is complex


def unary(t: Tracer, function: Any, value: Value) -> Value:
    if type_of(value) is not np.ndarray:
        return _on_scalars(t, function, value)
    return apply_ufunc(t.graph, UFUNCS[function], [value])[0]


def binary(t: Tracer, function: Any, a: Value, b: Value, in_place: bool) -> Value:
    if np.ndarray not in (type_of(a), type_of(b)):
        return _on_scalars(t, function, a, b)
    if type_of(a) in (list, tuple) and (in_place or function is operator.mul):
        raise Unsupported("a sequence is extended or repeated by an array")
    outs = [a] if in_place and type_of(a) is np.ndarray else []
    if function is operator.matmul:
        first, second = read.array(t, a), read.array(t, b)
        if outs and second.ndim < 2:
            raise WillRaise("`@=` needs a matrix on its right")
        return products.multiply_stacks(t.graph, np.matmul, first, second, *outs)
    ufunc, operands = UFUNCS[function], [read.operand(t, a), read.operand(t, b)]
    if ufunc is np.power and type_of(a) is np.ndarray and (shortcut := _power_shortcut(t, a, b)):
        ufunc, operands = shortcut, operands[:1]
    if ufunc is np.multiply and not outs and all(map(_is_complex, operands)):
        operands = temporaries.in_order_of_product(t, *operands)
    results = apply_ufunc(t.graph, ufunc, operands, outs)
    return tuple(results) if function is divmod else results[0]


def _on_scalars(t: Tracer, function: Any, *values: Value) -> Value:
    """NumPy's scalar arithmetic, which rounds, overflows and warns in its own way."""
    if function not in UFUNCS or not all(is_numpy(x) or numbers.is_known(x) for x in values):
        raise Unsupported("a NumPy scalar is combined with something that is not a number")
    if all(map(constants.is_constant, values)):
        return constants.fold(function, *values)
    if (result := numbers.in_registers(t, function, *values)) is not None:
        return result
    ufunc, kinds = UFUNCS[function], {type_of(value) for value in values}
    # Keep what can steer a branch or an index out of the graph.
    if all(map(numbers.is_known, values)):
        if ufunc in COMPARISONS and kinds <= {int, float, np.int64, np.int32, np.float64}:
            return numbers.compute(t, function, *values)
        if function in _EXACT_ON_INDICES and kinds <= {int, np.int64}:
            a, b = (numbers.to_index(t, value) for value in values)
            # Division by zero raises in Python, and only warns in NumPy.
            if function not in (operator.floordiv, operator.mod) or hint(b):
                return numbers.compute(t, np.int64, numbers.binary(t, function, a, b))

    operands = [read.operand(t, value) for value in values]
    sample = rehearse(_quietly, function, *map(example, operands))
    if function is divmod:  # a call node has one result
        pair = t.graph.new_array(ordinary(sample[0].dtype), (2,))
        call(t.graph, pair, _divmod_as_array, *map(as_argument, operands))
        return tuple(memory.as_scalar(t.graph, views.index(t.graph, pair, [i])) for i in (0, 1))
    if not isinstance(sample, np.generic):
        raise Unsupported("Python, not NumPy, computes this scalar")
    chars = {each.dtype.char for each in operands if isinstance(each, Array)}
    dtype = ordinary(sample.dtype)
    if ufunc in _SAME_FOR_SCALARS and kinds == {np.float32, np.int64}:
        # As in a mean. Neither type holds the other, so the ufunc runs.
        return apply_ufunc(t.graph, ufunc, operands)[0]
    if (
        ufunc in _SAME_FOR_SCALARS and dtype.char in chars & set("fd") and not chars & set("eFD")
    ) or (ufunc in COMPARISONS and chars <= set("fd") and complex not in kinds):
        # A bool has no arithmetic of its own, and calls the ufunc.
        name = None if type_of(values[0]) is np.bool else f"scalar {ufunc.__name__}"
        return apply_ufunc(t.graph, ufunc, operands, name=name)[0]
    result = t.graph.new_array(dtype, (), scalar=True)
    return call(t.graph, result, function, *map(as_argument, operands))


def _divmod_as_array(a: Any, b: Any) -> Any:
    return np.array(divmod(a, b))


def _quietly(function: Any, *examples: Any) -> Any:
    with np.errstate(all="ignore"):
        return function(*examples)


def to_scalar(t: Tracer, cls: type, value: Value) -> Value:
    """Calling one of NumPy's scalar types on a number or an array without axes."""
    value, dtype = t.resolve(value), DTYPES[np.dtype(cls).char]
    if type_of(value) is cls:
        return value
    if type(value) in numbers.PYTHON_NUMBERS:
        return constants.fold(cls, value)
    if (result := numbers.in_registers(t, cls, value)) is not None:
        return result
    is_exact = type(value) is SymInt and dtype.kind in "iu"
    if is_exact or (type_of(value) is float and cls is np.float64):
        return numbers.compute(t, cls, value)
    source = read.operand(t, value)
    if isinstance(source, Array):
        return memory.as_scalar(t.graph, cast(t.graph, source, dtype))
    refuse_complex_to_real(np.dtype(source.kind), dtype)
    return call(t.graph, t.graph.new_array(dtype, (), scalar=True), cls, source.value)
