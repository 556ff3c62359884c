"""Truth, identity, and the unary and binary operators."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ... import _reasons as reasons
from ..._errors import RunPlain, Unsupported, WillRaise
from ..._missing import MISSING
from ...graph.arrays import Array
from ...graph.symbolic import SymInt
from ...guards.sources import Source
from ..interpreter import blame
from ..interpreter.inputs import MAX_ITEMS
from ..interpreter.values import (
    UNREAD,
    Function,
    Instance,
    Later,
    ListValue,
    Number,
    Range,
    SetValue,
    Simulated,
    Table,
    TableView,
    Value,
    describe,
    type_of,
)
from ..library.numpy import operators as array_operators
from . import attributes, boxed, calls, constants, containers, natives, numbers, sets, text

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


class _Operator(NamedTuple):
    function: Any
    method: str
    reflected: str
    in_place: str | None

    @property
    def is_comparison(self) -> bool:
        return not self.reflected.startswith("__r")


_ARITHMETIC = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"},
    **{"**": "pow", "@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and", "|": "or"},
    "^": "xor",
}
_COMPARISONS = {
    **{"<": ("lt", "gt"), "<=": ("le", "ge"), "==": ("eq", "eq")},
    **{">": ("gt", "lt"), ">=": ("ge", "le"), "!=": ("ne", "ne")},
}
_OPERATORS = {
    symbol: _Operator(getattr(operator, name), f"__{name}__", f"__{reflected}__", None)
    for symbol, (name, reflected) in _COMPARISONS.items()
} | {
    symbol + suffix: _Operator(
        getattr(operator, f"__{name}__"),
        f"__{name}__",
        f"__r{name}__",
        f"__i{name}__" if suffix else None,
    )
    for symbol, name in _ARITHMETIC.items()
    for suffix in ("", "=")
}
SYMBOLS = {
    getattr(operator, found.in_place or found.method): symbol
    for symbol, found in _OPERATORS.items()
}
_SET_METHODS = {
    "__or__": (set.union, set.__ior__),
    "__and__": (set.intersection, set.__iand__),
    "__sub__": (set.difference, set.__isub__),
    "__xor__": (set.symmetric_difference, set.__ixor__),
}
_SINGLETONS = (None, True, False, ..., NotImplemented)
_SMALL_INTS = range(-5, 257)  # CPython has one object for each
_SHARED_AT_WILL = (int, float, complex, str, bytes, tuple, frozenset, slice, np.generic)
_OPERANDS = {Array, float, int}
_SIZED = (tuple, ListValue, Table, TableView, SetValue, Range)


def truth(t: Tracer, value: Value) -> bool:
    if t.is_block and (size := boxed.length(t, value)) is not UNREAD:
        value = size
    value = t.resolve(value)
    if type(value) is bool:
        return value
    if isinstance(value, Array):
        raise Unsupported(reasons.ARRAY_BRANCH)
    if isinstance(value, Number):
        return bool(numbers.compute(t, bool, value))
    if isinstance(value, _SIZED) or type_of(value) in (set, frozenset):
        value = containers.length(t, value)
    if isinstance(value, SymInt):
        return bool(numbers.binary(t, operator.ne, value, 0))
    if isinstance(value, Instance):
        if (method := attributes.special(t, value, "__bool__")) is not MISSING:
            result = t.resolve(calls.call(t, method, []))
            if type(result) is not bool:
                raise WillRaise("__bool__ does not return a bool")
            return result
        is_sized = attributes.special(t, value, "__len__") is not MISSING
        return not is_sized or truth(t, containers.length(t, value))
    if value is NotImplemented:
        raise Unsupported("NotImplemented is used as a truth value")
    return isinstance(value, Simulated) or bool(constants.of(t, value))


def is_same(t: Tracer, a: Value, b: Value) -> bool:
    if a is b or a is MISSING or b is MISSING or (isinstance(a, Later) and b is None):
        return a is b
    for one, other in ((a, b), (b, a)):
        is_small_int = type(other) is int and other in _SMALL_INTS
        if type(one) is Source and (is_small_int or any(other is x for x in _SINGLETONS)):
            return t.guards.same(one, t.guards.constant(other))
        if is_small_int and type(one) in (int, SymInt):
            return truth(t, binary(t, "==", one, other))
    if t.is_block and boxed.may_have_lost_identity(t, a, b):
        return truth(t, binary(t, "==", a, b))
    first, second = t.inputs.origin(a), t.inputs.origin(b)
    if first is not None and second is not None:
        return t.guards.same(first, second)
    a, b = t.resolve(a), t.resolve(b)
    if a is b or type_of(a) is not type_of(b):
        return a is b
    if issubclass(type_of(a), _SHARED_AT_WILL) and not isinstance(a, bool | Instance):
        raise Unsupported(f"`is` compares two values of type {type_of(a).__name__}")
    return False


def equal(t: Tracer, a: Value, b: Value) -> bool:
    """Equality as containers see it, for which an object equals itself."""
    a, b = t.resolve(a), t.resolve(b)
    if a is b:
        return True
    if type(a) is type(b) is Number and t.guards.same(a.source, b.source):
        return True
    if type(a) is type(b) is Instance and is_same(t, a, b):
        return True
    return truth(t, binary(t, "==", a, b))


def unary(t: Tracer, function: Any, value: Value) -> Value:
    value = t.resolve(value)
    if array_operators.is_numpy(value):
        return array_operators.unary(t, function, value)
    if type(value) is SymInt and function is not abs:
        return {operator.neg: -value, operator.pos: value, operator.invert: -value - 1}[function]
    if numbers.is_known(value) and not (type(value) is bool and function is operator.invert):
        return numbers.compute(t, function, value)
    _refuse_odd_arrays(value)
    return calls.call(t, attributes.require_special(t, value, f"__{function.__name__}__"), [])


def binary(t: Tracer, symbol: str, a: Value, b: Value) -> Value:
    found = _OPERATORS[symbol]
    if type(a) in _OPERANDS and type(b) in _OPERANDS and Array in (type(a), type(b)):  # most are
        return array_operators.binary(t, found.function, a, b, found.in_place is not None)
    if t.is_block and (
        (result := boxed.binary(t, found.function, found.is_comparison, a, b)) is not UNREAD
    ):
        return result
    if found.function is operator.add and text.extends_a_message(a, b):
        return text.render(t, operator.add, a, b)
    a = t.resolve(a)
    if type(a) is str and found.function is operator.mod:
        return text.render(t, operator.mod, a, natives.as_tuple(t, b, "__rmod__"))
    b = t.resolve(b)
    if sets.is_set(a) and sets.is_set(b):
        if type(a) is type(b) is SetValue and found.method in _SET_METHODS:
            return calls.call(t, _SET_METHODS[found.method][found.in_place is not None], [a, b])
        if not found.in_place:
            return sets.compute(t, found.function, a, b)
    if isinstance(a, Instance) or isinstance(b, Instance):
        return _dispatch(t, found, a, b)
    if array_operators.is_numpy(a) or array_operators.is_numpy(b):
        return array_operators.binary(t, found.function, a, b, found.in_place is not None)
    if numbers.is_known(a) and numbers.is_known(b):
        return numbers.binary(t, found.function, a, b)
    if symbol in ("==", "!="):
        result = _are_equal(t, a, b)
        result = result if result is MISSING else result == (symbol == "==")
    elif found.is_comparison and isinstance(a, tuple | ListValue) and type(a) is type(b):
        return _order(t, symbol, containers.items(t, a), containers.items(t, b))
    else:
        result = _on_containers(t, found, a, b)
    if result is not MISSING:
        return result
    if isinstance(a, ListValue | SetValue | Table) and found.in_place:
        raise Unsupported(f"`{symbol}` changes {describe(a)}")
    return constants.fold(found.function, constants.of(t, a), constants.of(t, b))


def _common_sequence(a: Value, b: Value) -> type | None:
    """The class of `a + b`, if they are sequences that can be joined and be equal."""
    if not (isinstance(a, tuple | ListValue) and isinstance(b, tuple | ListValue)):
        return None
    classes = type_of(a), type_of(b)
    size = next((cls for cls in classes if cls not in (list, tuple)), None)
    return size or (classes[0] if classes[0] is classes[1] else None)


def _are_equal(t: Tracer, a: Value, b: Value) -> Value:
    """The answer where it does not take the real values of both, or else MISSING."""
    if (cls := _common_sequence(a, b)) is not None:
        left, right = containers.items(t, a), containers.items(t, b)
        if len(left) != len(right) and cls is not tuple:
            return False
        same = all(equal(t, x, y) for x, y in zip(left, right, strict=False))
        return same and len(left) == len(right)
    if type(a) is type(b) is Table:
        return _are_equal_dicts(t, a, b)
    for one, other in ((a, b), (b, a)):
        if isinstance(one, type) and isinstance(other, type):
            return one is other
        if type(one) is Function and not isinstance(other, np.dtype):
            return is_same(t, one, other)
        is_word = one is None or type(one) is str
        if is_word and (numbers.is_known(other) or isinstance(other, _SIZED)):
            return False
        if type(one) in (tuple, ListValue) and numbers.is_known(other):
            return False
    return MISSING


def _are_equal_dicts(t: Tracer, a: Table, b: Table) -> Value:
    left, right = containers.entries(t, a), containers.entries(t, b)
    if left.keys() != right.keys():  # Python would compare some values first
        return MISSING if len(left) == len(right) else False
    same = all(equal(t, value, right[key]) for key, value in left.items())
    return same and (dict in (a.cls, b.cls) or [*left] == [*right])


def _order(t: Tracer, symbol: str, left: tuple[Value, ...], right: tuple[Value, ...]) -> Value:
    """Sequences compare as the first items that differ do, or else as their lengths."""
    for x, y in zip(left, right, strict=False):
        if not equal(t, x, y):
            return binary(t, symbol, x, y)
    return binary(t, symbol, len(left), len(right))


def _on_containers(t: Tracer, found: _Operator, a: Value, b: Value) -> Value:
    """Joining and repeating, which do not look into the items, or else MISSING."""
    if found.function is operator.or_ and type(a) is type(b) is Table:
        merged = a if found.in_place else calls.call(t, dict.copy, [a])
        calls.call(t, dict.update, [merged, b])
        return merged
    if found.function is operator.mul and numbers.is_index(a):
        a, b, found = b, a, _OPERATORS["*"]
    if not isinstance(a, tuple | ListValue):
        return MISSING
    if isinstance(a, ListValue) and found.in_place:
        if found.function is operator.mul and numbers.is_index(b):
            containers.set_item(t, a, slice(None), binary(t, "*", a, b))
        elif found.function is operator.add:
            calls.call(t, list.extend, [a, b])
        else:
            return MISSING
        return a
    cls: type | None = tuple if isinstance(a, tuple) else list
    if found.function is operator.add and (cls := _common_sequence(a, b)):
        items = containers.items(t, a) + containers.items(t, b)
    elif found.function is operator.mul and numbers.is_index(b):
        if len(containers.items(t, a)) * (count := numbers.to_fixed_index(t, b)) > MAX_ITEMS:
            raise Unsupported("a sequence is too long to follow")
        items = containers.items(t, a) * count
    else:
        return MISSING
    return items if cls is tuple else ListValue(items, cls=cls or list)


def _refuse_odd_arrays(*values: Value) -> None:
    for value in values:
        if isinstance(value, Instance) and issubclass(value.cls, np.ndarray | np.generic):
            raise RunPlain(blame.unusual_array(value))


def _attempts(t: Tracer, found: _Operator, a: Value, b: Value) -> list[tuple[Value, str, Value]]:
    """The receivers, methods and arguments that Python tries, in its order."""
    left, right = type_of(a), type_of(b)
    attempts = [(a, found.method, b)]
    if found.is_comparison or left is not right:
        attempts.append((b, found.reflected, a))
    if left is not right and left in attributes.mro(t, right):
        inherited, own = (attributes.lookup(t, cls, found.reflected) for cls in (left, right))
        if found.is_comparison or not is_same(t, inherited, own):
            attempts.reverse()
    return [(a, found.in_place, b), *attempts] if found.in_place else attempts


def _declines(found: _Operator, builtin: Value, other: Instance) -> bool:
    """Whether a built-in value is sure to return NotImplemented for this operand."""
    if array_operators.is_numpy(builtin) or issubclass(other.cls, int | float | complex):
        return False
    if builtin is None or numbers.is_known(builtin):
        return True
    is_container = isinstance(builtin, str | tuple | ListValue | Table)
    return found.is_comparison and is_container and not issubclass(other.cls, type_of(builtin))


def _takes_over(t: Tracer, found: _Operator, array: Value, other: Instance) -> bool:
    """Whether NumPy's operator steps aside for this object on its right."""
    if found.in_place or type_of(array) is not np.ndarray:
        return False
    if (hook := t.resolve(attributes.lookup(t, other.cls, "__array_ufunc__"))) is not MISSING:
        return hook is None
    priority = t.resolve(attributes.get(t, other, "__array_priority__"))
    return type_of(priority) in (int, float) and truth(t, binary(t, ">", priority, 0))


