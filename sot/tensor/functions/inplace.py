"""Writing to a tensor that exists."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

from ...ops.tensor import views, writes
from ..core import Tensor
from ..state import refuse_recording, state
from . import arithmetic, logic, norms, products, running, selection, special, windows  # noqa: F401
from .arguments import as_tensor, operand, require, shape_of
from .conventions import into
from .conversion import astype, clone, to_tensor
from .joining import concat
from .registry import FUNCTIONS, METHODS, method, named, public, takes_any_float

_COMPUTED = """
    abs acos acosh add addmm asin asinh atan atanh baddbmm bitwise_left_shift bitwise_right_shift
    ceil clamp clip copysign cos cosh digamma div divide equal erf erfinv exp expm1
    fill_diagonal_tensor floor floor_divide floor_mod frac gammainc gammaincc gammaln gcd
    greater_equal greater_than hypot i0 index_add index_fill index_put lcm ldexp lerp less
    less_equal less_than lgamma log log10 log1p log2 logical_and logical_not logical_or logical_xor
    logit masked_fill masked_scatter mod mul multigammaln multiply nan_to_num neg not_equal
    polygamma pow put_along_axis reciprocal remainder renorm round rsqrt scale scatter scatter_add
    sigmoid sin sinc sinh sqrt square sub subtract tan tanh tril triu trunc
"""
_RETYPED = "cast cumprod cumsum"
_RESHAPED = "flatten reshape squeeze t transpose unsqueeze"


def _result(original: Callable[..., Any], x: Tensor, args: Any, kwargs: Any) -> Tensor:
    tensors = (each for each in (x, *args, *kwargs.values()) if isinstance(each, Tensor))
    # A gradient may need the values that are about to be written over.
    is_tracked = state.grad_enabled and not all(each.stop_gradient for each in tensors)
    # A recorded program may be run with gradients later.
    old = clone(x) if is_tracked or state.recorder is not None else x
    return original(old, *(old if each is x else each for each in args), **kwargs)


def _computed(original: Callable[..., Any]) -> Callable[..., Any]:
    """The tensor keeps its dtype, unless the result is of another kind, such as bool."""

    def call(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = _result(original, x, args, kwargs)
        require(result._dims == x._dims, call.__name__, "the result has another shape", x, result)
        return (writes.assign if result._dtype.kind == x._dtype.kind else into)(x, result)

    return takes_any_float(call) if "_takes_any_float" in vars(original) else call


def _retyped(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: into(x, _result(original, x, args, kwargs))


def _reshaped(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: writes.become(x, original(x, *args, **kwargs))


def _register(word: str, make: Callable[..., Any], original: Callable[..., Any]) -> None:
    made = METHODS[f"{word}_"] = named(f"{word}_", make(original))
    made.__wrapped__ = inspect.unwrap(original)  # for its signature, which has no `out`
    if word in FUNCTIONS:
        FUNCTIONS[f"{word}_"] = made


for _words, _make in (_COMPUTED, _computed), (_RETYPED, _retyped), (_RESHAPED, _reshaped):
    for _word in _words.split():
        _register(_word, _make, METHODS[_word])
_register("bitwise_and", _computed, lambda x, y, name=None: x & y)
_register("bitwise_or", _computed, lambda x, y, name=None: x | y)
_register("bitwise_xor", _computed, lambda x, y, name=None: x ^ y)
for _word in "bitwise_not", "bitwise_invert":
    _register(_word, _computed, lambda x, name=None: ~x)


@public
def where_(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """It is `x` that changes."""
    require(
        isinstance(x, Tensor) and y is not None, "where_", "it needs a tensor x, and y", condition
    )
    return into(x, selection.where(condition, x, y))


@method
def resize_(x: Tensor, shape: Any, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Keep the first elements. New ones are always 0."""
    count, flat = math.prod(shape_of(shape)), x.flatten()
    if count > x.size:
        flat = concat([flat, x.new_zeros([count - x.size])])
    return writes.become(x, views.reshape(flat[:count], shape=shape_of(shape)))


@method
def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """`func(x)`, for a tensor that stops gradients."""
    if not x.stop_gradient:
        raise RuntimeError("apply takes no tensor that needs a gradient: detach it first")
    return func(x)


@method
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    return into(x, apply(x, func))


@method
@takes_any_float
def fill_(x: Tensor, value: Any) -> Tensor:
    return writes.assign(x, operand(value))


@method
def zero_(x: Tensor) -> Tensor:
    return writes.assign(x, 0)


@public
@takes_any_float
def increment(x: Tensor, value: Any = 1.0, name: str | None = None) -> Tensor:
    is_whole = x._dtype.kind in "iu"
    return writes.assign(x, x + (to_tensor(value, x.dtype) if is_whole else value))


@method
def set_value(x: Tensor, value: Any) -> None:
    """Replace the data, which counts as no new version and has no gradient."""
    value = as_tensor(value, x.dtype)
    require(value._dims == x._dims, "set_value", "the shapes differ", x, value)
    writes.overwrite(x, value)


@method
def copy_(x: Tensor, other: Any, blocking: bool = True) -> Tensor:
    """As `set_value`, but it broadcasts."""
    return writes.overwrite(x, as_tensor(other, x.dtype))


def change_dtype(x: Tensor, dtype: Any) -> None:
    """Give a leaf new memory of another dtype."""
    refuse_recording("a tensor's dtype is changed")
    converted, grad = astype(x.detach(), dtype), x.grad
    if converted.dtype != x.dtype:
        x._array, x._storage, x._view = converted._array, converted._storage, None
        if grad is not None:
            x.grad = astype(grad, dtype)
