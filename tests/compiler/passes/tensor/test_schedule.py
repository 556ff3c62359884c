from unittest import mock

import numpy as np
import pytest

import sot
from sot._cfast.kernels import dense
from sot.ops.tensor.matmul import matmul
from sot.ops.tensor.neural.activations import relu
from sot.ops.tensor.writes import assign, overwrite
from sot.tensor.tracing.compiled import Compiled

from .support import convolve, plans_for


def test_a_computed_rate_does_not_split_an_update():
    def update(p, g, velocity, rate):
        overwrite(velocity, velocity * 0.9 + g)
        overwrite(p, p - velocity * (rate * 2))
        return [p]

    (plan,) = plans_for(update, *[(30, 30)] * 3, (), trains=False)
    assert [step for step in plan if "add" in step] == [step for step in plan if "subtract" in step]


def network(x, filters, weight):
    return [matmul(relu(convolve(x, filters, groups=2)), weight, transpose_y=True)]


@pytest.fixture
def pack():
    with mock.patch.object(dense, "pack", wraps=dense.pack) as spy:
        yield spy


def inputs(stop_gradient):
    random = np.random.default_rng(0)
    shapes = (2, 6, 9, 9), (38, 3, 3, 3), (21, 9)
    return [
        sot.to_tensor(random.standard_normal(s, "f"), stop_gradient=stop_gradient) for s in shapes
    ]


def test_weights_are_packed_for_inference_and_again_once_they_change(pack):
    compiled, tensors = Compiled(network), inputs(stop_gradient=True)
    for changes in range(3):
        for _ in range(2):
            assert compiled(*tensors)[0].numpy().tobytes() == network(*tensors)[0].numpy().tobytes()
        assert pack.call_count == 2 * (changes + 1)
        assign(tensors[1], tensors[1] + 1)
        tensors[2].set_value(tensors[2].numpy() * 2)


def test_neither_training_nor_eager_code_keeps_packed_weights(pack):
    tensors = inputs(stop_gradient=False)
    Compiled(network)(*tensors)[0].backward()
    with sot.no_grad():
        network(*tensors)
    assert not pack.called
