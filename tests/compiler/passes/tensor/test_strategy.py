import copy

import pytest

import sot
from sot.compiler.passes.tensor.strategy import FIELDS, BuildStrategy
from sot.ops.tensor.elementwise import exp, tanh
from sot.ops.tensor.matmul import matmul
from sot.ops.tensor.neural.activations import relu
from sot.ops.tensor.neural.norms import batch_norm_training

from .support import convolve, plans_for

IMAGE, CHANNELS, FILTER = (2, 16, 8, 8), (16,), (16, 16, 3, 3)


def normalised(x, weight, bias):
    return batch_norm_training(x, weight, bias, 1e-5, axis=1)[0]


def residual_block(x, first, second, weight, bias):
    x = relu(normalised(convolve(x, first), weight, bias))
    x = relu(normalised(convolve(x, second), weight, bias) + x)
    return [convolve(x, first) + x]


def perceptron(x, weight, bias):
    return [matmul(relu(matmul(x, weight) + bias), weight)]


def four_branches(x, weight):
    x = x * 2
    return [sum(matmul(x, weight * float(i)) for i in range(4))]


RESIDUAL = residual_block, IMAGE, FILTER, FILTER, CHANNELS, CHANNELS
EXAMPLES = {
    "fuse_elewise_add_act_ops": (lambda x, bias: [relu(x + bias)], (64, 32), (32,)),
    "fuse_bn_act_ops": (
        lambda x, w, weight, bias: [convolve(relu(normalised(convolve(x, w), weight, bias)), w)],
        *(IMAGE, FILTER, CHANNELS, CHANNELS),
    ),
    "fuse_bn_add_act_ops": RESIDUAL,
    "fuse_gemm_epilogue": (perceptron, (8, 32), (32, 32), (32,)),
    "enable_auto_fusion": (lambda x: [tanh(exp(x) * x)], (64, 32)),
    "enable_inplace": (lambda x, w: [tanh(matmul(tanh(matmul(x, w)), w))], (64, 32), (32, 32)),
    "enable_addto": RESIDUAL,
}


@pytest.mark.parametrize("others", [False, True])
@pytest.mark.parametrize("field", FIELDS)
def test_each_field_changes_the_plans_and_no_bit(field, others):
    sot.set_flags({"FLAGS_max_inplace_grad_add": 8})
    settings = dict.fromkeys(FIELDS, others)
    if field.startswith("fuse_bn"):  # these have patterns that overlap, and either is enough
        settings |= {name: False for name in FIELDS if name.startswith("fuse")}
    off, on = (
        plans_for(*EXAMPLES[field], strategy=BuildStrategy(**settings | {field: is_on}))
        for is_on in (False, True)
    )
    assert len(off) == len(on) == 2
    assert off[1] != on[1]
    assert (off[0] != on[0]) == (field != "enable_addto")


@pytest.mark.parametrize(("terms", "sums_in_place"), [(0, 0), (2, 1), (3, 2), (8, 3)])
def test_the_flag_limits_the_terms_that_are_added_in_place(terms, sums_in_place):
    sot.set_flags({"FLAGS_max_inplace_grad_add": terms})
    strategy = BuildStrategy(enable_addto=True)
    _, backward = plans_for(four_branches, (8, 32), (32, 16), strategy=strategy)
    assert backward.count("matmul+add in place") == sums_in_place


@pytest.mark.parametrize("example", EXAMPLES.values())
def test_no_strategy_has_everything_on(example):
    sot.set_flags({"FLAGS_max_inplace_grad_add": 100})
    everything = plans_for(*example, strategy=BuildStrategy(**dict.fromkeys(FIELDS, True)))
    sot.set_flags({"FLAGS_max_inplace_grad_add": 0})
    assert plans_for(*example) == everything


def test_the_defaults_are_paddles():
    on = {field for field in FIELDS if getattr(BuildStrategy(), field)}
    assert on == {"fuse_bn_add_act_ops", "enable_inplace"}


def test_an_unknown_field_or_a_wrong_value_is_refused():
    strategy = BuildStrategy()
    with pytest.raises(AttributeError, match="no field 'fuse_everything'"):
        strategy.fuse_everything = True
    with pytest.raises(TypeError, match="enable_addto must be True or False"):
        strategy.enable_addto = "yes"
    with pytest.raises(ValueError, match="whole number"):
        sot.set_flags({"FLAGS_max_inplace_grad_add": -1})
    assert strategy == BuildStrategy()


def test_a_copy_is_apart():
    strategy = BuildStrategy(enable_addto=True)
    for other in (strategy.copy(), copy.deepcopy(strategy)):
        assert other == strategy
        other.enable_addto = False
        assert strategy.enable_addto
