"""Functions that multiply by weights: linear maps, convolutions and attention."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from ...ops.tensor import convolution
from ...ops.tensor.elementwise import add, where
from ...ops.tensor.matmul import matmul
from ...ops.tensor.neural.norms import add_to_channels
from ...ops.tensor.views import transpose
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.creation import arange
from ._arguments import (
    Ints,
    Padding,
    as_image,
    from_image,
    has_channels_last,
    ints,
    padding_pairs,
    require_rank,
)
from .activations import softmax
from .noise import dropout


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`x @ weight + bias`, so `weight` is [in, out]."""
    product = matmul(x, weight)
    return product if bias is None else add(product, bias)


class Geometry:
    """A convolution's arguments, with a value for each spatial axis."""

    def __init__(
        self,
        name: str,
        rank: int,
        x: Tensor,
        weight: Tensor,
        stride: Ints,
        padding: Padding,
        dilation: Ints,
        data_format: str,
    ) -> None:
        self.name, self.is_last = name, has_channels_last(name, data_format)
        require_rank(name, rank + 2, x, weight)
        self.strides = ints(name, "stride", stride, rank)
        self.dilations = gaps = ints(name, "dilation", dilation, rank)
        self.spans = [
            (size - 1) * gap + 1 for size, gap in zip(weight._dims[2:], gaps, strict=True)
        ]
        self.pairs = padding_pairs(name, padding, x, self.spans, self.strides, self.is_last)

    def settings(self, groups: int) -> dict[str, Any]:
        """For two axes, where a sequence has a height of 1."""
        return {
            "stride": (1, *self.strides)[-2:],
            "padding": (0, 0, *(amount for pair in self.pairs for amount in pair))[-4:],
            "dilation": (1, *self.dilations)[-2:],
            "groups": operator.index(groups),
        }

    def sizes_before(
        self, x: Tensor, lengths: Sequence[int], output_padding: Ints, output_size: Ints | None
    ) -> list[int]:
        """Those of an input that the convolution would bring to these lengths."""
        extras = ints(self.name, "output_padding", output_padding, len(lengths))
        if output_size is not None:
            require(not any(extras), self.name, "give either output_size or output_padding", x)
            return list(ints(self.name, "output_size", output_size, len(lengths)))
        return [
            (length - 1) * self.strides[i] + self.spans[i] - sum(self.pairs[i]) + extras[i]
            for i, length in enumerate(lengths)
        ]


def _biased(name: str, image: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return image
    fits = bias._dims == image._dims[1:2]
    require(fits, name, f"the bias must have the shape [{image._dims[1]}]", bias)
    return add_to_channels(image, bias)


def _convolve(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    data_format: str,
) -> Tensor:
    name = f"conv{rank}d"
    geometry = Geometry(name, rank, x, weight, stride, padding, dilation, data_format)
    is_last, settings = geometry.is_last, geometry.settings(groups)
    result = convolution.conv2d(as_image(x, rank, is_last), as_image(weight, rank), **settings)
    return from_image(_biased(name, result, bias), rank, is_last)


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """`weight` is [out, in / groups, size]."""
    return _convolve(1, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`weight` is [out, in / groups, height, width].

    `padding` is an int, [height, width], [top, bottom, left, right], a pair for each of the four
    axes, "SAME" or "VALID".
    """
    return _convolve(2, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    output_size: Ints | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` by its input, so `weight` is [in, out / groups, height, width].

    With a stride, several sizes could have been that input's: `output_size` picks one, or
    `output_padding` adds to the smallest.
    """
    geometry = stride, padding, output_padding, dilation, output_size
    return _convolve_back(2, x, weight, bias, groups, data_format, *geometry)


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """`weight` is [in, out / groups, size]."""
    geometry = stride, padding, output_padding, dilation, output_size
    return _convolve_back(1, x, weight, bias, groups, data_format, *geometry)


def _convolve_back(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    groups: int,
    data_format: str,
    *given: Any,
) -> Tensor:
    stride, padding, output_padding, dilation, output_size = given
    name = f"conv{rank}d_transpose"
    geometry = Geometry(name, rank, x, weight, stride, padding, dilation, data_format)
    image = as_image(x, rank, is_last := geometry.is_last)
    sizes = geometry.sizes_before(x, image._dims[-rank:], output_padding, output_size)
    result = convolution.conv2d_input_gradient(
        image,
        as_image(weight, rank),
        shape=(image._dims[0], weight._dims[1] * groups, *(1, *sizes)[-2:]),
        **geometry.settings(groups),
    )
    return from_image(_biased(name, result, bias), rank, is_last)


def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`x1 @ weight[k] @ x2` for each row and each output `k`."""
    fits = x1.ndim == x2.ndim == 2 and weight.ndim == 3
    require(fits, "bilinear", "it needs two matrices and a weight of 3 axes", x1, x2, weight)
    result = (matmul(x1, weight) * x2).sum(-1).T
    return result.clone() if bias is None else add(result, bias)


def _by_head(x: Tensor) -> Tensor:
    return transpose(x, axes=(*range(x.ndim - 3), x.ndim - 2, x.ndim - 3, x.ndim - 1))


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """Inputs are [batch, length, heads, width]; the batch may be left out.

    A bool mask is true where a query may look, and a float mask is added to the scores. With
    `enable_gqa`, groups of query heads may share a key head. `backend` matters only on a GPU.
    """
    name, inputs = "scaled_dot_product_attention", (query, key, value)
    require_rank(name, 3 if query.ndim == 3 else 4, *inputs)
    heads, key_heads = query.shape[-2], key.shape[-2]
    fits = query.shape[-1] == key.shape[-1] and key.shape[:-1] == value.shape[:-1]
    fits = fits and (heads == key_heads or (enable_gqa and key_heads and heads % key_heads == 0))
    require(fits, name, "the shapes must agree, as [batch, length, heads, width]", *inputs)
    if heads != key_heads:
        key, value = (x.repeat_interleave(heads // key_heads, -2) for x in (key, value))
    query = query * (query.shape[-1] ** -0.5 if scale is None else scale)
    scores = matmul(_by_head(query), _by_head(key), transpose_y=True)
    if is_causal:
        queries, keys = arange(scores.shape[-2]), arange(scores.shape[-1])
        scores = where(queries.unsqueeze(1) >= keys, scores, -math.inf)
    if attn_mask is not None:
        is_bool = attn_mask._dtype.kind == "b"
        scores = (
            where(attn_mask, scores, -math.inf)
            if is_bool
            else scores + attn_mask.astype(scores.dtype)
        )
    weights = dropout(softmax(scores), dropout_p, training=training)
    return _by_head(matmul(weights, _by_head(value)))
