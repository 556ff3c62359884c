"""Calls from a region to functions that have no effects and whose results are new.

The function is tried on examples, and each call must give what that gave: a number of that class,
an array of that dtype, rank and order, or a tuple of such. If it does not, or raises, Python calls
it again.
"""

from __future__ import annotations

import cmath
import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.machine import lasting
from ..._cfast.machine.recipes import Kind, Recipe
from ..._cfast.machine.tripwire import WithoutWarnings
from ..._errors import Unsupported
from ...compiler.regions.language import Request
from ...compiler.regions.services import CallOut
from ...compiler.scalars.values import NUMBERS
from ...ops.calls import rehearse_quietly
from . import merging, recipes, trials, windows
from .values import OBJECTS, Either, Value, Window, is_number, is_same, members, registers, walk

if TYPE_CHECKING:
    from .translator import Translator

_MAX_PARTS = 12
_FEW_COMBINATIONS = 8
# These take less time than watching for a warning would, and give none of their own.
_SILENT = {"argmax", "argmin", "item", "flatten", "any", "all", "divmod", "diag", "diagonal"}
_SILENT |= {*dir(math), *dir(cmath), *dir(operator)}


def call_with_keywords(function: Any, names: tuple[str, ...], *args: Any) -> Any:
    count = len(args) - len(names)
    return function(*args[:count], **dict(zip(names, args[count:], strict=True)))


def _name(function: Any) -> str:
    while isinstance(inner := getattr(function, "__wrapped__", function), functools.partial):
        function = inner.args[0]
    return getattr(function, "__name__", "a method")


def request(
    r: Translator, function: Any, args: Sequence[Value], result: Value, is_new: bool = True
) -> Request:
    is_brief = getattr(function, "__module__", None) in ("math", "cmath")
    r.may_release_gil |= not (is_brief or function in (list.append, lasting))
    call = Recipe(Kind.CALL, function, [recipes.of(r, arg) for arg in args])
    work = CallOut(_name(function), call, None if result is None else recipes.of(r, result), is_new)
    blocks = [result.blocks] if type(result) is Window else []
    written = [x for x in registers(result) if x.value is None and x not in blocks]
    return Request(work, [*registers(tuple(args)), *blocks], written)


def receive(
    r: Translator, function: Any, args: Sequence[Value], sample: Any, ones: list[bool], is_new: bool
) -> Value:
    """Make a call that gives one number or one array, like the sample."""
    if type(sample) in NUMBERS:
        r.b.serve(request(r, function, args, number := r.new_scalar(type(sample))))
        return number
    if type(sample) is not np.ndarray or not sample.ndim or sample.dtype.type not in NUMBERS:
        raise Unsupported("a function gives something other than numbers and arrays")
    if is_new and not sample.flags.writeable:
        raise Unsupported("a function gives a view of its argument")
    result = windows.like(r, sample, windows.take_block(r, r.b.zero))
    r.b.serve(request(r, function, args, result, is_new))
    if ones == [False] and (sample.strides[0] == sample.itemsize or not sample.size):
        dense = r.b.constant(sample.itemsize)  # an empty vector may have any stride
        r.b.emit("require_equal_if", result.strides[0], dense, result.shape[0])
        return result._replace(strides=(dense,), ranks=(1,))
    return windows.assume_layout(r, result, sample, ones)


def _packed(function: Any, cls: type, count: int, *args: Any) -> Any:
    """A region can hold on to an array, but not to a tuple."""
    parts = function(*args)
    if (type(parts), len(parts)) != (cls, count):
        raise TypeError
    return np.fromiter(parts, OBJECTS, count)


def take_part(parts: Any, index: int) -> Any:
    part, parts[index] = parts[index], None
    return part


def _is_taken_apart(r: Translator, count: int) -> bool:
    """Whether the result is unpacked or indexed at once, so that a plain tuple would do."""
    code = r.frame.cache.decoded
    following = code.unit(code.unit(r.frame.position).end)
    if [name for name, _ in following.operations] == ["constant"]:
        return code.unit(following.end).operations == [("get_item", None)]
    return following.operations == [("unpack", (count, None))]


