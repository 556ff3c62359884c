"""Paddle's one operation for LSTM, GRU and simple recurrent layers, as loops over time."""

from __future__ import annotations

from typing import Any

from ...program.builder import needed_builder
from ...tensor.core import Tensor
from ...tensor.functions.shapes import along
from .. import regions
from ..table import F, Raw, T, rule
from ..values import Growing, Known


def _gates(x: Any, count: int) -> list[Any]:
    width = x.shape[1] // count
    return [along(x, 1, (i * width, (i + 1) * width, None)) for i in range(count)]


def _lstm(x: Any, h: Any, _: Any, cell: Any) -> list[Any]:
    admit, forget, candidate, emit = _gates(x + h, 4)
    cell = F.sigmoid(forget) * cell + F.sigmoid(admit) * F.tanh(candidate)
    return [F.sigmoid(emit) * F.tanh(cell), cell]


def _gru(x: Any, h: Any, hidden: Any) -> list[Any]:
    (x_reset, x_update, x_new), (h_reset, h_update, h_new) = _gates(x, 3), _gates(h, 3)
    candidate = F.tanh(x_new + F.sigmoid(x_reset + h_reset) * h_new)
    return [(hidden - candidate) * F.sigmoid(x_update + h_update) + candidate]


# Each takes the projections of the input and of the hidden state, and then the states.
_CELLS: dict[str, Any] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_TANH": lambda x, h, _: [F.tanh(x + h)],
    "RNN_RELU": lambda x, h, _: [F.relu(x + h)],
}


def _sweep(
    cell: Any, x: Any, states: list[Any], weights: list[Any], lengths: Any, is_reverse: bool
) -> tuple[Any, list[Any]]:
    """One layer in one direction. Past a row's length its states stay, and its output is 0."""
    builder, count = needed_builder(), x.shape[0]
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    projected = T.matmul(x, input_weight, False, True) + input_bias

    def turn(done: Known, outputs: Growing, *before: Any) -> list[Any]:
        (number,) = done.items
        time = count - 1 - number if is_reverse else number
        hidden = T.matmul(before[0], hidden_weight, False, True) + hidden_bias
        after = cell(along(projected, 0, time), hidden, *before)
        output = after[0]
        if lengths is not None:
            is_live = (lengths > time).unsqueeze(1)
            output = T.where(is_live, output, 0)
            after = [T.where(is_live, *pair) for pair in zip(after, before, strict=True)]
        outputs = Growing(builder.compute("concatenate", outputs.operand, (output,)))
        return [number + 1 < count, done._replace(items=(number + 1,)), outputs, *after]

    _, outputs, *states = regions.loop(
        count > 0, [Known((0,), "int64", 0), Growing(()), *states], turn
    )
    shape = (*x._array.shape[:2], hidden_weight.shape[1])
    stacked = builder.placeholder(x._dtype, shape, False)
    builder.define_by_library(stacked, "sot.stack", outputs.operand, 0)
    return stacked.flip(0) if is_reverse else stacked, states


@rule("rnn")
def _(
    x: Tensor,
    initial: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    _: Raw,
    is_bidirec: bool,
    num_layers: int,
    mode: str,
    is_test: bool,
    dropout_prob: float,
) -> Any:
    """`x` is [time, batch, width]. `weights` has two matrices for each sweep, then the biases."""
    directions = 2 if is_bidirec else 1
    if len(weights) != 4 * num_layers * directions:
        raise ValueError(f"{len(weights)} weights do not fit {num_layers} layers")
    matrices, biases = weights[: len(weights) // 2], weights[len(weights) // 2 :]
    finals: list[list[Any]] = []
    for layer in range(num_layers):
        x, outputs = F.dropout(x, dropout_prob) if layer and not is_test else x, []
        for is_reverse in (False, True)[:directions]:
            own = slice(2 * len(finals), 2 * len(finals) + 2)
            states = [along(each, 0, len(finals)) for each in initial]
            output, states = _sweep(
                _CELLS[mode], x, states, matrices[own] + biases[own], lengths, is_reverse
            )
            outputs.append(output)
            finals.append(states)
        x = T.concat(outputs, -1) if is_bidirec else outputs[0]
    return (
        x,
        None,
        [T.concat([row.unsqueeze(0) for row in rows]) for rows in zip(*finals, strict=True)],
    )
