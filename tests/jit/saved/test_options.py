"""Paddle's options of `jit.save` and `jit.load`, and models that take gradients themselves."""

import copy
import sys

import numpy as np
import pytest

import sot
from sot import nn
from sot.static import InputSpec

from .models import bits, by_predictor

SPECS = [InputSpec([None, 2], name="x"), InputSpec([None, 2], name="label")]


@pytest.fixture
def prefix(tmp_path):
    return str(tmp_path / "model")


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(2, 2), nn.Linear(2, 2)

    def forward(self, x, label):
        scores = self.body(x)
        return {"scores": scores, "loss": (self.head(scores) - label).square().mean()}


def test_outputs_and_inputs_are_pruned(prefix):
    model, x = sot.jit.to_static(Classifier(), SPECS, full_graph=True), sot.rand([3, 2])
    for chosen in ([0], model.forward.outputs[:1]):
        sot.jit.save(model, prefix, output_spec=chosen, input_names_after_prune=["x"])
        loaded = sot.jit.load(prefix)
        assert loaded(x).tolist() == model.body(x).tolist() and len(loaded.parameters()) == 2
    sot.jit.save(model, prefix, output_spec=[1, 0], skip_prune_program=True, with_hook=True)
    assert bits(sot.jit.load(prefix)(x, x)) == bits([*model(x, x).values()][::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output_spec": [2]}, "there are 2"),
        ({"output_spec": [sot.ones([1])]}, "takes positions"),
        ({"input_names_after_prune": ["x"]}, r"leaves out \['label'\]"),
        ({"input_names_after_prune": ["y"]}, r"names \['y'\]"),
        ({"skip_forward": True}, "nothing to save"),
        ({"fast": True}, "no option 'fast'"),
    ],
)
def test_a_wrong_option_says_why(prefix, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sot.jit.save(Classifier(), prefix, SPECS, **options)


class TwoMethods(Classifier):
    @sot.jit.to_static(input_spec=SPECS[:1])
    def embed(self, x):
        return self.body(x) * 2


@pytest.mark.parametrize("skip_forward", [False, True])
def test_other_converted_methods_are_saved_too(prefix, skip_forward):
    model, x = TwoMethods(), sot.rand([3, 2])
    sot.jit.save(model, prefix, SPECS, combine_params=True, skip_forward=skip_forward)
    loaded = sot.jit.load(prefix)
    assert loaded.embed(x).tolist() == model.embed(x).tolist()
    if not skip_forward:
        loaded.param_0.set_value(loaded.param_0 * 3)
        assert loaded.embed(x).tolist() == (loaded(x, x)["scores"] * 2).tolist()


def test_loading_by_file_names(prefix, tmp_path):
    sot.jit.save(model := nn.Linear(2, 1), prefix, SPECS[:1])
    (tmp_path / "model.pdiparams").rename(tmp_path / "weights")
    loaded = sot.jit.load(tmp_path, model_filename="model.json", params_filename="weights")
    assert loaded(sot.ones([1, 2])).item() == model(sot.ones([1, 2])).item()


def test_as_paddle_the_results_are_flat(prefix, monkeypatch):
    sot.jit.save(lambda x: {"out": x + 1, "table": np.ones(2)}, prefix, SPECS[:1])
    x = sot.zeros([1, 2])
    assert sot.jit.load(prefix)(x)["table"].tolist() == [1, 1]
    monkeypatch.setitem(sys.modules, "paddle", sot)
    assert sot.jit.load(prefix)(x).tolist() == [[1, 1]]


class Forces(nn.Layer):
    def __init__(self):
        super().__init__()
        self.energy = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))

    def forward(self, x):
        x.stop_gradient = False
        (slope,) = sot.grad(self.energy(x).sum(), x, create_graph=True)
        return slope, sot.grad(slope[:, 0], x, create_graph=True)[0]


def gradients(model, x):
    sum(y.square().sum() for y in model(x)).backward()
    return bits([p.grad for p in model.parameters() if p.grad is not None])


def test_a_model_with_an_inner_grad(prefix):
    sot.jit.save(model := Forces(), prefix, SPECS[:1])
    for rows in (1, 3):
        x = sot.rand([rows, 2])
        expected = bits(model(x.clone()))
        with sot.no_grad():
            assert (
                bits(sot.jit.load(prefix)(x)) == bits(by_predictor(prefix, x.numpy())) == expected
            )
    assert gradients(sot.jit.load(prefix), x) == gradients(model, x)


class Rounded(sot.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, steps):
        ctx.save_for_backward(x)
        ctx.slope = 1 / x.shape[0]
        ctx.mark_non_differentiable(sign := x.sign())
        return (x * steps).round() / steps, x.abs(), sign

    @staticmethod
    def backward(ctx, first, second, _):
        (x,) = ctx.saved_tensor()
        return first * ctx.slope if x.sum() > 0 else second * x


class Quantised(nn.Linear):
    function = Rounded

    def forward(self, x):
        return self.function.apply(super().forward(x), steps=4)


def test_a_pylayer_is_saved_with_its_backward(prefix):
    sot.jit.save(model := Quantised(2, 3), prefix, SPECS[:1])
    loaded = copy.deepcopy(sot.jit.load(prefix))
    for x in (sot.rand([3, 2]), sot.full([2, 2], 9.0), sot.full([5, 2], -9.0)):
        assert bits(by_predictor(prefix, x.numpy())) == bits(model(x))
        assert gradients(loaded, x) == gradients(model, x)


def test_a_backward_that_cannot_be_saved_fails_only_when_it_is_needed(prefix):
    class Opaque(Rounded):
        @staticmethod
        def backward(ctx, first, *_):
            return sot.to_tensor(np.asarray(first))

    model = Quantised(2, 3)
    model.function = Opaque
    sot.jit.save(model, prefix, SPECS[:1])
    x = sot.rand([3, 2])
    results = sot.jit.load(prefix)(x)
    assert bits(results) == bits(model(x))
    with pytest.raises(RuntimeError, match="backward could not be saved"):
        results[0].backward()
