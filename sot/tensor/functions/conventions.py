"""Ways of calling that many of Paddle's functions share: PyTorch's keywords, `out`, `device`."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ...ops.tensor import views, writes
from ..core import Tensor
from ..places import check_place
from ..tracing.symbols import Symbolic

F = TypeVar("F", bound=Callable[..., Any])

# For each parameter, the other keywords that give it, unless a function has them itself.
_SYNONYMS = {
    "x": ("input", "tensors", "A", "obj", "elements"),
    "y": ("other", "exponent", "vec2", "mat2", "tensor", "B"),
    "input": ("x",),
    "other": ("y",),
    "arr": ("input",),
    "values": ("input",),
    "value": ("source",),
    "axis": ("dim", "dims", "dimension"),
    "axis1": ("dim1",),
    "axis2": ("dim2",),
    "axes": ("dim",),
    "dim": ("axis",),
    "start_axis": ("start_dim",),
    "stop_axis": ("end_dim",),
    "shape": ("size", "sizes"),
    "shape_or_dtype": ("size", "dtype"),
    "size": ("shape",),
    "repeat_times": ("dims",),
    "repeats": ("repeat_times",),
    "num_or_indices": ("indices_or_sections", "indices", "sections"),
    "num_rows": ("n",),
    "num_columns": ("m",),
    "stop": ("end",),
    "num": ("steps",),
    "p": ("ord",),
    "sorted_sequence": ("boundaries",),
    "test_x": ("test_elements",),
}
_PLACEMENT = {"device": None, "requires_grad": False, "pin_memory": False}
_SIZES = (int, np.integer, Tensor, Symbolic)
_signatures: dict[tuple[types.CodeType, tuple[str, ...]], inspect.Signature] = {}


def _adding(keywords: dict[str, Any], original: F) -> F:
    vars(original)["_shared_keywords"] = keywords | vars(original).get("_shared_keywords", {})
    return original


def with_out(original: F) -> F:
    """Mark a function that, once registered, also writes its result to the tensor `out`."""
    return _adding({"out": None}, original)


def with_placement(original: F) -> F:
    """Mark a function that, once registered, takes `device`, `requires_grad` and `pin_memory`."""
    return _adding(_PLACEMENT, original)


def with_pytorch_form(other: Callable[..., Any]) -> Callable[[F], F]:
    """Mark a function for which PyTorch's keywords ask for PyTorch's result, that of `other`."""

    def decorate(original: F) -> F:
        vars(original)["_pytorch_form"] = conventional(other)
        return original

    return decorate


def with_loose_sizes(place: int) -> Callable[[F], F]:
    """The list that is argument number `place` may also be spelt out: `zeros(2, 3)`."""

    def decorate(original: F) -> F:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            if len(args) > place + 1 and isinstance(args[place + 1], _SIZES):
                return original(*args[:place], args[place:], **kwargs)
            return original(*args, **kwargs)

        return cast(F, call)

    return decorate


def into(out: Any, result: Any) -> Any:
    """Write a result to `out`, if that is given. It gets new memory if its own does not fit."""
    if out is None:
        return result
    if isinstance(result, tuple) and isinstance(out, list | tuple) and len(out) == len(result):
        return tuple.__new__(type(result), map(into, out, result))
    if not (isinstance(out, Tensor) and isinstance(result, Tensor)):
        raise TypeError("out must be a Tensor, or a sequence with one for each result")
    if out._dtype == result._dtype and out._dims == result._dims:
        return writes.assign(out, result)
    flat = views.reshape(result.clone(), shape=(-1,))  # which also puts it in C order
    return writes.become(out, views.reshape(flat, shape=result._dims))


def placed(
    result: Tensor, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    if device is not None:
        check_place(device)
    if pin_memory:
        raise RuntimeError("pinned memory is for GPUs, and sot runs on the CPU alone")
    if requires_grad:
        result.stop_gradient = False
    return result


def _signature(bare: Any, shared: dict[str, Any]) -> inspect.Signature:
    """The functions that one factory makes have the same, and are many."""
    if (key := (bare.__code__, tuple(shared))) not in _signatures:
        own, kind = inspect.signature(bare), inspect.Parameter.KEYWORD_ONLY
        added = (inspect.Parameter(name, kind, default=value) for name, value in shared.items())
        _signatures[key] = own.replace(parameters=[*own.parameters.values(), *added])
    return _signatures[key]


def conventional(original: F, is_only_a_method: bool = False) -> F:
    """The function, also taking the synonyms of its parameters and the keywords of its marks."""
    bare = inspect.unwrap(original)
    names = bare.__code__.co_varnames[: bare.__code__.co_argcount + bare.__code__.co_kwonlyargcount]
    synonyms = {
        word: name
        for name in names[is_only_a_method:]
        for word in _SYNONYMS.get(name, ())
        if word not in names
    }
    if pytorch_form := vars(original).get("_pytorch_form"):
        synonyms.setdefault("dim", "axis")
    shared = vars(original).get("_shared_keywords", {})
    if original.__name__.startswith("__") or not (synonyms or shared):
        return original
    special = frozenset([*synonyms, *shared])

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not kwargs or special.isdisjoint(kwargs):
            return original(*args, **kwargs)
        if pytorch_form is not None and not synonyms.keys().isdisjoint(kwargs):
            return pytorch_form(*args, **kwargs)
        for word in synonyms.keys() & kwargs.keys():
            if synonyms[word] in kwargs:
                raise TypeError(f"{original.__name__}() got both {word!r} and {synonyms[word]!r}")
            kwargs[synonyms[word]] = kwargs.pop(word)
        options = {}
        for name in shared:  # the tracer could not enter a comprehension of this file
            if name in kwargs:
                options[name] = kwargs.pop(name)
        out = options.pop("out", None)
        return placed(into(out, original(*args, **kwargs)), **options)

    if shared:
        vars(call)["__signature__"] = _signature(bare, shared)
    return cast(F, call)
