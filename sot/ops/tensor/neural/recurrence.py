"""A recurrent layer's run along a whole sequence, as one operation.

Cell by cell, each step costs some forty eager operations, or as many nodes in a graph that then
serves one length only. `mode` is "lstm", "gru", "tanh" or "relu".
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....graph.arrays import Array
from ....graph.graph import Graph
from ...calls import add_call
from ...primitives import Result
from ..joining import concat
from ..matmul import MATMUL, matmul
from ..op import primitive
from . import recurrent_steps
from .routines import float_dtype, has_shape, require

GATES = {"lstm": 4, "gru": 3, "tanh": 1, "relu": 1}
# A GRU also keeps the hidden state's share of its candidate.
_KEPT = GATES | {"gru": 4}


def _sigmoid(x: Any) -> None:
    np.exp(np.negative(x, x), x)
    x += 1
    np.reciprocal(x, x)


# A step has the two projections as [gates, batch, hidden], and fills in `gates` and `after`.


def _lstm(x: Any, h: Any, gates: Any, before: Any, after: Any) -> None:
    candidate = np.tanh(np.add(x, h, gates)[2])
    _sigmoid(gates)
    gates[2] = candidate
    cell = np.multiply(gates[1], before[1], after[1])
    cell += gates[0] * candidate
    np.multiply(np.tanh(cell), gates[3], after[0])


def _gru(x: Any, h: Any, gates: Any, before: Any, after: Any) -> None:
    _sigmoid(np.add(x[:2], h[:2], gates[:2]))
    gates[3] = h[2]
    candidate = np.tanh(x[2] + gates[0] * h[2], gates[2])
    np.add((before[0] - candidate) * gates[1], candidate, after[0])


def _tanh(x: Any, h: Any, gates: Any, before: Any, after: Any) -> None:
    after[...] = np.tanh(x + h, gates)


def _relu(x: Any, h: Any, gates: Any, before: Any, after: Any) -> None:
    after[...] = np.maximum(x + h, 0, out=gates)


_STEPS = {"lstm": _lstm, "gru": _gru, "tanh": _tanh, "relu": _relu}


def _ended(steps: int, lengths: Sequence[Any]) -> tuple[Any, list[bool]]:
    """Which rows are past their end at each step, and whether any is."""
    if not lengths:
        return None, [False] * steps
    ended = np.arange(steps)[:, None] >= lengths[0]
    return ended[..., None], ended.any(1).tolist()


def _forward(
    projected: Any, weights: Any, initial: Any, lengths: Any, mode: str, is_reverse: bool
) -> tuple[Any, Any, Any]:
    (weight, input_bias, bias), count = weights, GATES[mode]
    steps, (states, batch, width) = len(projected), initial.shape
    inputs = (projected + input_bias).reshape(steps, batch, count, width).transpose(0, 2, 1, 3)
    weight = weight.reshape(count, width, width).transpose(0, 2, 1).copy()
    bias = bias.reshape(count, 1, width)
    gates = np.empty((steps, _KEPT[mode], batch, width), initial.dtype)
    # The states before each step and after the last, by time.
    track = np.empty((steps + 1, states, batch, width), initial.dtype)
    before, after = (track[1:], track[:-1]) if is_reverse else (track[:-1], track[1:])
    track[steps * is_reverse] = initial
    (ended, has_ended), step = _ended(steps, lengths), _STEPS[mode]
    for time in range(steps)[:: -1 if is_reverse else 1]:
        old, new = before[time], after[time]
        hidden = old[0] @ weight
        hidden += bias
        step(inputs[time], hidden, gates[time], old, new)
        if has_ended[time]:
            np.copyto(new, old, where=ended[time])
    outputs = np.where(ended, 0, after[:, 0]) if lengths else after[:, 0]
    return np.concatenate([outputs, track[0 if is_reverse else -1]]), gates, before.copy()


def _slopes(mode: str, gates: Any, before: Any) -> tuple[Any, Any, Any]:
    """For all steps at once, how the new states change with each gate's input.

    Then the share of a state that is carried over, and how an LSTM's output changes with its cell.
    """
    if mode == "lstm":
        admit, forget, candidate, emit = gates.swapaxes(0, 1)
        shown = np.tanh(forget * before[:, 1] + admit * candidate)
        slopes = gates * (1 - gates)
        slopes[:, 0] *= candidate
        slopes[:, 1] *= before[:, 1]
        slopes[:, 2] = admit * (1 - candidate * candidate)
        slopes[:, 3] *= shown
        return slopes, forget, emit * (1 - shown * shown)
    if mode == "gru":
        reset, update, candidate, hidden = gates.swapaxes(0, 1)
        new = (1 - update) * (1 - candidate * candidate)
        of_update = (before[:, 0] - candidate) * update * (1 - update)
        # The first three are the hidden projection's. The input's has the last for its third.
        slopes = np.stack([new * hidden * reset * (1 - reset), of_update, new * reset, new], 1)
        return slopes, update, None
    return 1 - gates * gates if mode == "tanh" else (gates > 0).astype(gates.dtype), None, None


def _backward(
    g: Any, weight: Any, gates: Any, before: Any, lengths: Any, mode: str, is_reverse: bool
) -> tuple[Any, Any]:
    steps, kept, batch, width = gates.shape
    slopes, carried, shown = _slopes(mode, gates, before)
    ended, has_ended = _ended(steps, lengths)
    result = np.empty((steps, batch, kept * width), g.dtype)
    by_gate = result.reshape(steps, batch, kept, width).transpose(0, 2, 1, 3)
    of_hidden, states = result[..., : len(weight)], list(g[steps:])
    for time in range(steps)[:: 1 if is_reverse else -1]:
        hidden, slope, own = states[0] + g[time], slopes[time], by_gate[time]
        if mode == "lstm":
            cell = states[1] + hidden * shown[time]
            np.multiply(cell, slope[:3], own[:3])
            np.multiply(hidden, slope[3], own[3])
            earlier = [of_hidden[time] @ weight, cell * carried[time]]
        else:
            np.multiply(hidden, slope, own)
            earlier = [of_hidden[time] @ weight]
            if mode == "gru":
                earlier[0] += hidden * carried[time]
        if has_ended[time]:
            np.copyto(own, 0, where=ended[time])
            for each, later in zip(earlier, states, strict=True):
                np.copyto(each, later, where=ended[time])
        states = earlier
    return result, np.stack(states)


@primitive(outputs=("out", "gates", "before"))
def recur(
    graph: Graph,
    x: Array,
    initial: Array,
    weight_ih: Array,
    weight_hh: Array,
    bias_ih: Array,
    bias_hh: Array,
    *lengths: Array,
    mode: str,
    is_reverse: bool,
) -> tuple[Array, ...]:
    """`x` is [time, batch, features], and `initial` is [states, batch, hidden].

    The result has the output of each step, and then the final states. Past a row's length, if
    there are lengths, its states stay as they are and its output is 0.
    """
    name = "a recurrent layer"
    dtype = float_dtype(name, x, initial, weight_ih, weight_hh, bias_ih, bias_hh)
    fits = x.ndim == 3 and graph.unify(x.shape[2], weight_ih.shape[-1])
    require(fits, name, "the input needs three axes, the last as long as input_size", x, weight_ih)
    (steps, batch, _), width, states = x.shape, weight_hh.shape[-1], 1 + (mode == "lstm")
    fits = has_shape(graph, initial, (states, batch, width))
    require(fits, name, "each state must be [batch, hidden_size]", x, initial, weight_hh)
    fits = all(has_shape(graph, each, (batch,)) for each in lengths)
    require(fits, name, "each sequence needs one length", x, *lengths)
    projected = MATMUL.function(graph, x, weight_ih, transpose_x=False, transpose_y=True)
    leading = (steps + states,), (steps, _KEPT[mode]), (steps, states)
    results = tuple(graph.new_array(dtype, (*each, batch, width)) for each in leading)
    args = projected, (weight_hh, bias_ih, bias_hh), initial, lengths, mode, is_reverse
    add_call(graph, _forward, args, {}, [Result(each) for each in results])
    return results


@primitive(outputs=("out", "of_initial"))
def recur_gradient(
    graph: Graph,
    g: Array,
    weight_hh: Array,
    gates: Array,
    before: Array,
    *lengths: Array,
    mode: str,
    is_reverse: bool,
) -> tuple[Array, ...]:
    """Of the gates' inputs, as [time, batch, gates * hidden], and of the initial states."""
    steps, kept, batch, width = gates.shape
    shapes = (steps, batch, kept * width), before.shape[1:]
    results = tuple(graph.new_array(g.dtype, shape) for shape in shapes)
    args = g, weight_hh, gates, before, lengths, mode, is_reverse
    add_call(graph, _backward, args, {}, [Result(each) for each in results])
    return results


