"""Recurrent cells, and the layers that run them along a sequence."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

from ...tensor.core import Tensor
from ...tensor.dtypes import BY_NAME
from ...tensor.functions.creation import arange
from ...tensor.functions.joining import concat, stack
from ...tensor.functions.selection import where
from .. import functional as F
from ..containers import LayerList
from ..functional.recurrence import sweep
from ..initializer import Uniform
from ..layer import Layer


def each_tensor(function: Any, *structures: Any) -> Any:
    """Apply a function to tensors, or to the matching ones of nested tuples, lists and dicts."""
    first = structures[0]
    if isinstance(first, dict):
        return {key: each_tensor(function, *[x[key] for x in structures]) for key in first}
    if not isinstance(first, list | tuple):
        return function(*structures)
    parts = [each_tensor(function, *matching) for matching in zip(*structures, strict=True)]
    return type(first)(*parts) if hasattr(first, "_fields") else type(first)(parts)


def first_tensor(structure: Any) -> Tensor:
    while isinstance(structure, list | tuple | dict):
        structure = next(iter(structure.values() if isinstance(structure, dict) else structure))
    return structure


class RNNCellBase(Layer):
    """A cell maps `(inputs, states)` to `(outputs, states)`, and has a `state_shape`."""

    state_shape: Any

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        batch_ref, shape = first_tensor(batch_ref), self.state_shape if shape is None else shape
        shape = shape[1:] if shape[0] == -1 else shape  # which stands for the batch
        if isinstance(shape[0], int):
            return batch_ref.new_full([batch_ref.shape[batch_dim_idx], *shape], init_value, dtype)
        return tuple(
            [
                self.get_initial_states(batch_ref, each, dtype, init_value, batch_dim_idx)
                for each in shape
            ]
        )


class _Cell(RNNCellBase):
    """Its weights are [gates * hidden, in]."""

    _gates = 1

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
        *,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        if hidden_size < 1:
            raise ValueError(f"hidden_size must be at least 1, not {hidden_size}")
        self.input_size, self.hidden_size = input_size, hidden_size
        self.state_shape = (hidden_size,)
        rows, spread = self._gates * hidden_size, Uniform(-(hidden_size**-0.5), hidden_size**-0.5)
        self.weight_ih = self.create_parameter(
            [rows, input_size], weight_ih_attr, None, False, spread
        )
        self.weight_hh = self.create_parameter(
            [rows, proj_size or hidden_size], weight_hh_attr, None, False, spread
        )
        self.bias_ih = self.create_parameter([rows], bias_ih_attr, None, True, spread)
        self.bias_hh = self.create_parameter([rows], bias_hh_attr, None, True, spread)
        if proj_size:
            shape = [hidden_size, proj_size]
            self.weight_ho = self.create_parameter(shape, weight_hh_attr, None, False, spread)

    def _projected(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        x = inputs.matmul(self.weight_ih, transpose_y=True)
        h = hidden.matmul(self.weight_hh, transpose_y=True)
        x = x if self.bias_ih is None else x + self.bias_ih
        return x, h if self.bias_hh is None else h + self.bias_hh

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_Cell):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs)
        if activation not in ("tanh", "relu"):
            raise ValueError(f"the activation must be 'tanh' or 'relu', not {activation!r}")
        self.activation = activation

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Tensor]:
        x, h = self._projected(
            inputs, self.get_initial_states(inputs) if states is None else states
        )
        hidden = F.tanh(x + h) if self.activation == "tanh" else F.relu(x + h)
        return hidden, hidden


class LSTMCell(_Cell):
    """With a `proj_size`, `weight_ho` narrows the hidden state to that."""

    _gates = 4

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(f"proj_size must be 0, or less than hidden_size, not {proj_size}")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, *attrs, proj_size=proj_size)
        self.proj_size, self.state_shape = proj_size, ((proj_size or hidden_size,), (hidden_size,))

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Any]:
        hidden, cell = self.get_initial_states(inputs) if states is None else states
        x, h = self._projected(inputs, hidden)
        admit, forget, candidate, emit = (x + h).split(4, -1)
        cell = F.sigmoid(forget) * cell + F.sigmoid(admit) * F.tanh(candidate)
        hidden = F.sigmoid(emit) * F.tanh(cell)
        hidden = hidden @ self.weight_ho if self.proj_size else hidden
        return hidden, (hidden, cell)


class GRUCell(_Cell):
    _gates = 3

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        x, h = self._projected(inputs, hidden)
        (x_reset, x_update, x_new), (h_reset, h_update, h_new) = x.split(3, -1), h.split(3, -1)
        candidate = F.tanh(x_new + F.sigmoid(x_reset + h_reset) * h_new)
        hidden = (hidden - candidate) * F.sigmoid(x_update + h_update) + candidate
        return hidden, hidden


class RNN(Layer):
    """Past a row's `sequence_length` its states stay as they are."""

    def __init__(self, cell: Any, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Any = None, **kwargs: Any
    ) -> tuple[Tensor, Any]:
        axis, order = 0 if self.time_major else 1, -1 if self.is_reverse else 1
        steps, states, outputs = inputs.unbind(axis), initial_states, []
        if states is None:
            states = self.cell.get_initial_states(steps[0])
        for time in range(len(steps))[::order]:
            output, after = self.cell(steps[time], states, **kwargs)
            if sequence_length is not None:
                is_live = (sequence_length > time).unsqueeze(1)
                after = each_tensor(partial(where, is_live), after, states)
            states = after
            outputs.append(output)
        return stack(outputs[::order], axis), states


