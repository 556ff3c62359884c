"""The NumPy calls that a program may make, on its sizes and on copies of its tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tensor import dtypes

BINARY: tuple[str, ...] = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
BINARY += ("and_", "or_", "xor", "lshift", "rshift")
IN_PLACE = tuple(f"i{name.rstrip('_')}" for name in BINARY)
OTHERS = ("lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert", "getitem", "setitem")
_METHODS = """all any argmax argmin argsort astype clip copy cumprod cumsum dot flatten max mean min
    prod ravel repeat reshape round std sum swapaxes transpose var"""
_FUNCTIONS = """all allclose any argmax argmin argsort array array_equal asarray broadcast_to clip
    concatenate cumprod cumsum diff dot expand_dims flip hstack isclose max mean median min outer
    pad prod repeat reshape roll round sort stack std sum tile transpose tril triu var vstack
    full_like ones_like zeros_like bool_ int32 int64 float32 float64"""
# The sizes of these results depend on the values that they are given.
SIZED_BY_VALUES = """arange argwhere count_nonzero eye flatnonzero full identity linspace meshgrid
    nonzero ones tri unique where zeros"""

CALLS: dict[str, Callable[..., Any]] = {
    **{f"operator.{name}": getattr(operator, name) for name in (*BINARY, *IN_PLACE, *OTHERS)},
    **{f"ndarray.{name}": getattr(np.ndarray, name) for name in _METHODS.split()},
    **{f"numpy.{name}": getattr(np, name) for name in f"{_FUNCTIONS} {SIZED_BY_VALUES}".split()},
    **{f"numpy.{name}": each for name, each in vars(np).items() if isinstance(each, np.ufunc)},
}


def call(name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    function = CALLS[name]
    if name.startswith("ndarray.") and isinstance(args[0], np.generic):
        function = getattr(np.generic, name.removeprefix("ndarray."))
    return function(*args, **kwargs)


def array(data: bytes, dtype: str, shape: tuple[int, ...] | None) -> Any:
    """A new array, or without a shape a NumPy scalar."""
    flat = np.frombuffer(data, dtypes.numpy_dtype(dtype))
    return flat[0] if shape is None else flat.reshape(shape).copy()
