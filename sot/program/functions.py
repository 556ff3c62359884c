"""The Python functions that a program may call, by name."""

from __future__ import annotations

import collections
import importlib
import itertools
import math
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .._missing import MISSING
from ..tensor import methods  # noqa: F401 (it fills the registry)
from ..tensor.autograd.history import check_writable
from ..tensor.core import Tensor
from ..tensor.functions import registry
from ..tensor.state import state, switched_to
from . import gradients, numpy_calls
from .errors import Dygraph2StaticException

BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
BITWISE = ("and_", "or_", "xor", "lshift", "rshift")
COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")
UNARY = ("neg", "pos", "abs", "invert")
_OF_FLOATS = "sqrt exp log log2 log10 log1p expm1 pow sin cos tan tanh atan atan2 erf fabs"
# Each with the type of its result.
MATH: dict[str, type] = {
    **dict.fromkeys(_OF_FLOATS.split(), float),
    **dict.fromkeys(("floor", "ceil", "trunc"), int),
    **dict.fromkeys(("isnan", "isinf", "isfinite"), bool),
}
# The modules whose public functions a program may call, beside those in the registry.
NAMESPACES = {"F": "sot.nn.functional"}
UNBOUND = "a variable is read that only a loop or a branch which did not run would have bound"


class WrongGuess(Dygraph2StaticException):
    """A tensor function chose by a size that was unknown while tracing, and chose wrongly."""

    can_start_again = False  # nothing that shows has happened yet


def _expect(holds: bool, expected: bool) -> None:
    if holds != expected:
        raise WrongGuess(
            "what this line does depends on a size or a number that was unknown while tracing, "
            "and the program does not cover this one. Give the size in the InputSpec, or use "
            "full_graph=False."
        )


def library_function(name: str) -> Callable[..., Any]:
    """By a name such as `sot.stack`, `Tensor.squeeze` or `F.pad`."""
    owner, _, word = name.partition(".")
    if owner in NAMESPACES:
        module = importlib.import_module(NAMESPACES[owner])  # which lies in a higher layer
        if word not in module.__all__:
            raise KeyError(word)
        return getattr(module, word)  # type: ignore[no-any-return]
    return registry.OWNERS[owner][word]  # type: ignore[no-any-return]


def _call(function: Any, args: Any, kwargs: dict[str, Any], grad: bool | None = None) -> Any:
    with switched_to(state.recorder, state.grad_enabled if grad is None else grad):
        return function(*args, **kwargs)


def _library(name: str, args: Any, kwargs: dict[str, Any], grad: bool | None = None) -> Any:
    return _call(library_function(name), args, kwargs, grad)


def _ranked(result: Any, path: tuple[int, ...], rank: int, lengths: tuple[int, ...] = ()) -> Any:
    """A tensor within the result of a call, which the later steps take to have this rank.

    They also take the sequences on the path to it to have these lengths.
    """
    for position, length in itertools.zip_longest(path, lengths):
        _expect(length in (None, len(result)), True)
        result = result[position]
    _expect(isinstance(result, Tensor) and result.ndim == rank, True)
    return result


def _zip_length(lengths: tuple[int, ...], strict: bool) -> int:
    if strict and len(set(lengths)) > 1:
        raise ValueError(f"zip() arguments have the lengths {lengths}")
    return min(lengths)


def _bound(value: Any) -> Any:
    if value is None:
        raise UnboundLocalError(UNBOUND)
    return value


def _print(texts: tuple[str, ...], sep: str | None, end: str | None, to: Any, flush: bool) -> None:
    file = {"stdout": sys.stdout, "stderr": sys.stderr}[to] if isinstance(to, str) else to
    print(*texts, sep=sep, end=end, file=file, flush=flush)


def _raise(cls: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]) -> None:
    """The constructor has had its turn while tracing, and may take other arguments than these."""
    error = cls.__new__(cls, *args)
    builtin = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    builtin.__init__(error, *args)  # type: ignore[misc]
    vars(error).update(attributes)
    raise error


def _instance(cls: Any, items: Any, attributes: dict[str, Any]) -> Any:
    """An object of the user's, with its items if it is a container."""
    instance = tuple.__new__(cls, items) if issubclass(cls, tuple) else cls.__new__(cls)
    if isinstance(instance, list | collections.deque):
        instance.extend(items)
    elif isinstance(instance, dict):
        for key, item in items.items():
            instance[key] = item
    for name, value in attributes.items():
        object.__setattr__(instance, name, value)
    return instance


def store(target: Any, key: Any, value: Any) -> None:
    """Set an item of a list or dict, an attribute of a class or object, or with no key a cell.

    A deque takes a slice, which means all of it or its end.
    """
    if isinstance(target, collections.deque):
        if key.start == 0:
            target.clear()
        target.extend(value)
    elif isinstance(target, type):
        delattr(target, key) if value is MISSING else setattr(target, key, value)
    elif value is MISSING and isinstance(target, dict):
        target.pop(key, None)
    elif value is MISSING:
        object.__delattr__(target, key or "cell_contents")
    elif isinstance(target, dict | list):
        target[key] = value
    elif isinstance(target, types.CellType):
        target.cell_contents = value
    else:
        object.__setattr__(target, key, value)


# These take and give only numbers, and are cheap.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{f"math.{name}": getattr(math, name) for name in MATH},
    **{name: getattr(operator, name) for name in (*BINARY, *BITWISE, *COMPARISONS, *UNARY)},
    "same": lambda value: value,
    "round": round,
    "numpy.sqrt": lambda value: float(np.sqrt(value)),
    "min": min,
    "max": max,
    "range_length": lambda *bounds: len(range(*bounds)),
    "position": lambda index, length: range(length)[index],
    "slice_bound": lambda part, length, which: part.indices(length)[which],
    "zip_length": _zip_length,
    "expect": _expect,
}
# These look at a number, or at a tensor as it is just then.
READS: dict[str, Callable[..., Any]] = {
    "size": lambda tensor, axis: tensor.shape[axis],
    "item": lambda tensor: tensor.item(),
    "bool": bool,
    "int": int,
    "float": float,
    "index": operator.index,
    "is_none": lambda value: value is None,
}
# These must run even if their result is not needed.
EFFECTS: dict[str, Callable[..., Any]] = {
    "expect": _expect,
    "library": _library,
    "library_in_block": _library,  # one that reads no data, and so can be compiled
    "call": _call,
    "ranked": _ranked,
    "writable": check_writable,
    "print": _print,
    "raise": _raise,
    "store": store,
    "numpy": numpy_calls.call,
    "grad": gradients.grad,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **ARITHMETIC,
    **READS,
    **EFFECTS,
    "array": numpy_calls.array,
    "tracked": gradients.tracked,
    "with_backward": gradients.with_backward,
    "bound": _bound,
    "version": lambda tensor: tensor.inplace_version,
    "concatenate": operator.concat,
    "getitem": operator.getitem,
    "len": len,
    "list": list,
    "tuple": tuple,
    "sum": sum,
    "instance": _instance,
    "str": str,
    "repr": repr,
    "format": format,
    "join": "".join,
}
