"""Calls from a region to functions that have no effects and whose results are new.

The function is tried on examples, and each call must give what that gave: a number of that class,
or an array of that dtype, rank and order. If it does not, or raises, Python calls it again.
"""

from __future__ import annotations

import cmath
import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.recipes import Kind, Recipe
from ..._errors import Unsupported
from ...compiler.regions.language import Request
from ...compiler.regions.services import CallOut
from ...ops.calls import rehearse, rehearse_quietly
from ...ops.routines import without_warnings
from ..values import is_plain
from . import merging, recipes, windows
from .values import (
    NUMBERS,
    Display,
    Either,
    Scalar,
    Slice,
    Value,
    Window,
    Word,
    registers,
    walk,
)

if TYPE_CHECKING:
    from .translator import Translator

_SIZE = 5  # of an example's axes; its ints are smaller, so that they can be indices
# These take less time than watching for a warning would, and give none of their own.
_SILENT = {"argmax", "argmin", "item", "flatten", *dir(math), *dir(cmath), *dir(operator)}


def _example_array(window: Window, size: int) -> Any:
    """A matrix is symmetric and positive definite, so that linear algebra accepts it."""
    shape = [dim.value or size for dim in window.shape]
    if np.prod(shape, dtype=float) > 1e5:
        raise Unsupported("an array is too large to try a function on")
    order = windows.order_of(window.ranks)
    array = np.ones([shape[axis] for axis in order], window.dtype).transpose(np.argsort(order))
    if array.ndim > 1 and window.dtype.kind in "fc":
        array += np.eye(*shape[-2:], dtype=window.dtype)
    array.flags.writeable = False  # so that a call with `out` is refused
    return array


def _example(value: Value, size: int) -> Any:
    match value:
        case Scalar() if value.constant is not None:
            return value.constant
        case Scalar():
            return 2 if value.cls is Word else value.cls(0.5 if value.dtype.kind == "f" else 2)
        case Window():
            return _example_array(value, size)
        case Slice():
            return slice(*(None if type(x) is Scalar else x for x in value))
        case Display():
            return [_example(item, size) for item in value.items]
        case tuple() if type(value) is tuple:
            return tuple(_example(item, size) for item in value)
    if is_plain(value) or isinstance(value, np.dtype | np.ufunc) or value in NUMBERS:
        return value
    raise Unsupported("a function is given something other than numbers and arrays")


def call_with_keywords(function: Any, names: tuple[str, ...], *args: Any) -> Any:
    count = len(args) - len(names)
    return function(*args[:count], **dict(zip(names, args[count:], strict=True)))


def _try(function: Any, args: Sequence[Value]) -> Any:
    sizes = [dim.value for x in walk(tuple(args)) if type(x) is Window for dim in x.shape]
    size = next((size for size in sizes if size and size > 2), _SIZE)
    examples = [_example(arg, size) for arg in args]
    with np.errstate(all="ignore"):
        sample = rehearse(without_warnings(function), *examples)
    if type(sample) is np.ndarray and not sample.flags.writeable:
        raise Unsupported("a function gives a view of its argument")
    return sample


def request(
    r: Translator, function: Any, args: Sequence[Value], result: Value, is_new: bool = True
) -> Request:
    call = Recipe(Kind.CALL, function, [recipes.of(r, arg) for arg in args])
    name = getattr(getattr(function, "args", [function])[0], "__name__", "a method")
    work = CallOut(name, call, None if result is None else recipes.of(r, result), is_new)
    blocks = [result.blocks] if type(result) is Window else []
    written = [x for x in registers(result) if x.value is None and x not in blocks]
    return Request(work, [*registers(tuple(args)), *blocks], written)


def _result_like(r: Translator, sample: Any) -> Value:
    if type(sample) in NUMBERS:
        return r.new_scalar(type(sample))
    if type(sample) is not np.ndarray or not sample.ndim or sample.dtype.type not in NUMBERS:
        raise Unsupported("a function gives something other than a number or an array")
    return windows.like(r, sample, windows.take_block(r, r.b.zero))


def call(
    r: Translator,
    function: Any,
    args: Sequence[Value],
    keywords: dict[str, Value] | None = None,
    may_be_empty: bool = False,
) -> Value:
    """Unless arrays `may_be_empty` they are checked not to be, since many functions then warn."""
    if keywords:
        function = functools.partial(call_with_keywords, function, tuple(keywords))
    args = [r.settle(r.use(arg)) for arg in (*args, *(keywords or {}).values())]
    if any(type(arg) is Either for arg in args):
        return merging.dispatch(r, lambda *x: call(r, function, x, None, may_be_empty), *args)
    sample = _try(function, args)
    if type(sample) in NUMBERS and all(x.value is not None for x in registers(tuple(args))):
        quiet = without_warnings(function)
        return r.adopt(rehearse_quietly(quiet, *(_example(arg, 0) for arg in args)))
    for window in () if may_be_empty else walk(tuple(args)):
        if type(window) is Window:
            r.b.emit("require", windows.product(r, window.shape))
    if getattr(function, "__name__", "") not in _SILENT and not isinstance(function, np.ufunc):
        function = without_warnings(function)
    result = _result_like(r, sample)
    r.b.serve(request(r, function, args, result))
    if type(result) is Window:
        result = windows.assume_layout(r, result, sample, [dim == 1 for dim in sample.shape])
    return result


def perform(
    r: Translator,
    function: Any,
    args: Sequence[Value],
    result: Value = None,
    written: Window | None = None,
) -> None:
    """A call with an effect, which it has only once it can no longer fail."""
    asked = request(r, function, [r.settle(arg) for arg in args], result)
    with r.writing(written):
        r.b.serve(asked)
