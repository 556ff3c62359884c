"""What Paddle models often write is one graph in both modes, with eager's results."""

import copy

import numpy as np
import pytest

import sot
from sot import nn
from sot.nn import functional as F
from sot.static import InputSpec
from sot.testing import assert_same_as_plain
from tests.tensor.support import random

ONE_GRAPH, WITH_BREAKS = [], []
BIAS = np.arange(4, dtype="float32")


def one_graph(function):
    ONE_GRAPH.append(function)
    return function


def with_breaks(function):
    """In SOT mode. In AST mode it is one program all the same."""
    WITH_BREAKS.append(function)
    return function


@one_graph
def sizes_as_tensors(x):
    shape = sot.shape(x)
    rows = shape[0].astype("int32")
    if shape[1] // 2 == 2:
        x = x + sot.arange(rows).astype(x.dtype).unsqueeze(1)
    for i in range(shape[-1] - 2):
        x = x * i + 1
    return x.reshape(shape[::-1]), sot.ones([rows * 2, 1]), x[: rows - 1], shape.tolist()


@with_breaks
def a_size_that_was_written_to(x):
    shape = sot.shape(x)
    shape[0:1].fill_(-1)
    shape[1] = 2
    return x.reshape(shape)


@one_graph
def axes_as_tensors(x):
    return x.sum(sot.to_tensor(1)), sot.concat([x, x], sot.to_tensor(1))


@one_graph
def arrays_as_operands(x):
    y = x * BIAS + sot.assign(BIAS)
    y[0] = BIAS
    return y, y.inplace_version


@one_graph
def layers_made_on_the_spot(x):
    labels = sot.zeros([x.shape[0]], "int64")
    return nn.CrossEntropyLoss(reduction="sum")(nn.Sequential(nn.LeakyReLU(0.1))(x), labels)


@one_graph
def limits_and_types(x):
    assert type(x) is sot.Tensor and type(x.shape[0]) is int
    return sot.where(x > 0, x, sot.finfo(x.dtype).min)


@one_graph
def broadcasting_a_row(x):
    return F.cosine_similarity(x, x[:1])


@one_graph
def resizing(x):
    return F.interpolate(x.reshape([1, 1, -1, 4]), scale_factor=1.5, mode="bilinear")


@with_breaks
def sizes_from_data(x):
    counts = (x > 0).sum(1)
    return F.one_hot(counts), F.sequence_mask(counts)


@with_breaks
def control_flow_as_functions(x):
    x = sot.static.nn.cond(x[0, 0] > 0, lambda: x + 1, lambda: x - 1)
    return sot.static.nn.while_loop(lambda y: y.abs().sum() < 50, lambda y: y * 2, [x])


class Signed:
    def __init__(self, x):
        self.value = x if x.sum() > 0 else -x


@with_breaks
def a_constructor_that_branches(x):
    return Signed(x).value + copy.deepcopy(x.detach())


@with_breaks
def a_gradient_penalty(x):
    hidden = x * 2
    (slope,) = sot.grad(hidden.tanh().sum(), hidden, create_graph=True)
    _, unused = sot.grad(hidden, [x, slope], retain_graph=True, allow_unused=True)
    return (slope * slope).sum(), unused


@with_breaks
def hooks_on_tensors(x):
    hidden = x * 2
    early = hidden.exp()
    hidden.register_hook(lambda grad: grad * 3)
    hidden.register_hook(lambda grad: grad * 5).remove()
    return early + hidden


@with_breaks
def seeding(x):
    sot.seed(3)
    return F.dropout(x)


@with_breaks
def editing_a_list(x):
    items = [x[0]]
    for i in range((x[0] > -5).sum()):
        items.append(x[0] * i)
        items.insert(1, items.pop() + 1)
    items[1] = items[-1] * 2
    del items[2]
    items.reverse()
    return items.pop(1), sot.concat(x=items, axis=0), sot.add_n(items), len(items)


@with_breaks
def a_list_indexed_by_a_tensor(x):
    items = [x, x * 2, x * 3]
    items[x[0, :3].argmax()] += 10
    return items[0], items[1], items[2]


