"""Elementwise functions, reductions and products."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.neural.norms import add_to_channels
from ...tensor.core import Tensor
from ...tensor.functions.norms import vector_norm
from ..table import Int, Ints, Scalar, T, rule

# These have no attributes, and take the inputs of our function of the same name.
_ALIKE = """
    abs acos acosh add_n asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or
    bitwise_xor bmm ceil cos cosh dot equal erf exp expm1 floor floor_divide fmax fmin greater_equal
    greater_than inverse isfinite isinf isnan lerp less_equal less_than log log10 log1p log2
    logical_and logical_not logical_or logical_xor masked_fill maximum minimum multiply mv not_equal
    reciprocal remainder rsqrt sign sin sinh sqrt square subtract tan tanh trunc where equal_all
    bitwise_left_shift is_empty kron
"""


def _alike(name: str) -> None:
    rule(name)(lambda *inputs: getattr(T, name)(*inputs))


for _name in _ALIKE.split():
    _alike(_name)

rule("elementwise_pow")(lambda x, y: x**y)
rule("pow")(lambda x, y: (x**y).astype(x.dtype))
rule("cast")(lambda x, dtype: x.astype(dtype))
rule("assign memcpy share_data")(lambda x: x)  # no write changes a tensor, so no copy is needed
rule("increment")(lambda x, value: (x + value).astype(x.dtype))
rule("logit")(lambda x, eps: T.logit(x, eps or None))
rule("stanh")(lambda x, scale_a, scale_b: T.stanh(x, scale_a, scale_b))
rule("round")(lambda x, decimals=0: T.round(x, decimals))
rule("matmul")(lambda x, y, transpose_x, transpose_y: T.matmul(x, y, transpose_x, transpose_y))
rule("addmm")(lambda input, x, y, beta, alpha: T.addmm(input, x, y, beta, alpha))
rule("einsum")(lambda operands, equation: T.einsum(equation, *operands))
rule("trunc_divide")(lambda x, y: T.divide(x, y, rounding_mode="trunc"))
rule("bitwise_right_shift")(lambda x, y, is_arithmetic: T.bitwise_right_shift(x, y, is_arithmetic))
rule("searchsorted")(lambda x, y, out_int32, right: T.searchsorted(x, y, out_int32, right))
rule("kthvalue")(lambda x, k, axis, keepdim: tuple(T.kthvalue(x, k, axis, keepdim)))
rule("tril")(lambda x, diagonal: T.tril(x, diagonal))
rule("triu")(lambda x, diagonal: T.triu(x, diagonal))


@rule("add")
def _(x: Any, y: Any) -> Any:
    """Paddle spells a convolution's bias as a reshape and a sum. Our primitive for it fuses."""
    bias = vars(y).get("channel_bias")
    is_bias = bias is not None and x.ndim == 4 and x._array.shape[1:2] == bias._array.shape
    return add_to_channels(x, bias) if is_bias and x._dtype.kind == "f" else x + y


@rule("divide")
def _(x: Any, y: Any) -> Any:
    return x / y if x._dtype.kind in "fc" else T.divide(x, y, rounding_mode="trunc")


def _in_kind_of(x: Tensor, number: Any) -> Any:
    """The file has floats even for what goes with ints."""
    is_whole = type(number) is float and x._dtype.kind in "iu" and number.is_integer()
    return int(number) if is_whole else number


def _is(number: Any, constant: int) -> bool:
    return type(number) in (int, float) and number == constant


@rule("scale")
def _(x: Any, scale: Scalar, bias: Any, bias_after_scale: bool) -> Any:
    scale, bias = _in_kind_of(x, scale), _in_kind_of(x, bias)
    result = x if bias_after_scale or _is(bias, 0) else x + bias
    result = result if _is(scale, 1) else result * scale
    result = result + bias if bias_after_scale and not _is(bias, 0) else result
    return result.astype(x.dtype)


@rule("clip")
def _(x: Tensor, min: Scalar, max: Scalar) -> Any:
    if x._dtype.kind in "iu":  # a bound that was not given is the extreme of int32, or of a float
        min, max = (None if type(n) is float and abs(n) > 2**31 - 2 else n for n in (min, max))
    return T.clip(x, _in_kind_of(x, min), _in_kind_of(x, max)).astype(x.dtype)


def _closeness(name: str) -> None:
    @rule(name)
    def _(x: Tensor, y: Tensor, rtol: Scalar, atol: Scalar, equal_nan: bool) -> Any:
        return getattr(T, name)(x, y, rtol, atol, equal_nan)


def _reduction(name: str) -> None:
    @rule(name)
    def _(x: Tensor, axis: Ints, keepdim: bool, declared: Any, reduce_all: bool = False) -> Any:
        axes = None if reduce_all else list(axis) or None
        x = x.astype(declared.dtype) if name in ("sum", "prod") else x
        return getattr(T, name)(x, axis=axes, keepdim=keepdim).astype(declared.dtype)


def _position(name: str) -> None:
    @rule(name)
    def _(x: Tensor, axis: Int, keepdims: bool, flatten: bool, declared: Any) -> Any:
        found = getattr(T, name)(x, None if flatten else axis, keepdims)
        return found.astype(declared.dtype)


for _name in ("isclose", "allclose"):
    _closeness(_name)
for _name in ("sum", "mean", "prod", "max", "min", "amax", "amin", "all", "any", "logsumexp"):
    _reduction(_name)
for _name in ("argmax", "argmin"):
    _position(_name)


@rule("p_norm")
def _(x: Tensor, porder: float, axis: int, keepdim: bool, asvector: bool) -> Any:
    return vector_norm(x, porder, None if asvector else axis, keepdim)


@rule("frobenius_norm")
def _(x: Any, axis: Ints, keep_dim: bool, reduce_all: bool) -> Any:
    return T.sum(x * x, None if reduce_all else list(axis) or None, keepdim=keep_dim).sqrt()


@rule("cumsum")
def _(x: Any, axis: Int, flatten: bool, exclusive: bool, reverse: bool) -> Any:
    x = x.flatten() if flatten else x
    totals = T.cumsum(x.flip(axis), axis).flip(axis) if reverse else T.cumsum(x, axis)
    return (totals - x if exclusive else totals).astype(x.dtype)


@rule("cumprod")
def _(x: Tensor, dim: int, exclusive: bool = False, reverse: bool = False) -> Any:
    if exclusive or reverse:
        raise ValueError("it is exclusive or reversed")
    return T.cumprod(x, dim)


@rule("topk")
def _(x: Tensor, k: Int, axis: int, largest: bool) -> Any:
    return tuple(T.topk(x, k, axis, largest))


@rule("argsort")
def _(x: Tensor, axis: int, descending: bool) -> Any:
    order = T.argsort(x, axis, descending)
    return T.take_along_axis(x, order, axis), order
