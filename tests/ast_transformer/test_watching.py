"""A program is traced again when what it read has changed, and keeps nothing alive."""

import dataclasses
import enum
import gc
import types
import weakref

import numpy as np
import pytest

import sot
from sot import nn
from sot.jit import to_static
from sot.testing import test_ast_only

from .support import has_traced, vector

pytestmark = pytest.mark.usefixtures("sot_mode")

SETTINGS = types.SimpleNamespace(scale=2.0)
model = None


class Mode(enum.Enum):
    UP, DOWN = 1, -1


@dataclasses.dataclass
class Batch:
    x: object
    scale: float


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear, self.dropout = nn.Linear(2, 2), nn.Dropout(0.5)
        self.scale, self.note, self._shift = 1.0, 0, 0.0

    @property
    def shift(self):
        return self._shift

    def forward(self, x):
        return self.dropout(self.linear(x)) * self.scale * SETTINGS.scale + self.shift


def agrees(layer, x):
    sot.seed(1)
    expected = type(layer).forward(layer, x)
    sot.seed(1)
    return layer(x).tolist() == expected.tolist()


CHANGES = {
    "eval": (lambda layer, patch: layer.dropout.eval(), 2),
    "attribute": (lambda layer, patch: setattr(layer, "scale", 3.0), 2),
    "behind a property": (lambda layer, patch: setattr(layer, "_shift", 3.0), 2),
    "global": (lambda layer, patch: patch.setattr(SETTINGS, "scale", 5.0), 2),
    "sublayer": (lambda layer, patch: setattr(layer, "linear", nn.Linear(2, 2)), 2),
    "hook": (lambda layer, patch: layer.linear.register_forward_pre_hook(lambda _, a: -a[0]), 2),
    "unread attribute": (lambda layer, patch: setattr(layer, "note", 1), 1),
    "values": (lambda layer, patch: layer.linear.weight.set_value(sot.ones([2, 2])), 1),
    "parameter": (lambda layer, _: setattr(layer.linear, "weight", nn.Linear(2, 2).weight), 1),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_followed(name, monkeypatch):
    change, traces = CHANGES[name]
    layer, x = to_static(Model()), sot.rand([8, 2])
    assert agrees(layer, x)
    change(layer, monkeypatch)
    assert agrees(layer, x) and agrees(layer, x)
    assert has_traced(layer.forward, traces)


def test_each_kind_of_argument_has_a_program():
    converted = to_static(lambda x, *rest, **named: x * 2)
    x = vector(1, 2)
    kinds = [(x,), (vector(1),), (x.detach(),), (x.astype("float64"),), (x, 1), (x, 1.0), (x, True)]
    kinds += [(x, [x]), (x, (x,)), (x, {Mode.UP: x}), (x, Mode.UP), (x, Mode.DOWN), (x, np.nan)]
    for args in kinds * 2:
        converted(*args)
    converted(x, flag=1)
    assert has_traced(converted, len(kinds) + 1)


def test_new_records_and_closures_share_a_program():
    converted = to_static(lambda batch, activate: activate(batch.x) * batch.scale)

    def adding(y):
        return lambda x: x + y

    for value in (1, 2, 3):
        assert converted(Batch(vector(value), 2.0), adding(vector(value))).item() == value * 4
    assert has_traced(converted, 1)


def test_the_same_tensor_twice_and_then_two():
    converted, x = to_static(lambda a, b: a - b), vector(5)
    assert [converted(x, x).item(), converted(x, vector(1)).item()] == [0, 4]


def tagged(x, **attributes):
    vars(x).update(attributes)
    return x


def test_a_tensors_own_attributes_are_followed():
    converted = to_static(lambda x: (x * getattr(x, "factor", 1), x.name))
    for _ in range(2):
        for factor in (2, 3, vector(4), vector(5)):
            assert converted(tagged(vector(1), factor=factor))[0].item() == factor
        assert converted(vector(1))[0].item() == 1
        assert converted(tagged(vector(1), name="ids"))[1] == "ids"
    assert has_traced(converted, 5)


def test_a_parameters_own_attributes_are_followed():
    layer = nn.Linear(1, 1)
    converted = to_static(lambda x: x * layer.weight.factor)
    for layer.weight.factor in (2, 3):
        assert converted(vector(1)).item() == layer.weight.factor


def test_attributes_that_tensors_are_given_are_kept():
    other = vector(0)

    def function(x):
        x.twice = other.twice = x * 2 if x.sum() > 0 else x
        y = x + 1
        y.kind, y.source, y.itself = "sum", x, y
        return y

    converted = to_static(function)
    for value, twice in ((1, 2), (3, 6), (-1, -1)):
        y = converted(x := vector(value))
        assert x.twice.item() == other.twice.item() == twice and list(vars(x)) == ["twice"]
        assert y.kind == "sum" and y.source is x and y.itself is y
    assert has_traced(converted, 2)  # `other` has gained an attribute


@test_ast_only
def test_arrays_become_tensors():
    converted = to_static(lambda x: x * 2 if x.sum() > 0 else x)
    for value, expected in ((1.0, 2.0), (-3.0, -3.0)):
        result = converted(np.array([value]))
        assert (type(result), result.item()) == (sot.Tensor, expected)
    assert converted.get_traced_count() == 1


def test_tensors_that_are_stored_outside_are_stored_on_every_call():
    class Stateful(nn.Layer):
        def __init__(self):
            super().__init__()
            self.total, self.seen, self.is_new = None, [], True

        def forward(self, x):
            if self.is_new:
                self.is_new, x = False, x * 100
            self.total = x if self.total is None else self.total + x
            self.seen.append(x * 2)
            return self.total, self

    layer = to_static(Stateful())
    totals = [layer(sot.to_tensor(value))[0].item() for value in (1.0, 2.0, 3.0, 4.0)]
    assert totals == [100, 102, 105, 109] and layer.total.item() == 109
    assert [each.item() for each in layer.seen] == [200, 4, 6, 8]
    assert layer(sot.to_tensor(0.0))[1] is layer
    assert has_traced(layer.forward, 2)


@pytest.mark.parametrize("route", ["argument", "global", "closure", "wrapper"])
def test_a_program_keeps_no_layer_alive(route):
    global model
    model = local = Model()
    references = weakref.ref(model), weakref.ref(model.linear.weight)
    converted = {
        "argument": to_static(lambda x, layer: layer(x)),
        "global": to_static(lambda x, _: model(x)),
        "closure": to_static(lambda x, _: local(x) if x.sum() > 0 else x),
        "wrapper": to_static(local.forward),
    }[route]
    gc.disable()
    try:
        converted(vector(1, 2), *[model] * (route != "wrapper"))
        model = local = None
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
