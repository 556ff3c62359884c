import numpy as np
import pytest

import sot
from sot import nn
from sot.jit.switches import switches
from sot.testing import assert_same_as_plain

pytestmark = pytest.mark.usefixtures("sot_mode")


def leaf():
    return sot.to_tensor([[1.0, 2.0], [3.0, 5.0]], stop_gradient=False)


def test_a_layer_that_agrees_is_left_as_it_was():
    layer, x = nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1D(4), nn.Dropout()), leaf()
    assert assert_same_as_plain(layer, x).shape == [2, 4]
    assert sot.stats()["graph_runs"]
    assert not isinstance(layer.forward, sot.jit.StaticFunction)
    assert x.grad is None and layer[0].weight.grad is None and not layer[1]._mean.any()


def test_numpy_code_is_translated():
    assert assert_same_as_plain(lambda a: np.sqrt(a) * 2, np.ones(3)).tolist() == [2, 2, 2]
    assert sot.stats()["graph_runs"] == 1


def writes(x, y):
    y[0] = 1.0 if switches.to_static else 2.0


DIFFERENT = {
    r"result\[1\] differs": lambda x, y: (x, x * 2 if switches.to_static else x * 2.000001),
    "the type of result differs": lambda x, y: [x] if switches.to_static else (x,),
    r"args\[1\] differs": writes,
    r"the gradient of args\[0\] differs": lambda x, y: (
        x * (x.detach() if switches.to_static else x)
    ),
    "only the converted call raised": lambda x, y: x[5 if switches.to_static else 0],
}


@pytest.mark.parametrize("message", DIFFERENT)
def test_a_difference_is_named(message):
    with pytest.raises(AssertionError, match=message):
        assert_same_as_plain(DIFFERENT[message], leaf(), sot.zeros([2]))


def test_an_error_of_both_is_raised():
    with pytest.raises(IndexError):
        assert_same_as_plain(lambda x: x[5], leaf())
