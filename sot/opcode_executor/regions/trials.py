"""Learns what a function gives, by calling it on small examples of a region's values."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._cfast.machine.tripwire import WithoutWarnings
from ..._errors import Unsupported
from ...compiler.scalars.values import NUMBERS, Scalar, Word
from ...ops.calls import rehearse
from ..interpreter.values import is_plain
from . import windows
from .values import Display, Either, Slice, Value, Window, walk

_SIZE = 5  # of an example's axes; its ints are smaller, so that they can be indices


def _example_array(window: Window, size: int, is_varied: bool) -> Any:
    """A matrix is symmetric and positive definite, so that linear algebra accepts it."""
    shape = [dim.value or size for dim in window.shape]
    if np.prod(shape, dtype=float) > 1e5:
        raise Unsupported("it gives a very large array to a function that is not compiled")
    order = windows.order_of(window.ranks)
    array = np.ones([shape[axis] for axis in order], window.dtype).transpose(np.argsort(order))
    if window.dtype.kind in "fc":
        array += np.eye(shape[-2], shape[-1]) if array.ndim > 1 else np.arange(len(array))
    elif is_varied:
        array.flat[1::2] = 0
    array.flags.writeable = False  # so that a call with `out` is refused
    return array


def example(value: Value, size: int, is_varied: bool = False) -> Any:
    """One that `is_varied` has other ints and bools."""
    match value:
        case Scalar() if value.constant is not None:
            return value.constant
        case Scalar():
            number = 0.5 if value.dtype.kind == "f" else 4 if is_varied else 2
            return number if value.cls is Word else value.cls(number)
        case Either():
            return example(value.members[0], size, is_varied)
        case Window():
            return _example_array(value, size, is_varied)
        case Slice():
            return slice(*(None if type(x) is Scalar else x for x in value))
        case Display():
            return [example(item, size, is_varied) for item in value.items]
        case tuple() if type(value) is tuple:
            return tuple(example(item, size, is_varied) for item in value)
    if is_plain(value) or isinstance(value, np.dtype | np.ufunc) or value in NUMBERS:
        return value
    raise Unsupported("a function is given something other than numbers and arrays")


def try_out(function: Any, args: Sequence[Value], is_varied: bool = False) -> Any:
    sizes = [dim.value for x in walk(tuple(args)) if type(x) is Window for dim in x.shape]
    size = next((size for size in sizes if size and size > 2), _SIZE)
    examples = [example(arg, size, is_varied) for arg in args]
    with np.errstate(all="ignore"):
        return rehearse(WithoutWarnings(function), *examples)


def _parts(sample: Any) -> tuple[Any, ...]:
    return sample if isinstance(sample, tuple) else (sample,)


def sizes_of_one(function: Any, args: Sequence[Value], sample: Any) -> list[list[bool]]:
    """For each part of the result, the axes whose size is 1 whatever the arguments hold."""
    shapes = others = [getattr(part, "shape", ()) for part in _parts(sample)]
    if any(1 in shape for shape in shapes):
        with contextlib.suppress(Unsupported):
            others = [getattr(part, "shape", ()) for part in _parts(try_out(function, args, True))]
    if [*map(len, others)] != [*map(len, shapes)]:
        raise Unsupported("the form of a function's result depends on what it is given")
    pairs = zip(shapes, others, strict=True)
    return [[a == b == 1 for a, b in zip(*pair, strict=True)] for pair in pairs]