class BiRNN(Layer):
    def __init__(self, cell_fw: Any, cell_bw: Any, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major
        self._runs = RNN(cell_fw, False, time_major), RNN(cell_bw, True, time_major)

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Any = None, **kwargs: Any
    ) -> tuple[Tensor, Any]:
        first, second = initial_states or (None, None)
        ahead, first = self._runs[0](inputs, first, sequence_length, **kwargs)
        back, second = self._runs[1](inputs, second, sequence_length, **kwargs)
        return concat([ahead, back], -1), (first, second)


def _mode(cell: Any, inputs: Tensor) -> str | None:
    """That of the operation that can take the cell's place along a whole sequence, if one can."""
    # In other dtypes the layer goes cell by cell, which ONNX's runtimes can follow.
    if cell._sot_hooks is not None or inputs.dtype != BY_NAME["float32"]:
        return None
    if type(cell) is LSTMCell:
        return None if cell.proj_size else "lstm"
    if type(cell) is GRUCell:
        return "gru"
    return cell.activation if type(cell) is SimpleRNNCell else None


def _run(run: RNN, inputs: Tensor, states: Any, lengths: Any) -> tuple[Tensor, Any]:
    """As `run` does, except that the outputs past a row's length may be 0."""
    cell = run.cell
    if (mode := _mode(cell, inputs)) is None:
        return run(inputs, states, lengths)
    x = inputs if run.time_major else inputs.swapaxes(0, 1)
    if states is None:
        states = cell.get_initial_states(x, batch_dim_idx=1)
    listed = list(states) if mode == "lstm" else [states]
    weights, biases = [cell.weight_ih, cell.weight_hh], [cell.bias_ih, cell.bias_hh]
    outputs, finals = sweep(x, listed, weights, biases, lengths, mode, run.is_reverse)
    outputs = outputs if run.time_major else outputs.swapaxes(0, 1)
    return outputs.clone(), tuple(finals) if mode == "lstm" else finals[0]


def _through(layer: Any, inputs: Tensor, states: Any, lengths: Any) -> tuple[Tensor, Any]:
    if layer._sot_hooks is not None or type(layer) not in (RNN, BiRNN):
        return layer(inputs, states, lengths)
    if type(layer) is RNN:
        return _run(layer, inputs, states, lengths)
    first, second = states or (None, None)
    ahead, first = _run(layer._runs[0], inputs, first, lengths)
    back, second = _run(layer._runs[1], inputs, second, lengths)
    return concat([ahead, back], -1), (first, second)


class RNNBase(LayerList):
    """States are [layers * directions, batch, hidden]. Past a row's length its outputs are 0,
    unless, as in Paddle, there is a `proj_size`.
    """

    _cell: type

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
        **cell_kwargs: Any,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"direction must be 'forward' or 'bidirect', not {direction!r}")
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.num_directions = 1 if direction == "forward" else 2
        self.time_major, self.dropout = time_major, dropout
        self.proj_size = cell_kwargs.get("proj_size", 0)
        outputs = self.proj_size or hidden_size
        cell_kwargs |= {"weight_ih_attr": weight_ih_attr, "weight_hh_attr": weight_hh_attr}
        cell_kwargs |= {"bias_ih_attr": bias_ih_attr, "bias_hh_attr": bias_hh_attr}
        for number in range(num_layers):
            width, cells = outputs * self.num_directions if number else input_size, []
            for suffix in ("", "_reverse")[: self.num_directions]:
                cells.append(self._cell(width, hidden_size, **cell_kwargs))
                for key, parameter in cells[-1].named_parameters():
                    self.add_parameter(f"{key}_l{number}{suffix}", parameter)
            kind: Any = RNN if len(cells) == 1 else BiRNN
            self.append(kind(*cells, time_major=time_major))

    def flatten_parameters(self) -> None:
        """On a GPU this packs the weights. Here they are packed as they are multiplied."""

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}, num_layers={self.num_layers}"

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Any = None
    ) -> tuple[Tensor, Any]:
        count = self.num_directions
        finals: list[Any] = []
        for number, layer in enumerate(self):
            states = None
            if initial_states is not None:
                rows = range(number * count, (number + 1) * count)
                states = [each_tensor(itemgetter(row), initial_states) for row in rows]
                states = states[0] if count == 1 else states
            if number and self.dropout:
                inputs = F.dropout(inputs, self.dropout, training=self.training)
            inputs, states = _through(layer, inputs, states, sequence_length)
            finals += [states] if count == 1 else states
        if sequence_length is not None and not self.proj_size:
            is_live = arange(inputs.shape[0 if self.time_major else 1]).unsqueeze(1)
            is_live = is_live < sequence_length.astype("int64")
            inputs = where((is_live if self.time_major else is_live.t()).unsqueeze(2), inputs, 0)
        return inputs, each_tensor(lambda *rows: stack(rows), *finals)


class SimpleRNN(RNNBase):
    _cell = SimpleRNNCell

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        shape = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(*shape, *attrs, activation=activation)


class LSTM(RNNBase):
    _cell = LSTMCell

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        shape = input_size, hidden_size, num_layers, direction, time_major, dropout
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(*shape, *attrs, proj_size=proj_size)


class GRU(RNNBase):
    _cell = GRUCell