class _Int(int):
    pass


_SUBCLASSES_ARE_STRONG = (np.zeros(1, np.int8) + _Int()).dtype == np.int64


def _as_operand(t: Tracer, found: _Operator, value: Instance) -> Value:
    """What NumPy makes of an IntEnum's member or the like, or else None."""
    hooks = (found.reflected, "__array_ufunc__", "__array_priority__", "__array__")
    if type(number := natives.as_builtin(t, value, *hooks)) is not int or abs(number) >= 2**63:
        return None
    is_usual = _SUBCLASSES_ARE_STRONG and found.function is not operator.pow
    return np.int64(number) if is_usual else None


def _dispatch(t: Tracer, found: _Operator, a: Value, b: Value) -> Value:
    """Python's rules for operands whose classes define the operator."""
    _refuse_odd_arrays(a, b)
    if type_of(a) is np.ndarray and (number := _as_operand(t, found, b)) is not None:
        return array_operators.binary(t, found.function, a, number, found.in_place is not None)
    if array_operators.is_numpy(a):
        if not _takes_over(t, found, a, b):
            raise Unsupported(reasons.NOT_AN_ARRAY.of(describe(b)))
        result = calls.call(t, attributes.require_special(t, b, found.reflected), [a])
        if is_same(t, result, NotImplemented):
            raise Unsupported(f"{describe(b)} declines an array")
        return result
    if numbers.is_known(a) and numbers.is_known(
        number := natives.as_builtin(t, b, found.reflected)
    ):
        return numbers.binary(t, found.function, a, number)
    for receiver, name, other in _attempts(t, found, a, b):
        if not isinstance(receiver, Instance):
            if _declines(found, receiver, other):
                continue
            raise Unsupported(f"{describe(receiver)} is combined with {describe(other)}")
        if (method := attributes.special(t, receiver, name)) is not MISSING:
            result = calls.call(t, method, [other])
            if not is_same(t, result, NotImplemented):
                return result
    if found.function in (operator.eq, operator.ne):
        return is_same(t, a, b) == (found.function is operator.eq)
    raise WillRaise(f"{describe(a)} and {describe(b)} do not support the operator", TypeError)
