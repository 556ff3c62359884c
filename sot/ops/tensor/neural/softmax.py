"""Softmax along an axis, and the loss of picking a class along one."""

from __future__ import annotations

from typing import Any

from ....graph.arrays import Array, DType
from ....graph.graph import Graph
from ....graph.symbolic import Int, hint
from ...operands import Weak
from ..elementwise import exp
from ..op import primitive
from ..reductions import reduce_sum
from .routines import (
    check_axis,
    filled,
    flat,
    float_dtype,
    has_shape,
    indices,
    new_along,
    require,
    require_alike,
    rows_along,
    run,
)

# What the losses' sum is divided by, as `softmax.c` numbers it.
_DIVISORS = {"none": 0, "sum": 0, "mean of all": 1, "mean": 2}
_NO_LABEL = -(2**63)


@primitive(any_layout=True)
def softmax(graph: Graph, x: Array, *, axis: int, log: bool) -> Array:
    dtype, axis = float_dtype("softmax", x), check_axis("softmax", x, axis)
    result, rows = new_along(graph, dtype, x.shape, axis)
    run(graph, "softmax", [rows_along(graph, x, axis)], [rows], int(log))
    return result


@primitive(any_layout=True)
def softmax_gradient(graph: Graph, seed: Array, y: Array, *, axis: int, log: bool) -> Array:
    require_alike(graph, "softmax_gradient", seed, y)
    axis = check_axis("softmax_gradient", y, axis)
    result, rows = new_along(graph, y.dtype, y.shape, axis)
    run(
        graph, "softmax_gradient", [rows_along(graph, x, axis) for x in (seed, y)], [rows], int(log)
    )
    return result


def _total(x: Any, axis: int) -> Any:
    return reduce_sum(x, axes=(axis % x.ndim,), keepdim=True)


def _through_seed(g: Any, y: Any, axis: int, log: bool) -> Any:
    return g - _total(g * exp(y), axis) if log else softmax_gradient(g, y, axis=axis, log=False)


def _through_result(g: Any, seed: Any, y: Any, axis: int, log: bool) -> Any:
    if log:
        return -g * exp(y) * _total(seed, axis)
    return g * (seed - _total(seed * y, axis)) - seed * _total(g * y, axis)


softmax.gradient(lambda g, out, axis, log: softmax_gradient(g, out, axis=axis, log=log))
softmax_gradient.gradient(_through_seed, _through_result)


def _classes(graph: Graph, name: str, x: Array, labels: Array, axis: int) -> tuple[int, Array]:
    """The axis of the classes, and a label for each row along it."""
    float_dtype(name, x)
    axis = check_axis(name, x, axis)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    fits = has_shape(graph, labels, (*before, *after)) or has_shape(
        graph, labels, (*before, 1, *after)
    )
    rule = f"the labels must have the input's shape, with axis {axis} left out or of size 1"
    require(fits, name, rule, x, labels)
    return axis, indices(graph, name, labels)


def _bad_label(name: str, classes: Int) -> tuple[type[Exception], str]:
    count = classes if isinstance(classes, int) else "the number of classes"
    return IndexError, f"{name}: each label must be at least 0 and less than {count}"


def _loss_name(logits: bool) -> str:
    return "cross_entropy" if logits else "nll_loss"


@primitive(any_layout=True)
def class_loss(
    graph: Graph, x: Array, labels: Array, *, axis: int, ignored: int, logits: bool, reduction: str
) -> Array:
    """Minus each label's log-probability. `x` holds those, or else logits."""
    name = _loss_name(logits)
    axis, picks = _classes(graph, name, x, labels, axis)
    losses, total = graph.new_array(x.dtype, labels.shape), graph.new_array(x.dtype, ())
    inputs, outputs = [rows_along(graph, x, axis), picks], [flat(graph, losses), total]
    options = ignored, int(logits), _DIVISORS[reduction]
    run(graph, "class_loss", inputs, outputs, *options, refusal=_bad_label(name, x.shape[axis]))
    return losses if reduction == "none" else total


@primitive(any_layout=True)
def class_loss_gradient(
    graph: Graph,
    seed: Array,
    x: Array,
    labels: Array,
    *,
    axis: int,
    ignored: int,
    logits: bool,
    reduction: str,
) -> Array:
    name = _loss_name(logits)
    axis, picks = _classes(graph, name, x, labels, axis)
    float_dtype(name, x, seed)
    fits = has_shape(graph, seed, labels.shape if reduction == "none" else ())
    require(fits, name, "the gradient must have the shape of the loss", seed, labels)
    result, rows = new_along(graph, x.dtype, x.shape, axis)
    inputs = [rows_along(graph, x, axis), picks, flat(graph, seed) if seed.ndim else seed]
    options = ignored, int(logits), _DIVISORS[reduction]
    run(
        graph,
        "class_loss_gradient",
        inputs,
        [rows],
        *options,
        refusal=_bad_label(name, x.shape[axis]),
    )
    return result


class_loss.gradient(
    lambda g, x, labels, axis, ignored, logits, reduction: class_loss_gradient(
        g, x, labels, axis=axis, ignored=ignored, logits=logits, reduction=reduction
    ),
    None,
)


@class_loss_gradient.gradients
def _through_loss_gradient(
    g: Any, seed: Any, x: Any, labels: Any, axis: int, ignored: int, logits: bool, reduction: str
) -> Any:
    picking = {"axis": axis, "ignored": ignored, "logits": False, "reduction": reduction}
    if not logits:
        return class_loss(g, labels, **picking), None, None
    chances = softmax(x, axis=axis, log=False)
    factors = -_total(class_loss_gradient(seed, x, labels, **picking), axis)
    of_seed = class_loss(g - _total(g * chances, axis), labels, **picking)
    return of_seed, softmax_gradient(g * factors, chances, axis=axis, log=False), None


@primitive()
def one_hot(graph: Graph, labels: Array, *, classes: Int, dtype: DType) -> Array:
    require(
        graph.assume.at_least(classes, 0),
        "one_hot",
        f"there cannot be {hint(classes)} classes",
        labels,
    )
    result, rows = new_along(graph, dtype, (*labels.shape, classes), labels.ndim)
    float_dtype("one_hot", result)
    # It is the gradient of picking each label's entry, which is minus their loss.
    seed = filled(graph, Weak(float, -1.0), dtype, ())
    inputs = [seed.view(rows.shape, (0, 0)), indices(graph, "one_hot", labels), seed]
    refusal = ValueError, _bad_label("one_hot", classes)[1]
    run(graph, "class_loss_gradient", inputs, [rows], _NO_LABEL, 0, 0, refusal=refusal)
    return result