@recur.gradients
def _through_time(
    g: Any,
    x: Any,
    weight_ih: Any,
    weight_hh: Any,
    bias_ih: Any,
    bias_hh: Any,
    lengths: list[Any],
    initial: Any,
    gates: Any,
    before: Any,
    mode: str,
    is_reverse: bool,
    needs: tuple[bool, ...],
) -> list[Any]:
    if all(each.stop_gradient for each in (g, x, initial, weight_ih, weight_hh, bias_ih, bias_hh)):
        of_gates, of_initial = recur_gradient(
            g, weight_hh, gates, before, *lengths, mode=mode, is_reverse=is_reverse
        )
        of_input = of_hidden = of_gates.flatten(0, 1)
        hidden, width = before[:, 0].flatten(0, 1), weight_hh._dims[1]
        if mode == "gru":
            of_input = concat(of_hidden[:, : 2 * width], of_hidden[:, 3 * width :], axis=1)
            of_hidden = of_hidden[:, : 3 * width]
    else:  # this gradient is being recorded, for a second derivative
        projected = matmul(x, weight_ih, transpose_y=True) + bias_ih
        of_input, of_hidden, of_initial, hidden = recurrent_steps.gradients(
            g, projected, initial, weight_hh, bias_hh, lengths, mode, is_reverse
        )
    return [
        matmul(of_input, weight_ih).view_as(x) if needs[0] else None,
        of_initial,
        matmul(of_input, x.flatten(0, 1), transpose_x=True) if needs[2] else None,
        matmul(of_hidden, hidden, transpose_x=True) if needs[3] else None,
        of_input.sum(0) if needs[4] else None,
        of_hidden.sum(0) if needs[5] else None,
        *[None] * len(lengths),
    ]
