"""Writing to a tensor that exists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...ops.tensor import writes
from ..core import Tensor
from ..state import refuse_recording, state
from . import arithmetic, products, reductions, selection  # noqa: F401
from .arguments import as_tensor, operand, require
from .conversion import astype, clone, to_tensor
from .registry import FUNCTIONS, method, named, public, takes_any_float

_COMPUTED = """
    abs acos add addmm asin atan bitwise_and bitwise_not bitwise_or bitwise_xor ceil clamp clip cos
    cosh cumprod cumsum div divide erf exp expm1 floor floor_divide frac index_add index_fill
    index_put lerp log log10 log1p log2 logical_and logical_not logical_or logical_xor logit
    masked_fill mod mul multiply nan_to_num neg pow put_along_axis reciprocal remainder round rsqrt
    scale scatter sigmoid sin sinh sqrt square sub subtract tan tanh tril triu trunc
"""
_RESHAPED = "flatten reshape squeeze t transpose unsqueeze"


def _computed(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        tensors = (each for each in (x, *args, *kwargs.values()) if isinstance(each, Tensor))
        # A gradient may need the values that are about to be written over.
        is_tracked = state.grad_enabled and not all(each.stop_gradient for each in tensors)
        # A recorded program may be run with gradients later.
        old = clone(x) if is_tracked or state.recorder is not None else x
        result = original(old, *(old if each is x else each for each in args), **kwargs)
        require(result._dims == x._dims, call.__name__, "the result has another shape", x, result)
        return writes.assign(x, result)

    return takes_any_float(call) if "_takes_any_float" in vars(original) else call


def _reshaped(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: writes.become(x, original(x, *args, **kwargs))


for _words, _make in (_COMPUTED, _computed), (_RESHAPED, _reshaped):
    for _word in _words.split():
        public(named(f"{_word}_", _make(FUNCTIONS[_word])))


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
