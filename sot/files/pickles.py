"""Reads the pickles that Paddle writes, admitting only arrays and plain containers.

NumPy's own classes are never called with a file's arguments, since those can forge pointers.
"""

from __future__ import annotations

import collections
import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import widened

_NAMES, _BIG_PARTS = "StructuredToParameterName@@", "UnpackBigParamInfor@@"


class _Dtype:
    def __init__(self, code: Any, *_: Any) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufc":
            raise ValueError(f"it holds an array of {self.dtype}, which is not admitted")

    def __setstate__(self, state: Any) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    array: Any = None

    def __setstate__(self, state: Any) -> None:
        *_, shape, dtype, is_fortran, data = state
        self.array = _from_buffer(data, dtype, shape, "F" if is_fortran else "C")


def _from_buffer(data: Any, dtype: _Dtype, shape: Any, order: Any = "C") -> Any:
    array = np.frombuffer(data, dtype.dtype).reshape(shape, order=order)
    array = array.astype(array.dtype.newbyteorder("="), order="C")
    return widened(array) if array.dtype == np.uint16 else array  # Paddle's name for bfloat16


_ADMITTED: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy.multiarray", "_reconstruct"): lambda *_: _Array(),
    ("numpy.multiarray", "scalar"): lambda dtype, data: _from_buffer(data, dtype, ()).item(),
    ("numpy.numeric", "_frombuffer"): _from_buffer,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("builtins", "tuple"): tuple,
    ("builtins", "complex"): complex,
    ("builtins", "bytes"): lambda: b"",
    ("_codecs", "encode"): lambda text, _: str.encode(text, "latin-1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        usual = module.replace("._core", "").replace(".core", "").replace("__builtin__", "builtins")
        if (found := _ADMITTED.get((usual, name))) is None:
            raise ValueError(
                f"it refers to {module}.{name}, and only arrays and plain containers are admitted"
            )
        return lambda *args: found(*args)  # a new object, since a pickle may set its attributes


def _plain(value: Any, done: dict[int, Any]) -> Any:
    if id(value) not in done:  # a pickle can share one part exponentially often
        done[id(value)] = _converted(value, done)
    return done[id(value)]


def _converted(value: Any, done: dict[int, Any]) -> Any:
    if type(value) is _Array and value.array is not None:
        return value.array
    if isinstance(value, dict):
        items = type(value)((key, _plain(item, done)) for key, item in dict.items(value))
        items.pop(_NAMES, None)
        for name, info in items.pop(_BIG_PARTS, {}).items():
            parts = [items.pop(part) for part in info["slices"]]
            items[name] = np.concatenate(parts).reshape(info["OriginShape"])
        return items
    if type(value) in (list, tuple):
        items = type(value)(_plain(item, done) for item in value)
        is_named = type(items) is tuple and list(map(type, items)) == [str, np.ndarray]
        return items[1] if is_named else items  # that is how Paddle pickles a tensor
    if callable(value) or type(value) in (_Array, _Dtype):
        raise ValueError("it holds something other than arrays and plain containers")
    return value


def _check_sizes(data: bytes) -> None:
    """The unpickler allocates as much as a length or an index says, before it reads on."""
    try:
        for number, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            most = number if opcode.name.endswith("PUT") else len(data)
            is_size = opcode.name.endswith(("PUT", "FRAME"))
            if is_size and isinstance(argument, int) and argument > most:
                raise ValueError(f"{opcode.name} {argument} is out of range")
    except ValueError as error:
        raise ValueError(f"it is truncated or damaged ({error})") from None


def loads(data: bytes) -> Any:
    try:
        _check_sizes(data)
        return _plain(_Unpickler(io.BytesIO(data)).load(), {})
    except ValueError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"it is truncated or damaged ({type(error).__name__}: {error})") from None
