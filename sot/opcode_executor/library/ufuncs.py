"""Calls of ufuncs, their `reduce` and `outer`, and the methods that are built on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy._core import _methods

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported
from ...graph.arrays import Array
from ...ops import memory, products, reductions, views
from ...ops.elementwise import apply_ufunc
from ..protocols import calls, constants
from ..values import ListValue, Value, describe
from . import array_arguments as read
from .registry import handles, handles_each

if TYPE_CHECKING:
    from ..tracer import Tracer


def _destination(t: Tracer, value: Value) -> Array | None:
    value = t.resolve(value)
    if value is not None and type(value) is not Array:
        read.operand(t, value)
        raise Unsupported(f"{describe(value)} is given as `out`")
    return value


@handles(np.ufunc.__call__)
def call(
    t: Tracer,
    ufunc: np.ufunc,
    /,
    *args: Value,
    out: Value = MISSING,
    where: Value = True,
    casting: Value = "same_kind",
    order: Value = "K",
    dtype: Value = None,
    subok: Value = True,
) -> Value:
    read.expect(t, where=(where, True), order=(order, "K"), subok=(subok, True, False))
    inputs, outs, out = args[: ufunc.nin], args[ufunc.nin :], t.resolve(out)
    if out is not MISSING and out is not ... and not outs:
        outs = out if type(out) is tuple else (out,) * (ufunc.nout if out is None else 1)
    elif outs and (out is not MISSING or ufunc in (np.maximum, np.minimum)):
        raise Unsupported("`out` is given twice, or in a deprecated way")
    if len(inputs) < ufunc.nin or len(outs) not in (0, ufunc.nout):
        raise Unsupported(f"{ufunc.__name__} is given the wrong number of arguments")
    targets = [_destination(t, each) for each in outs]
    if ufunc is np.matmul and not any(targets) and t.resolve(dtype) is None:
        return products.matmul(t.graph, *(read.array(t, each) for each in inputs))
    if ufunc.signature is not None:
        raise Unsupported(f"the generalised ufunc {ufunc.__name__} is called")
    results = apply_ufunc(
        t.graph,
        ufunc,
        [read.operand(t, each) for each in inputs],
        targets,
        dtype=read.dtype(t, dtype),
        casting=constants.key(t, casting),
        scalar=out is not ...,
    )
    return results[0] if ufunc.nout == 1 else tuple(results)


@handles(np.ufunc.outer)
def _outer(t: Tracer, ufunc: np.ufunc, a: Value, b: Value, /) -> Value:
    first, second = read.array(t, a), read.array(t, b)
    if not isinstance(ufunc, np.ufunc) or ufunc.nin != 2 or not first.ndim or ufunc.signature:
        raise Unsupported("this use of `outer` is not compiled")
    return call(t, ufunc, views.index(t.graph, first, [..., *[None] * second.ndim]), second)


@handles(np.ufunc.reduce)
def _reduce(
    t: Tracer,
    ufunc: np.ufunc,
    /,
    array: Value,
    axis: Value = 0,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    initial: Value = MISSING,
    where: Value = True,
) -> Value:
    read.expect(t, where=(where, True))
    is_unset = initial is MISSING or t.guards.same(
        t.inputs.source_of(t.resolve(initial)),
        t.guards.constant(np._NoValue),  # type: ignore[attr-defined]
    )
    if not is_unset or not isinstance(ufunc, np.ufunc) or isinstance(t.resolve(axis), ListValue):
        raise Unsupported("this use of `reduce` is not compiled")
    source, target = read.array(t, array), _destination(t, out)
    axes = read.axes(t, axis, source.ndim) if source.ndim or t.resolve(axis) is None else None
    if axes is None:
        raise Unsupported("an array without axes is reduced along one")
    result = reductions.reduce(
        t.graph, ufunc, source, axes, read.dtype(t, dtype), read.flag(t, keepdims)
    )
    if target is None:
        return result
    # NumPy accumulates in `out`, so its dtype and layout decide how the result is rounded.
    if (target.dtype.char, target.shape, target.strides) != (
        result.dtype.char,
        result.shape,
        result.strides,
    ):
        raise Unsupported("a reduction's `out` differs from the array that it would make")
    memory.assign(t.graph, target, result)
    return target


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
    read.expect(t, out=(out, None))
    source = read.array(t, array)
    along = None if t.resolve(axis) is None else read.axis(t, axis, source.ndim)
    return reductions.find_extreme(t.graph, method.__name__, source, along, read.flag(t, keepdims))


_WRITTEN_IN_PYTHON = {
    getattr(np.ndarray, name): getattr(
        _methods, "_a" + name if name in ("max", "min") else "_" + name
    )
    for name in ("sum", "prod", "max", "min", "any", "all", "mean", "var", "std", "clip")
}


@handles_each(*_WRITTEN_IN_PYTHON)
def _forward(t: Tracer, method: Any, array: Value, /, *args: Value, **kwargs: Value) -> Value:
    """NumPy passes these on to Python functions, which are traced like any other."""
    function = t.guards.constant(_WRITTEN_IN_PYTHON[method])
    return calls.call(t, function, [read.array(t, array), *args], kwargs)


@handles(np.ndarray.conj, np.ndarray.conjugate)
def _conjugate(t: Tracer, array: Value, /) -> Value:
    source = read.array(t, array)
    return call(t, np.conjugate, source) if source.dtype.kind == "c" else source