def _receive_tuple(
    r: Translator, function: Any, args: Sequence[Value], sample: Any, ones: list[list[bool]]
) -> Value:
    if not 0 < (count := len(sample)) <= _MAX_PARTS:
        raise Unsupported("a function gives a tuple that is empty or long")
    if type(sample) is not tuple and not _is_taken_apart(r, count):
        raise Unsupported("a named tuple is not unpacked or indexed at once")
    parts, read = windows.awaited(r, OBJECTS, [r.b.constant(count)])
    r.b.serve(request(r, functools.partial(_packed, function, type(sample), count), args, read))
    # The arrays of `nonzero` are the columns of a new one, which nothing else holds.
    bases = [id(x.base) for x in sample if type(x) is np.ndarray and x.base is not None]
    are_columns = len(bases) == count > len({*bases}) == 1 and sample[0].flags.writeable
    return tuple(
        receive(r, take_part, [parts, r.number(index)], part, ones[index], not are_columns)
        for index, part in enumerate(sample)
    )


def _takes_one_call(function: Any, args: Sequence[Value]) -> bool:
    """Whether one call will do for all the types that the arguments may have.

    Many numbers of two types each have too many combinations to try. The result is checked anyway.
    """
    mixed = [arg for arg in args if type(arg) is Either]
    if merging.count_combinations(mixed) <= _FEW_COMBINATIONS or not all(map(is_number, mixed)):
        return not mixed
    extremes = ([members(arg)[end] for arg in args] for end in (0, -1))
    first, last = (type(trials.try_out(function, each)) for each in extremes)
    return first is last and first in NUMBERS


def call(
    r: Translator,
    function: Any,
    args: Sequence[Value],
    keywords: dict[str, Value] | None = None,
    may_be_empty: bool = False,
    is_new: bool = True,
) -> Value:
    """Unless arrays `may_be_empty` they are checked not to be, since many functions then warn.

    Unless the result `is_new` it may be a view of arguments, which must be `made_real`.
    """
    if keywords:
        function = functools.partial(call_with_keywords, function, tuple(keywords))
    args = [r.settle(r.use(arg)) for arg in (*args, *(keywords or {}).values())]
    if not _takes_one_call(function, args):
        return merging.dispatch(
            r, lambda *x: call(r, function, x, None, may_be_empty, is_new), *args
        )
    sample = trials.try_out(function, args)
    if type(sample) in NUMBERS and all(x.value is not None for x in registers(tuple(args))):
        quiet = WithoutWarnings(function)
        return r.adopt(rehearse_quietly(quiet, *(trials.example(arg, 0) for arg in args)))
    ones = trials.sizes_of_one(function, args, sample)
    for window in () if may_be_empty else walk(tuple(args)):
        if type(window) is Window:
            r.b.emit("require", windows.product(r, window.shape))
    if getattr(function, "__name__", "") not in _SILENT and not isinstance(function, np.ufunc):
        function = WithoutWarnings(function)
    if isinstance(sample, tuple):
        return _receive_tuple(r, function, args, sample, ones)
    return receive(r, function, args, sample, ones[0], is_new)


def made_real(r: Translator, window: Window) -> Window:
    """Move it to an array of NumPy's, with the variables that hold it. It must have no views."""
    r.frame.forget_dead_locals()
    emit, state = r.b.emit, r.state
    own = [place for place, value in state.places().items() if is_same(value, window)]
    others = [part for value in state.values() for part in walk(value) if type(part) is Window]
    if window.blocks.value == 0 and not any(is_same(other, window) for other in others):
        return window
    if (window.origin.value or 0) & 1:  # it would be made twice, as two objects
        raise Unsupported("a view that has a name, or is of a temporary, is kept by an object")
    emit("require_equal", emit("and", window.origin, 1), 0)
    if window.blocks.value == 0:
        return window
    if sum(is_same(other, window) for other in others) > len(own):
        raise Unsupported("an array that an object keeps is held in other ways too")
    for other in others:
        if not is_same(other, window):
            emit("require_equal", emit("and", other.blocks, window.blocks), 0)
    real, read = windows.awaited(r, window.dtype, window.shape, window.strides, window.ranks)
    r.b.serve(request(r, lasting, [window], read, is_new=False))
    real = real._replace(is_readonly=window.is_readonly)
    for place in own:
        state.put(place, real)
    return real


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
