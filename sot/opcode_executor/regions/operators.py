"""Operators, truth, indexing and attributes, for each kind of value in a region."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _reasons as reasons
from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars import arithmetic, integers
from ...compiler.scalars.values import Scalar, Word, is_python, register_kind
from ...ops.primitives import is_numpys
from ..interpreter.values import Instance, ListValue, Table
from ..library.numpy.operators import UFUNCS, power_shortcuts
from ..protocols import attributes, containers
from ..protocols import operators as traced
from . import arrays, callouts, draws, iterators, merging, products, scalars, selections, windows
from .arrays import NotFusable, is_array
from .outside import invariant
from .values import (
    ITERATORS,
    BoundMethod,
    Display,
    Either,
    Slice,
    Span,
    Value,
    Window,
    is_compound,
    is_number,
    is_same,
    members,
)

if TYPE_CHECKING:
    from .translator import Translator


def truth(r: Translator, value: Value) -> Register:
    value = r.settle(value) if type(value) is not tuple else value
    if is_number(value):
        return scalars.truth(r, value)
    if type(value) is Either:
        return merging.dispatch(r, lambda x: Scalar(bool, truth(r, x)), value).real  # type: ignore[no-any-return]
    if type(value) is tuple:
        return r.b.constant(bool(value))
    return r.b.constant(r.ask(traced.truth, invariant(value)))


def is_identical(r: Translator, a: Value, b: Value) -> Register:
    a, b = r.settle(a), r.settle(b)
    if Either in (type(a), type(b)):
        if b is None:
            return r.b.emit("equal_i", a.tag, r.tag(None))
        return merging.dispatch(r, lambda *x: Scalar(bool, is_identical(r, *x)), a, b).real  # type: ignore[no-any-return]
    if type(a) is type(b) is Scalar and bool in (a.cls, b.cls):
        return r.b.emit("equal_i", a.real, b.real) if a.cls is b.cls else r.b.zero
    if (a is None and is_compound(b)) or (b is None and is_compound(a)):
        return r.b.zero
    if is_compound(a) or is_compound(b):
        raise Unsupported("numbers or arrays are compared by identity")
    return r.b.constant(r.ask(traced.is_same, a, b))


def contains(r: Translator, container: Value, item: Value) -> Register:
    container, item = r.use(container), r.use(item)
    is_listed = type(container) is tuple and all(is_number(r.use(x)) for x in container)
    if not (is_listed and is_number(item)):
        key = (
            invariant(item, "it uses a key that changes")
            if type(container) is Table
            else invariant(item)
        )
        return r.b.constant(r.ask(containers.contains, invariant(container), key))
    found = r.b.zero
    for other in map(r.use, container):
        if all(
            x.dtype.kind in "fc" and x.constant is None for x in (*members(other), *members(item))
        ):
            raise Unsupported("a NaN is found by its identity")
        found = r.b.emit("or", found, truth(r, scalars.binary(r, "==", other, item)))
    return found


def _power(r: Translator, base: Value, exponent: Value) -> Value:
    """For some exponents `**` calls another ufunc."""
    if type(exponent) is Either:
        return merging.dispatch(r, functools.partial(_power, r, r.use(base)), exponent)
    shortcuts = {}
    if type(exponent) is Scalar and exponent.dtype.kind in "iuf":
        kind: Any = int if exponent.cls is Word else exponent.cls
        shortcuts = power_shortcuts(base.dtype.char, kind)
    if not shortcuts or exponent.constant is not None:
        ufunc = shortcuts.get(exponent.constant) if shortcuts else None
        return arrays.apply(r, ufunc or np.power, [base] if ufunc else [base, exponent])
    base, cases = r.use(base), []
    for special, ufunc in shortcuts.items():
        test = truth(r, scalars.binary(r, "==", exponent, r.number(special)))
        cases.append((test, functools.partial(arrays.apply, r, ufunc, [base])))
    general = functools.partial(arrays.apply, r, np.power, [base, exponent])
    return merging.choose(r, [*cases, (r.b.one, general)])


def _on_arrays(r: Translator, symbol: str, a: Value, b: Value) -> Value:
    function = arithmetic.FUNCTIONS[symbol]
    try:
        with r.attempt():
            if symbol == "@":
                return products.matmul(r, a, b)
            if symbol == "**" and is_array(a):
                return _power(r, a, *arrays.prepare(r, [b]))
            return arrays.apply(r, UFUNCS[function], [a, b])
    except NotFusable:
        return callouts.call(r, function, [a, b])


def binary(r: Translator, symbol: str, a: Value, b: Value) -> Value:
    is_in_place = symbol not in arithmetic.FUNCTIONS
    symbol = symbol[:-1] if is_in_place else symbol
    a, b = (
        merging.without(r, r.adopt(x), None) if symbol not in ("==", "!=") else r.adopt(x)
        for x in (a, b)
    )
    if is_number(a) and is_number(b):
        return scalars.binary(r, symbol, a, b)
    if is_array(a) or is_array(b):
        result = _on_arrays(r, symbol, a, b)
        return arrays.assign_result(r, r.use(a), result) if is_in_place and is_array(a) else result
    if type(b) is int and integers.is_integer(a) and symbol == "%" and b == 2**64:
        return integers.binary(r.b, "&", a, r.number(b - 1))
    if type(b) is int and is_number(a) and symbol == "/" and not b & b - 1:
        return scalars.binary(r, "/", a, r.number(float(b)))
    if type(a) is type(b) is tuple and symbol == "+":
        return a + b
    return r.adopt(r.ask(traced.binary, symbol + "=" * is_in_place, invariant(a), invariant(b)))


def unary(r: Translator, function: Any, value: Value) -> Value:
    value = merging.without(r, r.adopt(value), None)
    if is_number(value):
        return scalars.unary(r, function, value)
    if is_array(value):
        return arrays.apply(r, UFUNCS[function], [value])
    raise Unsupported(f"{function.__name__} is given something other than a number or an array")


def _key_parts(r: Translator, key: Value) -> list[Value]:
    key = r.adopt(key)
    return [
        x if x is None else r.use(x) for x in map(r.adopt, key if type(key) is tuple else [key])
    ]


def get_item(r: Translator, container: Value, key: Value) -> Value:
    container, parts = r.use(container), _key_parts(r, key)
    if type(container) is Window:
        if all(map(windows.is_basic, parts)):
            return windows.part_at(r, container, *windows.select(r, container, parts))
        if selected := selections.read(r, container, parts):
            return selected
        if not any(type(part) in (Window, Display) for part in parts):
            raise Unsupported("an array is indexed by something other than ints, slices and arrays")
        return callouts.call(r, operator.getitem, [container, tuple(parts)], may_be_empty=True)
    key = r.use(key)
    is_constant = type(key) is Scalar and key.constant is not None
    is_sequence = type(container) in (tuple, Span, ListValue, bytes) or (
        type(container) is Instance and container.cls in (bytes, bytearray, tuple)
    )
    if (
        is_sequence
        and scalars.is_index(key)
        and (type(container) in (Span, Instance) or not is_constant)
    ):
        sequence = iterators.iterate(r, container).over
        index = r.b.emit("index", scalars.to_index(r, key), iterators.length(r, sequence))
        return iterators.item(r, sequence, index)
    reason = {Table: "it uses a key that changes", str: "it takes a string apart"}.get(
        type(container), reasons.LOOP_ITEMS.of("generator, a dict or a set")
    )
    if type(container) is not tuple:
        container = invariant(container, "it uses another object on each turn")
    return r.fetch(r.ask(containers.get_item, container, invariant(key, reason)))


def set_item(r: Translator, container: Value, key: Value, value: Value) -> None:
    container, parts = r.use(container), _key_parts(r, key)
    if type(container) is ListValue:
        raise Unsupported("it assigns to an item of a list")
    if type(container) is not Window:
        raise Unsupported("an item of something other than an array is assigned")
    if not all(map(windows.is_basic, parts)):
        (value,) = arrays.prepare(r, [value])
        if not (is_number(value) or is_array(value)):
            raise Unsupported("something other than a number or an array is assigned")
        value = arrays.as_operand(r, value, container.dtype)
        if not selections.write(r, container, parts, value):
            args = [container, tuple(parts), r.use(value)]
            callouts.perform(r, operator.setitem, args, written=container)
        return
    offset, axes = windows.select(r, container, parts)
    if not axes:
        windows.store(r, container, offset, value)
        return
    target, value = windows.part_at(r, container, offset, axes), r.adopt(value)
    if type(value) in (Display, tuple):
        value = from_items(r, value, target.dtype)
    if not is_same(target, value):  # as it is after `a[i] += b`
        arrays.assign(r, target, value)


def from_items(r: Translator, listed: Value, dtype: Any = None) -> Window:
    """`np.array` of numbers that are written out."""

    def flatten(value: Value) -> tuple[list[int], list[Value]]:
        value = r.use(value)
        if is_number(value):
            return [], [value]
        items = value.items if type(value) is Display else value
        rows = list(map(flatten, items)) if type(items) is tuple else []
        if not rows or any(shape != rows[0][0] for shape, _ in rows):
            raise NotFusable("an array is made of something other than numbers")
        return [len(rows), *rows[0][0]], [number for _, row in rows for number in row]

    shape, numbers = flatten(listed)
    if dtype is None:  # it must not depend on which members the numbers are
        choices = [sorted(members(x), key=lambda member: member.dtype.num) for x in numbers]
        dtype, other = (np.result_type(*(each[end].dtype for each in choices)) for end in (0, -1))
        if dtype != other or any(
            x.dtype == np.uint64 and is_python(x.cls) for each in choices for x in each
        ):
            raise NotFusable("the dtype of an array depends on the path taken")
    window = windows.allocate(r, dtype, [r.b.constant(dim) for dim in shape])
    for place, number in enumerate(numbers):
        element = scalars.convert(r, number, dtype)
        windows.put(r, element, window.address, r.b.constant(place * dtype.itemsize))
    return window


def unpack(r: Translator, value: Value, count: int) -> list[Value]:
    value = r.use(value)
    if type(value) is Window:
        r.b.emit("require_equal", value.shape[0], count)
        return [windows.item(r, value, r.b.constant(index)) for index in range(count)]
    if type(value) is not tuple:
        value = value.items if type(value) is Display else r.ask(containers.items, invariant(value))
    if len(value) != count:
        raise Unsupported("the number of values to unpack is wrong")
    return list(value)


def _component(r: Translator, value: Value, name: str) -> Value:
    if type(value) is Either:
        return merging.dispatch(r, lambda x: _component(r, x, name), value)
    if type(value) is Window and value.dtype.kind == "c":
        return windows.component(r, value, name == "imag")
    if type(value) is Window:
        if name == "imag":
            raise Unsupported("the imaginary part of a real array is read")
        return value
    cls = type(getattr(arithmetic.example(value.cls), name))
    if name == "real":
        return Scalar(cls, value.real) if value.imag or value.cls is bool else value
    return Scalar(cls, value.imag or r.b.constant(0, register_kind(value.dtype)))


def _of_window(r: Translator, window: Window, name: str) -> Value:
    match name:
        case "shape":
            return tuple(Scalar(int, dim) for dim in window.shape)
        case "size":
            return Scalar(int, windows.product(r, window.shape))
        case "ndim":
            return r.number(len(window.shape))
        case "dtype":
            return window.dtype
        case "T":
            return windows.transpose(r, window, range(len(window.shape))[::-1])
    return _method(np.ndarray, window, name)


def _method(cls: type, receiver: Value, name: str) -> BoundMethod:
    if not callable(getattr(cls, name, None)):
        raise Unsupported(f"the attribute {name} of an array or a number is read")
    return BoundMethod(name, receiver)


def get_attribute(r: Translator, owner: Value, name: str) -> Value:
    owner = r.use(owner)
    if name in ("real", "imag") and (is_number(owner) or type(owner) is Window):
        return _component(r, owner, name)
    if type(owner) is Window:
        return _of_window(r, owner, name)
    if is_number(owner):
        for member in members(owner):
            method = _method(type(arithmetic.example(member.cls)), owner, name)
        return method
    if type(owner) in (Span, Slice) and name in owner._fields:
        part = getattr(owner, name)
        return Scalar(int, part) if type(owner) is Span else part
    if type(owner) is np.ufunc and is_numpys(owner) and name in ("outer", "reduce", "accumulate"):
        return BoundMethod(name, owner)
    if (type(owner) is ListValue and name == "append") or draws.is_random(owner, name):
        return BoundMethod(name, owner)
    if type(owner) in ITERATORS:
        raise Unsupported("an attribute of an iterator is read")
    return r.fetch(
        r.ask(attributes.require, invariant(owner, "it uses another object on each turn"), name)
    )
