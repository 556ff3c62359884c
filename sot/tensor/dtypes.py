"""The dtypes of tensors, and the one place where they live."""

from __future__ import annotations

import functools
import types
from typing import Any

import numpy as np

from ..graph.arrays import DTYPES, DType
from .state import refuse_recording, setting


class Permanent:
    """An immutable object that lasts as long as the process, and so may be a constant."""

    __slots__ = ()


class dtype(Permanent):
    __module__ = "sot"
    __slots__ = ("_numpy", "name")

    def __init__(self, char: str) -> None:
        self._numpy, self.name = DTYPES[char], DTYPES[char].name.upper()

    def __repr__(self) -> str:
        return f"paddle.{self._numpy.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self._numpy.name,)


BY_NUMPY = {DTYPES[char]: dtype(char) for char in "?bBhilefdFD"}
BY_NAME = {each.name: public for each, public in BY_NUMPY.items()}
_C_NAMES = {"short": "h", "int": "i", "long": "l", "half": "e", "float": "f", "double": "d"}
# As attributes these have PyTorch's meanings. As strings they have NumPy's: "float" is float64.
BY_C_NAME = {
    name: BY_NUMPY[DTYPES[char]]
    for name, char in (_C_NAMES | {"cfloat": "F", "cdouble": "D"}).items()
}
_defaults = types.SimpleNamespace(dtype=DTYPES["f"])


def as_dtype(given: Any) -> dtype:
    """Takes a dtype of ours or of NumPy's, or the name of one."""
    if type(given) is dtype:
        return given
    try:
        return BY_NAME.get(given) or BY_NAME[np.dtype(given or "").name]
    except (KeyError, TypeError):
        raise TypeError(f"{given!r} is not a dtype of tensors: {', '.join(BY_NAME)}") from None


def numpy_dtype(given: Any) -> DType:
    """The form that operations take. None stands for the default."""
    return default_dtype() if given is None else as_dtype(given)._numpy


def default_dtype() -> DType:
    return setting(_defaults, "dtype")  # type: ignore[no-any-return]


def get_default_dtype() -> str:
    return default_dtype().name


def set_default_dtype(d: Any) -> None:
    """Choose the dtype of new floating-point tensors."""
    refuse_recording("the default dtype is set")
    if (chosen := as_dtype(d)._numpy).kind != "f":
        raise TypeError(f"the default dtype must be float16, float32 or float64, not {chosen}")
    _defaults.dtype = chosen


class _Limits(Permanent):
    """Of a dtype, as Python numbers."""

    def __init__(self, info: Any, kind: type, *names: str) -> None:
        vars(self).update({name: kind(getattr(info, name)) for name in ("min", "max", *names)})
        self.bits, self.dtype = info.bits, info.dtype.name

    def __repr__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in vars(self).items())


@functools.cache
def _float_limits(dtype: DType) -> _Limits:
    return _Limits(np.finfo(dtype), float, "eps", "tiny", "smallest_normal", "resolution")


@functools.cache
def _int_limits(dtype: DType) -> _Limits:
    return _Limits(np.iinfo(dtype), int)


def finfo(dtype: Any = None, *, type: Any = None) -> Any:
    """The `min`, `max`, `eps`, `tiny`, `resolution` and `bits` of a floating-point dtype."""
    return _float_limits(numpy_dtype(dtype or type))


def iinfo(dtype: Any) -> Any:
    """The `min`, `max` and `bits` of an int dtype."""
    return _int_limits(numpy_dtype(dtype))
