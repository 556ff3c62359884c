"""Tensor code under the bytecode tracer."""

import numpy as np
import pytest

import sot
from sot import nn
from sot.nn import functional as F
from tests.support import break_graph, reasons
from tests.tensor.support import random, same_as_eager


def one(*shape):
    return lambda: [random(*shape)]


def shapes(x):
    shape = x.shape
    shape[0], rest = -1, shape[1:]
    facts = x.shape == (2, 3), type(rest), len(x), x.ndim, x.size, x.size(0), str(x.shape)
    return x.reshape(shape), sot.ones([5] + rest), facts, x.shape + (1,)  # noqa: RUF005


def dtypes(x):
    wide = x.astype("float64") if x.dtype == sot.float32 else x
    return wide, wide.dtype, x.astype(x.dtype), isinstance(wide, sot.Tensor), wide.stop_gradient


def modes(x):
    with sot.no_grad():
        still = x * 2
        with sot.enable_grad():
            moving = x * still
    return still, moving, sot.is_grad_enabled()


@sot.no_grad()
def decorated(x):
    return x + 1


def new_leaf(x):
    y = sot.to_tensor([1.0, 2.0, 3.0], stop_gradient=False)
    z = x * y
    z.note = "kept"
    return y, z, z.note


def rows(x):
    return sot.stack([row * index for index, row in enumerate(x)]), sum(x)


def with_numpy(x):
    array = np.cos(x.numpy()) + 1
    return x * sot.to_tensor(array), array


def versions(x):
    y = x * 1
    view = y.unsqueeze(0)
    view[0, 0] = 2.0
    return y, view, y.inplace_version, x.inplace_version


def chance(x):
    return F.dropout(x, 0.5) + sot.randn(x.shape), sot.rand([2])


@pytest.mark.parametrize(
    "function", [shapes, dtypes, modes, decorated, new_leaf, rows, with_numpy, versions, chance]
)
def test_it_is_one_graph(function):
    counts = same_as_eager(function, sot.symbolic_translate(function, strict=True), one(2, 3))
    assert counts["graph_runs"]


def branch(x):
    y = x.exp()
    return y * x if y.sum() > 0 else y


def whole_step(x):
    y = (x * x).sum()
    break_graph()
    y.backward(retain_graph=True)
    return x.grad * 2 + y


def hooked(x):
    y = x * 2
    z = y * y
    y.register_hook(lambda g: g * 3)
    return z + y


def break_without_tape(x):
    with sot.no_grad():
        y = x * 2
        y = y + y.sum().item()
    return y * x


@sot.jit.not_to_static
def wants_data(x):
    return x * float(x.numpy().sum())


def excluded(x):
    return wants_data(x + 1) * 2


@pytest.mark.parametrize("function", [branch, whole_step, hooked, break_without_tape, excluded])
def test_gradients_cross_a_break(function):
    counts = same_as_eager(function, sot.symbolic_translate(function), one(2, 3), one(2, 3))
    assert counts["graph_breaks"] and counts["graph_runs"] >= 4 and not counts["fallbacks"]


def test_a_break_names_the_users_line():
    sot.symbolic_translate(branch)(random(2))
    assert f"test_bridge.py:{branch.__code__.co_firstlineno + 2}" in reasons()[0]


def test_the_callers_grad_mode_is_guarded():
    double = sot.symbolic_translate(lambda x: x * 2)
    assert not double(random(2)).stop_gradient
    with sot.no_grad():
        assert double(random(2)).stop_gradient
    assert double(random(2, stop_gradient=True)).stop_gradient


def test_changing_sizes_and_floats_cost_few_translations():
    def function(x, scale):
        return (x.reshape([x.shape[0] * 2, -1]) * scale).mean(0) / x.shape[0]

    makers = [lambda n=n: (random(n, 4), n / 7) for n in range(2, 42)]
    counts = same_as_eager(function, sot.symbolic_translate(function, strict=True), *makers)
    assert counts["translations"] <= 5  # two for forward, and up to three for backward


def test_an_error_is_eagers_and_later_calls_are_compiled():
    add = sot.symbolic_translate(lambda x, y: x * 2 + y)
    with pytest.raises(ValueError, match=r"add: .*\[2\].*\[3\]"):
        add(random(2), random(3))
    before = sot.stats()["graph_breaks"]
    assert add(random(2), random(2)).shape == [2] and sot.stats()["graph_breaks"] == before


def test_a_failure_after_a_write_leaves_the_write_done_once():
    norm, table = nn.BatchNorm1D(3), nn.Embedding(4, 3)
    twin = nn.BatchNorm1D(3)
    function = sot.symbolic_translate(lambda x, ids: norm(x) + table(ids))
    with pytest.raises((IndexError, ValueError)):
        function(random(2, 3), sot.to_tensor([0, 9]))
    twin(random(2, 3))
    assert sot.stats()["graph_runs"] and norm._mean.tolist() == twin._mean.tolist()


def test_changes_to_a_model_are_seen():
    model = nn.Sequential(nn.Linear(3, 3), nn.Dropout(0.5))
    converted = sot.symbolic_translate(model)
    changes = [
        model.eval,
        lambda: model[0].weight.set_value(np.ones((3, 3), "f")),
        lambda: setattr(model[0], "bias", model.create_parameter([3])),
        lambda: model.add_sublayer("last", nn.Tanh()),
        lambda: model[0].register_forward_post_hook(lambda layer, inputs, out: out * 2),
    ]
    for change in changes:
        converted(random(2, 3))
        change()
        assert converted(random(2, 3)).tolist() == model(random(2, 3)).tolist()
    assert not reasons()


def test_many_models_of_one_class_are_all_compiled(sot_mode):
    for width in range(1, 20):
        sot.jit.to_static(nn.Sequential(*(nn.Tanh() for _ in range(width))))(random(2))
    assert sot.stats()["graph_runs"] == 19 and not reasons()
