"""A recurrent layer runs a whole sequence as one operation, with the results of its cells."""

import numpy as np
import pytest

import sot
from sot import nn
from tests.tensor.support import backward_from_all, random, same_as_eager, tensors_in

LAYERS = {
    "lstm": lambda: nn.LSTM(3, 4, 2, "bidirect"),
    "gru": lambda: nn.GRU(3, 4, 2, "bidirect", time_major=True),
    "relu": lambda: nn.SimpleRNN(3, 4, activation="relu", bias_hh_attr=False),
}


@pytest.mark.parametrize("lengths", [None, [5, 0, 2, 7, 1]])
@pytest.mark.parametrize("kind", LAYERS)
def test_it_agrees_with_its_cells(kind, lengths):
    layer, seen, calls = LAYERS[kind](), [], []
    lengths = lengths and sot.to_tensor(lengths)
    for _ in range(2):
        x, state = random(5, 5, 3), random(layer.num_layers * layer.num_directions, 5, 4, seed=1)
        result = layer(x, (state, state * 2) if kind == "lstm" else state, lengths)
        backward_from_all(result)
        gradients = [each.grad for each in (x, state, *layer.parameters())]
        seen.append([each.numpy() for each in (*tensors_in(result), *gradients)])
        layer.clear_gradients()
        for cell in layer.sublayers():  # a hook must see every step
            if isinstance(cell, nn.RNNCellBase):
                cell.register_forward_pre_hook(lambda *_: calls.append(None))
    assert len(calls) == 5 * layer.num_layers * layer.num_directions
    for whole, by_cells in zip(*seen, strict=True):
        np.testing.assert_allclose(whole, by_cells, rtol=1e-4, atol=1e-5, strict=True)


def test_a_new_length_needs_no_new_graph():
    layer = nn.LSTM(3, 4)
    converted = sot.jit.to_static(lambda x: layer(x))
    makers = [lambda steps=steps: [random(2, steps, 3)] for steps in (5, 6, 7, 8, 30)]
    same_as_eager(layer, converted, *makers[:3])
    added = same_as_eager(layer, converted, *makers[3:])
    assert added["translations"] == 0 < added["graph_runs"]


@pytest.mark.parametrize("lengths", [None, [4, 0, 2, 7]])
@pytest.mark.parametrize("kind", [*LAYERS, "tanh"])
def test_its_second_derivative_is_that_of_its_cells(kind, lengths):
    layer, seen = LAYERS.get(kind, lambda: nn.SimpleRNN(3, 4))(), []
    for _ in range(2):
        x = random(4, 4, 3)
        results = tensors_in(layer(x, None, lengths and sot.to_tensor(lengths)))
        (slope,) = sot.grad(sum((each * each).sum() for each in results), x, create_graph=True)
        penalty = (slope * slope).sum()
        seen.append([slope, *sot.grad(penalty, [x, *layer.parameters()])])
        for cell in layer.sublayers():
            cell.register_forward_pre_hook(lambda *_: None)
    for whole, by_cells in zip(*seen, strict=True):
        np.testing.assert_allclose(whole.numpy(), by_cells.numpy(), rtol=1e-3, atol=1e-4)


def test_what_does_not_fit_is_named():
    layer, x = nn.GRU(3, 4), random(2, 5, 3)
    with pytest.raises(ValueError, match="input_size"):
        layer(x[..., :2])
    with pytest.raises(ValueError, match="each state"):
        layer(x, random(1, 3, 4))
    with pytest.raises(ValueError, match="one length"):
        layer(x, None, sot.to_tensor([1, 2, 3]))
