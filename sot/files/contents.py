"""What a checkpoint may hold: tensors, arrays and plain data, within plain containers."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..tensor import dtypes
from ..tensor.core import Size, Tensor
from .tagged import plain_factory

_MAX_DEPTH = 100
_DICTS = (dict, collections.OrderedDict, collections.Counter)
_SEQUENCES = (list, tuple, Size)
_CONSTANTS = (type(None), type(...), bool, int, float, complex, str, bytes)


def refusal(what: str, path: str, advice: str = "") -> ValueError:
    place = f" (at {path})" if path else ""
    return ValueError(f"save cannot store {what}{place}{advice and '; '}{advice}")


def _is_constant(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.kind in "biufcU" and type(value.item()) in _CONSTANTS
    if isinstance(value, np.dtype):
        return value in dtypes.BY_NUMPY
    if type(value) is slice:
        return _is_constant((value.start, value.stop, value.step))
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return type(value) in _CONSTANTS


def _is_plain_dict(value: Any) -> bool:
    is_known = type(value) in _DICTS or plain_factory(value) is not None
    return is_known and not getattr(value, "__dict__", None)


def dict_like(value: Any, pairs: Iterable[tuple[Any, Any]]) -> Any:
    """A dict of the same kind, with these items."""
    made = value.copy() if type(value) is collections.defaultdict else type(value)()
    made.clear()
    for key, item in pairs:
        made[key] = item
    return made


def _advice(value: Any) -> str:
    if hasattr(value, "state_dict"):
        return "save its state_dict()"
    if isinstance(value, np.ma.MaskedArray):
        return "save its data and its mask as two arrays"
    for base in (np.ndarray, dict, list, tuple):
        if isinstance(value, base):
            return f"it would come back as a plain {base.__name__}, so convert it to one"
    return "it takes tensors, arrays and plain data"


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each tensor, array, set and dtype with its path. What would not come back whole raises."""
    cls = type(value)
    if (
        isinstance(value, Tensor)
        or cls in (np.ndarray, np.memmap, dtypes.dtype)
        or (cls in (set, frozenset) and all(map(_is_constant, value)))
    ):
        yield path, value
    elif cls in _SEQUENCES or _is_plain_dict(value):
        if depth == _MAX_DEPTH:
            raise refusal(f"containers that hold themselves, or nest {_MAX_DEPTH} deep", "")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not _is_constant(key):
                raise refusal(f"a key of type {type(key).__name__}", path)
            yield from leaves(item, f"{path}.{key}" if path else str(key), depth + 1)
    elif not _is_constant(value):
        raise refusal(f"an object of type {cls.__name__}", path, _advice(value))


def data_of(value: Any) -> Any:
    return value._read("save", lambda array: array) if isinstance(value, Tensor) else value


def mapped(value: Any, change: Callable[[Any], Any], done: dict[int, Any] | None = None) -> Any:
    """A copy of the containers. `change` gives what takes the place of a part, or else that part.

    What is shared stays shared.
    """
    done = {} if done is None else done
    if id(value) not in done:
        made = change(value)
        if made is value and isinstance(value, dict):
            made = dict_like(value, ((k, mapped(x, change, done)) for k, x in value.items()))
        elif made is value and isinstance(value, list | tuple):
            made = type(value)(mapped(item, change, done) for item in value)
        done[id(value)] = made
    return done[id(value)]


def as_tensor(value: Any) -> Any:
    """A tensor that takes over an array just read. All else stays, as does a dtype they lack."""
    is_fit = type(value) is np.ndarray and value.dtype.name in dtypes.BY_NAME
    return wrap(value.view(dtypes.numpy_dtype(value.dtype))) if is_fit else value
