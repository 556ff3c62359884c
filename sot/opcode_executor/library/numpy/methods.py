"""The methods of arrays that compute, and the methods of NumPy scalars."""

from __future__ import annotations

import functools
import sys
import types
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy._core import _methods, fromnumeric

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....ops import elementwise, memory, products, reductions
from ....ops.calls import call
from ...interpreter.values import Value, type_of
from ...protocols import attributes, calls, numbers
from ..registry import handles, handles_each
from . import arguments as read

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_FORWARDED = ("sum", "prod", "max", "min", "any", "all", "mean", "var", "std", "clip")
_WRITTEN_IN_PYTHON = {
    getattr(np.ndarray, name): function
    for name in _FORWARDED
    if (function := getattr(_methods, ("_a" if name in ("max", "min") else "_") + name, None))
}
_SHARED_WITH_SCALARS = (
    *_FORWARDED,
    *("argmax", "argmin", "round", "conj", "conjugate", "copy", "reshape", "ravel", "flatten"),
)
_TOTAL_PARAMETERS = ("a", "axis", "dtype", "out", "keepdims", "initial", "where")


@handles_each(*_WRITTEN_IN_PYTHON)
def _forward(t: Tracer, method: Any, array: Value, /, *args: Value, **kwargs: Value) -> Value:
    """NumPy passes these on to Python functions, which are traced like any other."""
    function = t.guards.constant(_WRITTEN_IN_PYTHON[method])
    return calls.call(t, function, [read.array(t, array), *args], kwargs)


@handles_each(*(getattr(np.generic, name) for name in _SHARED_WITH_SCALARS))
def _on_scalar(t: Tracer, method: Any, scalar: Value, /, *args: Value, **kwargs: Value) -> Value:
    """A scalar becomes an array for the call, and a result without axes a scalar again."""
    of_arrays = getattr(np.ndarray, method.__name__)
    result = t.resolve(calls.call(t, of_arrays, [read.array(t, scalar), *args], kwargs))
    is_bare = type_of(result) is np.ndarray and not result.ndim
    return memory.as_scalar(t.graph, result) if is_bare else result


def _on_array_like(t: Tracer, value: Value, name: Value, *args: Value, **kwargs: Value) -> Value:
    """How `np.clip` and its like reach the method for a number or a list."""
    if (name := t.resolve(name)) == "round":
        raise Unsupported("rounding would warn from NumPy's own frame")
    return calls.call(t, getattr(np.ndarray, name), [read.array(t, value), *args], kwargs)


def _call_method(t: Tracer, value: Value, name: Value, /, *args: Value, **kwargs: Value) -> Value:
    """How they reach it for anything. After a TypeError they try again another way."""
    if (method := attributes.get(t, value, t.resolve(name))) is MISSING:
        return _on_array_like(t, value, name, *args, **kwargs)
    try:
        return calls.call(t, method, [*args], kwargs)
    except WillRaise as failure:
        raise WillRaise(str(failure)) from None


if hasattr(fromnumeric, "_wrapit"):
    handles(fromnumeric._wrapit)(_on_array_like)
if type(_wrapfunc := getattr(fromnumeric, "_wrapfunc", None)) is types.BuiltinFunctionType:
    handles(_wrapfunc)(_call_method)  # it is Python, and traced, before NumPy 2.6


@functools.cache
def _sum_has_no_frame() -> bool:
    """From NumPy 2.6 it goes straight to the ufunc, whose warnings then name the user's line."""
    callers = []
    with np.errstate(over="call", call=lambda *_: callers.append(sys._getframe(1).f_globals)):
        np.sum(np.full(2, 1e308))
    return callers[0] is globals()


@handles_each(np.sum, np.prod)
def _total(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    given = dict(zip(_TOTAL_PARAMETERS, args, strict=False)) | kwargs
    is_regular = len(given) == len(args) + len(kwargs) and given.keys() <= {*_TOTAL_PARAMETERS}
    if not (
        is_regular and _sum_has_no_frame() and type_of(t.resolve(given.get("a"))) is np.ndarray
    ):
        return calls.call(t, t.guards.constant(function._implementation), [*args], kwargs)
    ufunc, array = np.add if function is np.sum else np.multiply, given.pop("a")
    options = {name: x for name, x in given.items() if not read.is_marker(t, x, np._NoValue)}
    return calls.call(t, np.ufunc.reduce, [ufunc, array], {"axis": None} | options)


@handles_each(np.ndarray.argmax, np.ndarray.argmin)
def _find_extreme(
    t: Tracer,
    method: Any,
    array: Value,
    /,
    axis: Value = None,
    out: Value = None,
    *,
    keepdims: Value = False,
) -> Value:
    source = read.array(t, array)
    along = None if t.resolve(axis) is None else read.axis(t, axis, source.ndim)
    return reductions.find_extreme(
        t.graph, method.__name__, source, along, read.flag(t, keepdims), read.out(t, out)
    )


@handles(np.ndarray.conj, np.ndarray.conjugate)
def _conjugate(t: Tracer, array: Value, /) -> Value:
    source = read.array(t, array)
    if source.dtype.kind != "c":
        return source
    return elementwise.apply_ufunc(t.graph, np.conjugate, [source])[0]


@handles(np.ndarray.round)
def _round(t: Tracer, array: Value, /, decimals: Value = 0, out: Value = None) -> Value:
    source, target = read.array(t, array), read.out(t, out)
    places = numbers.to_fixed_index(t, decimals)
    if target is not None:
        memory.check_exact_target(t.graph, target, source.shape)
    if source.dtype.kind == "f":
        return elementwise.round_floats(t.graph, source, places, target)
    if target is not None or source.dtype.kind == "b":
        raise Unsupported(f"this rounding of {source.dtype} is not compiled")
    sample = np.ones(1, source.dtype)
    if places >= 0 and sample.round() is sample:  # ints, in NumPy 2.3
        return source
    order = memory.order_like(t.graph, source, "A")
    result = t.graph.new_array(source.dtype, source.shape, order, scalar=True)
    return call(t.graph, result, np.ndarray.round, source, places)


@handles(np.dot, np.ndarray.dot)
def _dot(t: Tracer, a: Value, b: Value, out: Value = None) -> Value:
    return products.dot(t.graph, read.array(t, a), read.array(t, b), read.out(t, out))
