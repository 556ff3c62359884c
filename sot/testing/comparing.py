"""Runs a function plain and converted, and compares all that came of it."""

from __future__ import annotations

import copy
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..jit.conversion import to_static
from ..jit.static_function import StaticFunction
from ..jit.translate import Translated, symbolic_translate
from ..nn import Layer
from ..tensor import random
from ..tensor.autograd.engine import grad
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from .modes import enable_to_static_guard


def assert_same_as_plain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function or a layer plain and converted, each on its own deep copy of the arguments.

    The results, the arguments afterwards, a layer's state and all gradients must be equal in
    every bit. Returns the converted call's result, or raises the error that both calls raised.
    """
    __tracebackhide__ = True
    random_state = random.get_rng_state()
    with enable_to_static_guard(False):
        expected, _ = _observe(function, args, kwargs, convert=False)
    random.set_rng_state(random_state)
    actual, outcome = _observe(function, args, kwargs, convert=True)
    if isinstance(outcome, Exception) and expected.get("the error") is not type(outcome):
        raise AssertionError(f"only the converted call raised {outcome!r}") from outcome
    for name in expected | actual:
        plain, converted = (seen.get(name, "nothing") for seen in (expected, actual))
        if not _are_same(plain, converted):
            raise AssertionError(f"{name} differs\nplain:     {plain!r}\nconverted: {converted!r}")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _observe(function: Any, args: Any, kwargs: Any, convert: bool) -> tuple[dict[str, Any], Any]:
    """What can be seen of one call, by name, and its result or error."""
    if isinstance(function, StaticFunction) and function.class_instance is not None:
        function = types.MethodType(function._for(None), function.class_instance)
    if isinstance(function, Layer | types.MethodType):
        function, args, kwargs = copy.deepcopy((function, args, kwargs))
    else:
        args, kwargs = copy.deepcopy((args, kwargs))
    layer = function if isinstance(function, Layer) else getattr(function, "__self__", None)
    given = {"args": args, "kwargs": kwargs, "self": layer if isinstance(layer, Layer) else None}
    leaves = {name: x for name, x in _parts(given, "") if _needs_gradient(x)}
    if convert:
        has_arrays = any(type(part) is np.ndarray for _, part in _parts(given, ""))
        has_tensors = any(isinstance(part, Tensor) for _, part in _parts(given, ""))
        function = _converted(function, is_numpy=has_arrays and not has_tensors)
    elif isinstance(function, Translated):
        function = function._plain

    try:
        outcome = function(*args, **kwargs)
        parts = dict(_parts(outcome, "result"))
    except Exception as error:
        outcome, parts = error, {"the error": type(error)}
    parts |= _parts(given, "")
    seen = {name: _frozen(part) for name, part in parts.items()}
    outputs = [x for name, x in parts.items() if _needs_gradient(x) and leaves.get(name) is not x]
    if outputs and leaves:
        # Ones would hide mistakes: the gradient of a softmax's sum is zero.
        generator = np.random.default_rng(0)
        seeds = [to_tensor(generator.uniform(0.5, 1.5, x.shape), x.dtype) for x in outputs]
        try:
            found = grad(outputs, list(leaves.values()), seeds, True, allow_unused=True)
        except RuntimeError as error:  # such as for a saved tensor that was overwritten
            seen["the error of backward"] = str(error)
        else:
            pairs = zip(leaves, found, strict=True)
            seen |= {
                f"the gradient of {name}": None if g is None else g.numpy() for name, g in pairs
            }
    return seen, outcome


def _converted(function: Any, is_numpy: bool) -> Any:
    inner = function.forward if isinstance(function, Layer) else function
    if isinstance(getattr(inner, "__func__", inner), StaticFunction | Translated):
        return function
    return symbolic_translate(function) if is_numpy else to_static(function)


def _needs_gradient(value: Any) -> bool:
    return isinstance(value, Tensor) and not value.stop_gradient


def _parts(value: Any, name: str, within: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each leaf of a structure by its path, and the type of each container."""
    items: dict[str, Any]
    if isinstance(value, Layer):
        tensors = (*value.named_parameters(), *value.named_buffers())
        items = {f".{key}": item for key, item in tensors}
    elif isinstance(value, dict):
        items = {f"[{key!r}]" if name else key: item for key, item in value.items()}
    elif isinstance(value, list | tuple):
        items = {f"[{index}]": item for index, item in enumerate(value)}
    elif hasattr(value, "__dict__") and not (callable(value) or isinstance(value, Tensor)):
        items = {f".{key}": item for key, item in vars(value).items()}
    else:
        yield name, value
        return
    yield f"the type of {name}", type(value)
    if id(value) not in within:
        for suffix, item in items.items():
            yield from _parts(item, name + suffix, (*within, id(value)))


def _frozen(value: Any) -> Any:
    if isinstance(value, Tensor):
        details = f"stop_gradient={value.stop_gradient}, inplace_version={value.inplace_version}"
        return value.numpy(), details
    return (value.copy(), "an array") if isinstance(value, np.ndarray) else value


def _are_same(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is tuple:
        return all(map(_are_same, a, b))
    if isinstance(a, np.ndarray | np.generic | float | complex):
        a, b = np.asarray(a), np.asarray(b)
        if (a.dtype, a.shape) != (b.dtype, b.shape) or a.dtype.kind not in "fc":
            return a.dtype == b.dtype and np.array_equal(a, b)
        return all(
            np.array_equal(x, y, equal_nan=True) and (np.signbit(x) == np.signbit(y))[x == y].all()
            for x, y in ((a.real, b.real), (a.imag, b.imag))
        )
    # Of objects that are only equal to themselves, each call has its own.
    is_opaque = not any("__eq__" in vars(cls) for cls in type(a).__mro__[:-1]) and not isinstance(
        a, type
    )
    return is_opaque or bool(a == b)