@with_breaks
def comprehensions_over_rows(x):
    pairs = [(row * i, i) for i, row in enumerate(x)]
    return sot.stack([row + i for row, i in pairs]), sum(row.sum() for row in x), list(x)[-1]


@with_breaks
def a_beam_search(x):
    ids, parents = [], []
    for step in range((x[0] > -5).sum()):
        best = (x * (step - 1.5)).topk(2).indices
        ids.append(best)
        parents.append(best % 2)
    return F.gather_tree(sot.stack(ids), sot.stack(parents))


@pytest.mark.parametrize("function", ONE_GRAPH + WITH_BREAKS, ids=lambda each: each.__name__)
def test_it_does_what_eager_code_does(function, sot_mode):
    converted = sot.jit.to_static(function, [InputSpec([None, 4])])
    for rows in (3, 2, 5):
        assert_same_as_plain(converted, random(rows, 4, seed=rows))
    counts = sot.stats()
    assert counts["graph_runs"]
    if sot_mode == "ast":
        assert converted.get_traced_count() == 1
    elif function in ONE_GRAPH:
        assert not counts["graph_breaks"] + counts["fallbacks"]


def test_an_inputs_version_is_read_on_each_call(sot_mode):
    converted, x = sot.jit.to_static(lambda x: x.add_(x).inplace_version), sot.ones([2])
    assert [converted(x) for _ in range(3)] == [1, 2, 3]


def test_backward_inside(sot_mode):
    def step(x):
        (x * x).sum().backward()

    converted, x = sot.jit.to_static(step), sot.to_tensor([3.0], stop_gradient=False)
    converted(x), converted(x)
    assert x.grad.tolist() == [12]


class Lazy(nn.Layer):
    linear = None

    def forward(self, x):
        if self.linear is None:
            self.linear = nn.Linear(x.shape[1], 2)
        return self.linear(x)


def test_a_sublayer_made_in_the_first_call_is_trained(sot_mode):
    model, x = sot.jit.to_static(Lazy()), sot.ones([3, 4])
    for _ in range(2):
        model(x).sum().backward()
    assert [each.grad.unique().tolist() for each in model.parameters()] == [[6], [6]]


@pytest.mark.parametrize("reparametrise", [nn.utils.weight_norm, nn.utils.spectral_norm])
def test_a_weight_that_a_hook_works_out(reparametrise, sot_mode):
    assert_same_as_plain(nn.Sequential(reparametrise(nn.Linear(4, 2))), random(3, 4))
    assert sot.stats()["graph_runs"] and not sot.stats()["graph_breaks"]


def test_a_leaf_that_needs_a_gradient_cannot_be_written(sot_mode):
    def write(x):
        x[0] = 1

    converted, leaf = sot.jit.to_static(write), random(2)
    assert_same_as_plain(lambda x: converted(x * 1), leaf)
    converted(leaf * 1)
    with pytest.raises(ValueError, match="can't use inplace strategy"):
        converted(leaf)


def test_changes_to_the_containers_that_are_passed_in(sot_mode):
    def shift(items, named):
        items.append(items.pop(0) * 2)
        named["new"], named["count"] = named.pop("old") + 1, 1

    converted = sot.jit.to_static(shift)
    for seed in range(2):
        assert_same_as_plain(converted, [random(2, seed=seed), random(2)], {"old": random(2)})


def test_a_parameter_as_an_argument(sot_mode):
    assert_same_as_plain(lambda w: w * 2 if w.trainable else w, nn.Linear(2, 2).weight)


def test_a_change_to_the_class_is_seen(sot_mode):
    class Scaled(nn.Layer):
        factor = 2

        def shift(self, x):
            return x + 1

        def forward(self, x):
            return self.shift(x) * self.factor

    model, x = sot.jit.to_static(Scaled()), sot.ones([])
    assert model(x) == 4
    Scaled.factor = 3
    assert model(x) == 6
    Scaled.shift = lambda self, x: x - 2
    assert model(x) == -3


def test_formatting_with_percent(sot_mode):
    assert_same_as_plain(lambda x: "%d rows, %.2f" % (len(x), x.sum().item()), random(2))  # noqa: UP031
