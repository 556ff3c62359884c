"""Reads the arguments of NumPy's functions: operands, arrays, dtypes, shapes and axes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .... import _reasons as reasons
from ...._errors import RunPlain, Unsupported
from ....graph.arrays import DTYPES, Array, Buffer, DType
from ....graph.symbolic import Int, Shape, SymInt
from ....ops import memory, views
from ....ops.calls import ordinary, rehearse, rehearse_quietly
from ....ops.operands import Operand, Weak, example, scalar_constant, scalar_input
from ...interpreter import blame
from ...interpreter.inputs import MAX_ITEMS, SCALAR_TYPES
from ...interpreter.values import Instance, ListValue, Number, Range, Value, describe
from ...protocols import calls, constants, containers, numbers, operators
from . import numbers as array_numbers

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def operand(t: Tracer, value: Value) -> Operand:
    value = t.resolve(value)
    cls = type(value)
    if cls is Array:
        return value  # type: ignore[no-any-return]
    if cls in numbers.PYTHON_NUMBERS:
        if cls is int and not -(2**63) <= value < 2**63:
            raise Unsupported("an int is too large for NumPy's default integer")
        return Weak(cls, value)
    if cls is SymInt:
        return Weak(int, value)
    if cls is Number and value.cls in SCALAR_TYPES:
        return scalar_input(value.source, DTYPES[value.source.value.dtype.char])
    if cls is Number:
        return Weak(value.cls, value.source)
    if cls in SCALAR_TYPES:
        return scalar_constant(t.graph, value)
    if cls is tuple or cls is ListValue:
        return _from_nested(t, value, None)
    if cls is Instance and issubclass(value.cls, np.ndarray | np.generic):
        raise RunPlain(blame.unusual_array(value))
    raise Unsupported(reasons.NOT_AN_ARRAY.of(describe(value)))


def _from_range(t: Tracer, value: Range) -> Array:
    if not t.guards.at_least(containers.length(t, value), 1):
        raise Unsupported("an array is made from an empty range")
    return calls.call(t, np.arange, [value.start, value.stop, value.step])  # type: ignore[no-any-return]


def array(t: Tracer, value: Value, dtype: DType | None = None) -> Array:
    """The array itself, whatever `dtype` is, or a new one of that dtype for anything else."""
    value = t.resolve(value)
    if type(value) is Array and not value.is_scalar:
        return value
    if type(value) is Range and dtype is None:
        return _from_range(t, value)
    return _from_nested(t, value, dtype)


def out(t: Tracer, value: Value) -> Array | None:
    value = t.resolve(value)
    if value is None or type(value) is Array:
        return value
    operand(t, value)  # it has a better reason for a subclass or an odd dtype
    raise Unsupported(f"{describe(value)} is given as `out`")


def is_marker(t: Tracer, value: Value, marker: object) -> bool:
    """Whether it is this object of NumPy's own, such as the one for a missing argument."""
    value = t.resolve(value)
    if type(value) is not Instance or value.cls is not type(marker) or value.source is None:
        return value is marker
    return t.guards.same(value.source, t.guards.constant(marker))


def mask(t: Tracer, value: Value) -> Array | None:
    """A `where` argument, or None if it selects everything."""
    if t.resolve(value) is True or is_marker(t, value, np._NoValue):
        return None
    result = array(t, value)
    if result.dtype.kind != "b":
        raise Unsupported("`where` is not an array of bools")
    return result


def _leaves(
    t: Tracer, value: Value, path: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], Value]]:
    value = t.resolve(value)
    if not isinstance(value, tuple | ListValue):
        yield path, value
        return
    items = containers.items(t, value)
    if (path and not items) or len(path) > 4:
        raise Unsupported("an array is made from empty or deeply nested sequences")
    for index, item in enumerate(items):
        yield from _leaves(t, item, (*path, index))


def _from_nested(t: Tracer, value: Value, dtype: DType | None) -> Array:
    graph, leaves = t.graph, dict(_leaves(t, value, ()))
    if all(numbers.is_known(leaf) and constants.is_constant(leaf) for leaf in leaves.values()):
        if dtype is not None and dtype.kind != "c" and any(map(np.iscomplexobj, leaves.values())):
            raise Unsupported("a complex number is used as a real one")
        real = rehearse_quietly(np.array, constants.of(t, value), dtype)
        buffer = Buffer(ordinary(real.dtype), real.shape, real.strides, -1, t.guards.constant(real))
        return memory.copy(graph, Array(buffer))

    parts = {path: operand(t, leaf) for path, leaf in leaves.items()}
    shapes = [part.shape if isinstance(part, Array) else () for part in parts.values()]
    outer = tuple(index + 1 for index in max(parts))
    is_regular = len(parts) <= MAX_ITEMS and list(parts) == list(np.ndindex(outer))
    if not is_regular or not all(
        len(shape) == len(shapes[0]) and all(map(graph.unify, shapes[0], shape)) for shape in shapes
    ):
        raise Unsupported("an array is made from a long or irregular sequence")
    if dtype is None:
        dtype = ordinary(np.array([np.ravel(example(part)) for part in parts.values()]).dtype)
    result = memory.empty(graph, (*outer, *shapes[0]), dtype)
    for path, part in parts.items():
        memory.assign(graph, views.index(graph, result, path), part)
    return result


def dtype(t: Tracer, value: Value, default: Any = None) -> Any:
    value = constants.of(t, value)
    return default if value is None else ordinary(rehearse(np.dtype, value))


def same_shape(t: Tracer, a: Array, b: Array) -> bool:
    return a.ndim == b.ndim and all(map(t.graph.unify, a.shape, b.shape))


def flag(t: Tracer, value: Value) -> bool:
    if type(value := t.resolve(value)) not in (bool, int):
        raise Unsupported(f"{describe(value)} is used as a flag")
    return operators.truth(t, value)


def index(t: Tracer, value: Value) -> Int:
    """A size or a position, which may be one that the graph computed."""
    value = t.resolve(value)
    if type(value) is Array and not value.ndim and value.dtype.kind in "iu":
        value = array_numbers.known(
            t, value if value.is_scalar else memory.as_scalar(t.graph, value)
        )
    return numbers.to_index(t, value)


def shape(t: Tracer, value: Value) -> Shape:
    value = t.resolve(value)
    dims = containers.items(t, value) if isinstance(value, tuple | ListValue) else (value,)
    if any(type(t.resolve(dim)) is bool for dim in dims):
        raise Unsupported("a bool is used as a size or an axis")
    return tuple(index(t, dim) for dim in dims)


def axes(t: Tracer, value: Value, ndim: int) -> list[int]:
    """None stands for all of them."""
    if t.resolve(value) is None:
        return list(range(ndim))
    return views.normalize_axes([t.inputs.specialise(axis) for axis in shape(t, value)], ndim)


def axis(t: Tracer, value: Value, ndim: int) -> int:
    if not numbers.is_index(t.resolve(value)):
        raise Unsupported(f"{describe(t.resolve(value))} is used as an axis")
    return axes(t, value, ndim)[0]


def expect(t: Tracer, **arguments: tuple[Value, ...]) -> None:
    """Each keyword gives an argument, then the constants that it may be."""
    for name, (value, *allowed) in arguments.items():
        value = t.resolve(value)
        if not any(type(value) is type(each) and value == each for each in allowed):
            raise Unsupported(reasons.ARGUMENT.of(name))
