"""Activations, norms, embeddings, losses and random numbers."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise as ops
from ...ops.tensor import gathering, views
from ...ops.tensor.neural import activations, norms
from ...ops.tensor.neural import softmax as classes
from ...ops.tensor.neural.random import random_floats
from ...ops.tensor.reductions import reduce_mean, reduce_sum
from ...ops.tensor.sequences import count_up
from ...tensor.core import Tensor
from ..graph import code_of
from ..nodes import DOUBLE, INT64
from ..table import refuse, rule
from .elementwise import composed

refuse("random_permutation random_choices", "ONNX cannot draw without replacement")
refuse("moving_average batch_statistics sync_batch_norm log_paths", "only training needs it")

rule("relu6")(lambda g, out, x: g("Clip", x, g.typed(0, x._dtype), g.typed(6, x._dtype)))
rule("hardsigmoid")(lambda g, out, x: g("HardSigmoid", x, alpha=0.1666667, beta=0.5))
rule("hardswish")(lambda g, out, x: g("Mul", x, g("HardSigmoid", x, alpha=1 / 6, beta=0.5)))
composed("silu", lambda x: x * activations.sigmoid(x))
composed("gelu", lambda x: x * (activations.erf(x / math.sqrt(2)) + 1) * 0.5)
composed(
    "gelu_tanh",
    lambda x: x * 0.5 * (ops.tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1),
)


@rule("softmax")
def _(g: Any, out: Any, x: Any, axis: int, log: bool) -> Any:
    kind, axis, order = "LogSoftmax" if log else "Softmax", axis % x.ndim, list(range(x.ndim))
    if g.graph.opset >= 13:
        return g(kind, x, axis=axis)
    order[axis], order[-1] = order[-1], axis  # until then, all axes from this one on count as one
    return g.transposed(g(kind, g.transposed(x, order), axis=x.ndim - 1), order)


def _affine(x: Any, weight: Any, bias: Any) -> Any:
    x = x * weight if isinstance(weight, Tensor) or weight != 1 else x
    return x + bias if isinstance(bias, Tensor) or bias != 0 else x


@rule("layer_norm")
def _(
    g: Any, out: Any, x: Any, weight: Any, bias: Any, epsilon: Any, shape: Any, centred: bool
) -> Any:
    axes = tuple(range(x.ndim - len(shape), x.ndim))
    is_plain = isinstance(weight, Tensor) and isinstance(bias, Tensor) and type(epsilon) is float
    if g.graph.opset >= 17 and centred and is_plain:
        return g("LayerNormalization", x, weight, bias, axis=axes[0], epsilon=epsilon)
    x = x - reduce_mean(x, axes=axes, keepdim=True) if centred else x
    variance = reduce_mean(ops.power(x, 2), axes=axes, keepdim=True)
    return _affine(x / ops.sqrt(variance + epsilon), weight, bias)


def _along(vector: Any, x: Any, axis: int) -> Any:
    is_tensor, after = isinstance(vector, Tensor), [None] * (x.ndim - axis % x.ndim - 1)
    return views.index(vector, key=(..., *after)) if is_tensor else vector


rule("add_to_channels")(lambda g, out, x, bias: x + _along(bias, x, 1))


@rule("batch_norm")
def _(
    g: Any, out: Any, x: Any, weight: Any, bias: Any, epsilon: Any, *statistics: Any, axis: int
) -> Any:
    vectors = weight, bias, *statistics
    if (
        axis % x.ndim == 1
        and type(epsilon) is float
        and all(isinstance(v, Tensor) for v in vectors)
    ):
        return g("BatchNormalization", x, *vectors, epsilon=epsilon)
    weight, bias, mean, variance = (_along(vector, x, axis) for vector in vectors)
    return _affine((x - mean) / ops.sqrt(variance + epsilon), weight, bias)


@rule("batch_norm_training")
def _(g: Any, out: Any, x: Any, *settings: Any, axis: int) -> Any:
    axes = tuple(each for each in range(x.ndim) if each != axis % x.ndim)
    mean = reduce_mean(x, axes=axes, keepdim=False)
    variance = reduce_mean(ops.square(x - _along(mean, x, axis)), axes=axes, keepdim=False)
    return norms.batch_norm(x, *settings, mean, variance, axis=axis), mean, variance


@rule("embedding")
def _(g: Any, out: Any, table: Any, ids: Any, blank: Any) -> Any:
    if blank is None:
        return gathering.gather(table, ids, axis=0)
    is_blank = ops.equal(ids, blank)
    rows = gathering.gather(table, ops.where(is_blank, 0, ids), axis=0)
    return ops.where(views.index(is_blank, key=(..., None)), 0, rows)


@rule("one_hot")
def _(g: Any, out: Any, labels: Any, classes: Any, dtype: Any) -> Any:
    return views.index(ops.cast(labels, dtype=INT64), key=(..., None)) == count_up(count=classes)


@rule("class_loss")
def _(
    g: Any, out: Any, x: Any, labels: Any, axis: int, ignored: int, logits: bool, reduction: str
) -> Any:
    axis, scores = axis % x.ndim, classes.softmax(x, axis=axis, log=True) if logits else x
    picks = views.reshape(labels, shape=(*x._dims[:axis], 1, *x._dims[axis + 1 :]))
    counts = picks != ignored
    is_picked = ops.cast(picks, dtype=INT64) == _along(count_up(count=x._dims[axis]), x, axis)
    losses = reduce_sum(ops.where(is_picked & counts, -scores, 0), axes=(axis,), keepdim=True)
    if reduction == "none":
        return views.reshape(losses, shape=labels._dims)
    everything: dict[str, Any] = {"axes": tuple(range(x.ndim)), "keepdim": False}
    if reduction == "mean":
        count = reduce_sum(ops.cast(counts, dtype=x._dtype), **everything)
        return reduce_sum(losses, **everything) / ops.maximum(count, 1)
    return (reduce_sum if reduction == "sum" else reduce_mean)(losses, **everything)


@rule("random_floats")
def _(g: Any, out: Any, state: Any, normal: bool, shape: Any, dtype: Any) -> Any:
    like = g("ConstantOfShape", g.ints(shape))
    return g("RandomNormalLike" if normal else "RandomUniformLike", like, dtype=code_of(dtype))


@rule("random_mask")
def _(g: Any, out: Any, state: Any, chance: Any, shape: Any) -> Any:
    return random_floats(state, normal=False, shape=shape, dtype=DOUBLE) < chance


@rule("random_integers")
def _(g: Any, out: Any, state: Any, low: Any, high: Any, shape: Any, dtype: Any) -> Any:
    shares = random_floats(state, normal=False, shape=shape, dtype=DOUBLE)
    return ops.cast(shares * (high - low), dtype=INT64) + low
