"""NumPy's functions that give views or write in place, and so cannot be called instead."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import Unsupported
from ...ops.calls import rehearse
from . import arrays, callouts, operators, windows
from .functions import handles, is_callable_with
from .numpy_functions import axes_of, both, shape_of
from .outside import invariant
from .values import Slice, Value, Window, is_number

if TYPE_CHECKING:
    from .translator import Translator


def _of_window(*functions: Any) -> Callable[[Any], None]:
    """As `handles`, for a handler that takes the translator, a window and the other arguments."""

    def register(handler: Any) -> None:
        def handle(r: Translator, function: Any, array: Value, /, *args: Any, **named: Any) -> Any:
            if type(window := r.use(array)) is not Window:
                raise Unsupported(f"{function.__name__} is given something other than an array")
            if not is_callable_with(handler, r, window, *args, **named):
                raise Unsupported(f"{function.__name__} is given unusual arguments")
            try:
                return handler(r, window, *args, **named)
            except arrays.NotFusable as reason:
                raise Unsupported(reason.reason) from None

        handles(*functions)(handle)

    return register


def _reshape(r: Translator, window: Window, shape: Value) -> Value:
    return windows.reshape(r, window, shape_of(r, shape))


def _transpose(r: Translator, window: Window, axes: Value = None) -> Value:
    order = axes_of(r, window, axes)
    if len(order) != len(window.shape):
        raise Unsupported("a transpose is given too few axes")
    return windows.transpose(r, window, order[::-1] if r.adopt(axes) is None else order)


def _flip(r: Translator, window: Window, axis: Value = None) -> Value:
    axes, ndim = axes_of(r, window, axis), len(window.shape)
    key = tuple(Slice(None, None, -1 if each in axes else None) for each in range(ndim))
    return operators.get_item(r, window, key)


def _diagonal(r: Translator, window: Window) -> Window:
    if len(window.shape) != 2 or min(window.ranks) <= 0:
        raise Unsupported("a diagonal is of something other than a plain matrix")
    size = r.b.emit("select_i", r.b.emit("less_i", *window.shape), *window.shape)
    return windows.view(r, window, [(size, r.b.emit("plus", *window.strides), 1)])


_of_window(np.reshape)(_reshape)
_of_window(np.transpose)(_transpose)
_of_window(np.flip)(_flip)
_of_window(np.flipud)(lambda r, window: _flip(r, window, 0))
_of_window(np.fliplr)(lambda r, window: _flip(r, window, 1))
_of_window(np.ndarray.reshape)(lambda r, x, a, /, *b: _reshape(r, x, (a, *b) if b else a))
_of_window(np.ndarray.transpose)(lambda r, x, a=None, /, *b: _transpose(r, x, (a, *b) if b else a))
handles(np.real, np.imag)(lambda r, f, value, /: operators.get_attribute(r, value, f.__name__))


@_of_window(*both("ravel"))
def _ravel(r: Translator, window: Window) -> Value:
    flat = windows.reshape(r, window, [r.b.constant(-1)])
    r.b.emit("require_equal", flat.strides[0], window.dtype.itemsize)  # or NumPy would copy
    return flat


@_of_window(*both("swapaxes"))
def _swap_axes(r: Translator, window: Window, first: Value, second: Value, /) -> Value:
    order, (a,), (b,) = (axes_of(r, window, axes) for axes in (None, (first,), (second,)))
    order[a], order[b] = b, a
    return windows.transpose(r, window, order)


@_of_window(np.expand_dims)
def _expand(r: Translator, window: Window, axis: Value) -> Value:
    normalise, ndim = np.lib.array_utils.normalize_axis_index, len(window.shape) + 1
    place = rehearse(normalise, invariant(r.adopt(axis)), ndim)
    return operators.get_item(r, window, (*[Slice(None, None)] * place, None))


@_of_window(np.ndarray.conj, np.ndarray.conjugate)
def _conjugate(r: Translator, window: Window) -> Value:
    return arrays.apply(r, np.conjugate, [window]) if window.dtype.kind == "c" else window


@_of_window(np.ndarray.fill)
def _fill(r: Translator, window: Window, value: Value, /) -> None:
    if not is_number(r.use(value)):
        raise Unsupported("an array is filled with something other than a number")
    arrays.assign(r, window, value)


@_of_window(np.fill_diagonal)
def _fill_diagonal(r: Translator, window: Window, value: Value, /) -> None:
    if not is_number(r.use(value)):
        raise Unsupported("a diagonal is filled with something other than a number")
    arrays.assign(r, _diagonal(r, window), value)


@handles(np.diag, *both("diagonal"))
def _read_diagonal(r: Translator, function: Any, array: Value, /, *args: Any, **named: Any) -> Any:
    """NumPy makes the view, since a region's own could not be handed back as read-only."""
    if type(window := r.use(array)) is not Window or len(window.shape) < 2:
        raise arrays.NotFusable("it makes a matrix of a vector")
    if min(window.ranks) <= 0:
        raise Unsupported("a diagonal is of something other than a plain matrix")
    window = window if window.blocks.value == 0 else callouts.made_real(r, window)
    return callouts.call(r, function, [window, *args], named, is_new=False)


@_of_window(np.copyto)
def _copy_to(r: Translator, window: Window, source: Value, /) -> None:
    arrays.assign_result(r, window, r.adopt(source))


@_of_window(np.ndarray.sort)
def _sort(r: Translator, window: Window) -> None:
    callouts.perform(r, np.ndarray.sort, [window], written=window)
