import operator

import numpy as np
import pytest

import sot
from sot.compiler.passes.tensor.strategy import FIELDS, BuildStrategy
from sot.ops.tensor.elementwise import tanh
from sot.ops.tensor.matmul import matmul
from sot.ops.tensor.neural import activations
from sot.ops.tensor.neural.activations import gelu, relu
from sot.ops.tensor.neural.norms import batch_norm
from sot.ops.tensor.reductions import reduce_sum
from sot.ops.tensor.views import index, reshape, transpose
from sot.ops.tensor.writes import assign
from sot.tensor.tracing.compiled import Compiled

from ....ops.tensor.dense_support import each_level, use_level
from .support import convolve, plans_for

ACTIVATIONS = ["relu", "relu6", "hardsigmoid", "hardswish", "sigmoid", "silu", "gelu", "erf"]


@each_level
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_bias_and_an_activation_join_the_product_forward_and_backward(level, name):
    use_level(level)
    activation = getattr(activations, name)
    forward, backward = plans_for(
        lambda x, w, b: [matmul(activation(matmul(x, w) + b), w)],
        *((2, 7, 83), (83, 83), (83,)),
        dtype="fd"[len(name) % 2],
    )
    assert [step.replace("+store", "") for step in forward] == [f"matmul+add+{name}", "matmul"]
    assert f"matmul+{name}_gradient" in backward


@pytest.mark.parametrize(
    ("weight", "options"),
    [
        ((64, 64, 1, 1), {}),
        ((64, 64, 3, 3), {}),
        ((64, 1, 3, 3), {"groups": 64}),
        ((64, 16, 3, 3), {"groups": 4}),
    ],
)
def test_batch_norm_and_a_residual_join_each_kind_of_convolution(weight, options):
    def block(x, weight, scale, shift):
        x = convolve(x, weight, **options)
        y = batch_norm(
            convolve(x, weight, **options), scale, shift, 1e-5, shift, scale * scale, axis=1
        )
        return [convolve(relu(y + x), weight, stride=2, **options)]

    shapes = (2, 64, 9, 7), weight, (64,), (64,)
    (forward,) = plans_for(block, *shapes, trains=False)
    assert "conv2d+multiply+add+add+relu" in forward
    assert "conv2d_input_gradient+relu_gradient" in plans_for(block, *shapes)[1]


def test_a_residual_that_dies_lends_its_memory():
    def block(x, w):
        x = matmul(x, w)
        return [matmul(matmul(matmul(x, w), w) + x, w)]

    assert "matmul+add in place" in plans_for(block, (40, 70), (70, 70), trains=False)[0]


def test_heads_are_merged_as_they_are_stored():
    def merge(weights, values):
        return [reshape(transpose(matmul(weights, values), axes=(0, 2, 1, 3)), shape=(2, 5, 24))]

    assert plans_for(merge, (2, 3, 5, 5), (2, 3, 5, 8), trains=False) == [["matmul"]]


def test_an_operand_that_changes_before_the_next_step_is_read_in_time():
    def overwriting(x, w, b):
        x = x * 2
        y = matmul(x, w)
        assign(x, 0)
        return [y + b, x]

    (forward,) = plans_for(overwriting, (4, 4), (4, 4), (4,), trains=False)
    assert "matmul" in forward


def test_a_result_may_be_written_over_its_own_operand():
    def overwriting(x, w):
        x = x * 2
        assign(x, relu(matmul(x, w)))
        return [x]

    plans_for(overwriting, (20, 300), (300, 300), trains=False)


def test_one_plan_serves_every_batch_size():
    layer = Compiled(lambda x, w, b: [relu(matmul(x, w) + b) + x])
    random = np.random.default_rng(0)
    w, b = (sot.to_tensor(random.standard_normal(shape, "f")) for shape in ((24, 24), (24,)))
    for batch, length in ((2, 3), (4, 5), (3, 1), (1, 7), (0, 2), (9, 9)):
        x = sot.to_tensor(random.standard_normal((batch, length, 24), "f"))
        assert layer(x, w, b)[0].numpy().tobytes() == layer.function(x, w, b)[0].numpy().tobytes()


def random_program(seed):
    """Square values that meet in any order, through products, views, broadcasts and writes."""

    def program(x, w, vector):
        random, values, side = np.random.default_rng(seed), [x, x * 0.5], x.shape[-1]

        def pick(choices=values):
            return choices[-min(int(random.geometric(0.5)), len(choices))]

        def operand():
            column = reshape(vector, shape=(side, 1))
            return [pick(), pick(), vector, column, 0.75, w][random.integers(6)]

        def overwritten(value):
            value = value * 1.0 if value is x else value
            assign(index(value, key=(0,)), vector)
            return value

        arithmetic = [operator.add, operator.add, operator.mul, operator.sub]
        moves = [
            lambda: matmul(pick(), w) * 0.2,
            lambda: matmul(tanh(pick()), pick(), transpose_y=bool(random.integers(2))),
            lambda: convolve(
                pick(), reshape(index(w, key=((0, 2, 1), (0, 2, 1))), shape=(2, 2, 1, 1))
            ),
            lambda: arithmetic[random.integers(4)](pick(), operand()),
            lambda: arithmetic[random.integers(4)](operand(), pick()),
            lambda: [relu, gelu][random.integers(2)](pick()),
            lambda: transpose(pick(), axes=(0, 1, 3, 2)),
            lambda: pick() + reduce_sum(pick(), axes=(3,), keepdim=True) * 0.1,
            lambda: pick() if seed % 2 else overwritten(pick()),
        ]
        for _ in range(14):
            values.append(moves[random.integers(len(moves))]())
        return [values[-1] * 1.0, pick() * 1.0]

    return program


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_keep_their_bits(seed):
    random = np.random.default_rng(seed)
    sot.set_flags({"FLAGS_max_inplace_grad_add": 3})
    strategy = (
        None if seed % 3 else BuildStrategy(**{name: random.random() < 0.6 for name in FIELDS})
    )
    side = int(random.choice([2, 17, 70]))
    shapes = (2, 2, side, side), (side, side), (side,)
    assert plans_for(random_program(seed), *shapes, strategy=strategy, trains=bool(seed % 2))
