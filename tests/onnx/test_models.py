"""Whole models match in ONNX Runtime, at sizes other than those that they were traced with."""

import inspect

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import sot
from sot import nn
from sot.static import InputSpec
from sot.vision import models
from tests.importing.conftest import models as paddles_models  # noqa: F401
from tests.importing.exported import calls
from tests.like_paddle.cases import tensors_in
from tests.like_paddle.test_tables import each_line

from .runtime import OPSETS, assert_matches, exported, floats

BUILDERS = [name for name in dir(models) if inspect.isfunction(getattr(models, name))]
SEQUENCES = [InputSpec([None, None, 8])]


def settled(model, images):
    """Fit the batch norms, or else a deep network's output hardly depends on its input."""
    for layer in model.sublayers():
        layer._momentum = 0.0
    with sot.no_grad():
        model(sot.to_tensor(images))
    for name, variance in model.state_dict().items():
        if name.endswith("_variance"):
            variance.set_value(variance + variance.mean() / 4)
    return model.eval()


@pytest.mark.parametrize("name", [*BUILDERS, "LeNet"])
def test_each_vision_model(name):
    sides = {"LeNet": 28, "alexnet": 224, "googlenet": 224, "inception_v3": 80}
    shape = [1 if name == "LeNet" else 3, *[sides.get(name, 32)] * 2]
    sot.seed(0)
    model = settled(getattr(models, name)(num_classes=10), floats(4, *shape))
    run, images = exported(model, [InputSpec([None, *shape])]), floats(2, *shape)
    assert_matches(run, model, images)
    first, second = run(images)[0]
    assert np.abs(first - second).max() > 1e-3 * np.abs(first).max()


def test_an_image_of_any_size():
    model = settled(models.resnet18(num_classes=10), floats(4, 3, 64, 64))
    run = exported(model, [InputSpec([None, 3, None, None])])
    for shape in (1, 3, 33, 70), (2, 3, 48, 32):
        assert_matches(run, model, floats(*shape))


@pytest.mark.parametrize("opset", OPSETS)
def test_a_transformer(opset):
    def translate(source, target):
        places = sot.arange(target.shape[1])
        return model(source, target, tgt_mask=places.unsqueeze(1) >= places)

    model = nn.Transformer(8, 2, 2, 2, 16, activation="gelu").eval()
    run = exported(translate, SEQUENCES * 2, opset)
    for batch, first, second in (1, 1, 1), (3, 7, 4):
        assert_matches(run, translate, floats(batch, first, 8), floats(batch, second, 8))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.SimpleRNN])
def test_a_recurrent_layer_over_any_length(kind):
    def read(x, lengths):
        return model(x), model(x, sequence_length=lengths)

    model = kind(8, 5, 2, "bidirect")
    run = exported(read, [*SEQUENCES, InputSpec([None], "int64")])
    assert_matches(run, read, floats(1, 1, 8), np.array([1]))
    assert_matches(run, read, floats(3, 6, 8), np.array([6, 2, 4]))


@pytest.mark.parametrize("name", ["encoder", "recurrent", "loop", "branches", "recurrent_cell"])
def test_a_model_that_paddle_exported(paddles_models, name):  # noqa: F811
    model = sot.jit.load(paddles_models / name)
    run = exported(model, None)
    for inputs, _ in calls(paddles_models / name):
        assert_matches(run, model, *inputs)


@each_line(None, "breaks")
def test_each_function_matches_or_is_refused(table, line):
    function, inputs = table.prepare(sot, line)
    specs = [
        InputSpec([None, *x.shape[1:]] if name == "a" else x.shape, x.dtype)
        for name, x in inputs.items()
    ]

    def only_tensors(given):
        return tensors_in(sot, function(*given))

    try:
        run = exported(only_tensors, [specs])
    except ValueError as error:
        assert "cannot be exported to ONNX: " in str(error)
        pytest.skip(str(error))
    except NoKernel as error:
        values = onnx.shape_inference.infer_shapes(onnx.load("model.onnx")).graph.value_info
        assert onnx.TensorProto.DOUBLE in [x.type.tensor_type.elem_type for x in values]
        pytest.skip(f"the runtime lacks a function of float64: {error}")
    assert_matches(run, lambda *given: only_tensors(given), *(x.numpy() for x in inputs.values()))
