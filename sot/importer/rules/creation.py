"""Constants, sizes and random tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops.tensor import writes
from ...program.numbers import Number
from ...tensor.core import Tensor
from ...tensor.dtypes import numpy_dtype
from ..document import UNSTORED
from ..table import F, Int, Ints, Raw, Scalar, T, rule
from ..values import LONGEST_KNOWN, Known, known


@rule("full")
def _full(shape: Ints, value: Scalar, dtype: str) -> Any:
    is_small = len(shape) < 2 and all(type(n) is int and 0 <= n <= LONGEST_KNOWN for n in shape)
    is_size = type(value) is Number and type(value.hint) is int and dtype in ("int32", "int64")
    if is_small and (is_size or not isinstance(value, Tensor | Number)):
        return known([value] * math.prod(shape), dtype, len(shape))
    return writes.full(value, shape=shape, dtype=numpy_dtype(dtype))


@rule("full_with_tensor")
def _(value: Scalar, shape: Ints, dtype: str) -> Any:
    return _full(shape, value, dtype)


@rule("full_like")
def _(x: Tensor, value: Scalar, dtype: str | None) -> Any:
    return _full(x._dims, value, dtype or x._dtype.name)


@rule("empty")
def _(shape: Ints, dtype: str) -> Any:
    return _full(shape, 0, dtype)


rule("empty_like")(lambda x, dtype: _full(x._dims, 0, dtype or x._dtype.name))
rule(UNSTORED)(lambda: None)
rule("full_int_array")(lambda value, dtype: known(value, dtype, 1))


@rule("assign_value")
def _(*_: Raw, shape: Ints, dtype: str, values: Any) -> Any:
    if len(shape) < 2 and len(values) == math.prod(shape) <= LONGEST_KNOWN:
        return known(values, dtype, len(shape))
    return T.to_tensor(np.array(values).astype(dtype).reshape(shape))


@rule("assign_out")
def _(x: Raw, _: Raw) -> Any:
    return x


@rule("shape shape64")
def _(x: Tensor, declared: Any) -> Known:
    return Known(tuple(x._dims), declared.dtype, 1)


rule("numel")(lambda x: Known((math.prod(x._dims),), "int64", 0))


@rule("arange")
def _(start: Scalar, end: Scalar, step: Scalar, dtype: str) -> Any:
    return T.arange(start, end, step, dtype)


@rule("linspace")
def _(start: Scalar, stop: Scalar, number: Int, dtype: str) -> Any:
    return T.linspace(start, stop, number, dtype)


@rule("eye")
def _(rows: Int, columns: Int, dtype: str) -> Any:
    return T.eye(rows, None if type(columns) is int and columns < 0 else columns, dtype)


@rule("one_hot")
def _(x: Tensor, classes: Int) -> Any:
    return F.one_hot(x, classes)


@rule("uniform")
def _(shape: Ints, min: Scalar, max: Scalar, dtype: str) -> Any:
    return T.rand(list(shape), dtype=dtype) * (max - min) + min


@rule("gaussian")
def _(shape: Ints, mean: float, std: float, dtype: str) -> Any:
    return T.randn(list(shape), dtype=dtype) * std + mean


@rule("randint")
def _(shape: Ints, low: int, high: int, dtype: str) -> Any:
    return T.randint(low, high, list(shape), dtype)
