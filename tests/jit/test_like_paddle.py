"""Converted code as Paddle's users write it."""

import copy
import gc
import sys
import types

import numpy as np
import pytest

import sot
from sot import nn
from sot.jit import to_static
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.static import InputSpec
from sot.testing import test_ast_only

from ..ast_transformer.support import one_program, vector

pytestmark = pytest.mark.usefixtures("sot_mode")


def numpy_in_a_condition(x):
    if x.mean().numpy() > 0 and x.numpy()[1] < 5:
        return x + 1
    while (x.numpy() < 0).any():
        x = x + 1
    return x - 1


def numpy_and_back(x):
    data = x.numpy()
    data[0] = np.abs(data).max()
    data *= 2
    best = int(np.argmax(data, axis=0))
    return x * data, sot.to_tensor(data / data.size), x[best] * data[best], data.sum().item(), data


def numpy_as_a_count(x):
    for i in range((x > 0).sum().numpy()):
        x = x + i
    return x, isinstance(x.numpy(), np.ndarray), x.numpy().shape, x.numpy().tolist()


def contiguity(x):
    assert x.is_contiguous()
    return x * x[::2].is_contiguous() + x[1:].is_contiguous()


def padding_by_a_tensor(x):
    widths = sot.zeros([4], "int32")
    widths[1] = (x > 0).sum().astype("int32") - 1
    return nn.functional.pad(x.reshape([1, 1, 1, 3]), widths)


def another_default_dtype(x):
    sot.set_default_dtype("float64")
    y = sot.ones([3]) + (x > 0).astype("int64") * 0.1
    sot.set_default_dtype("float32")
    return y, sot.ones([1])


def own_super(x):
    def super():
        return x * 2

    return super().add(x)


def cases(x):
    index = (x > 0).sum()
    first = sot.static.nn.case([(x[0] > 1, lambda: x * 2), (x[1] > 0, lambda: x * 3)], lambda: -x)
    return first, sot.static.nn.switch_case(
        index, {0: lambda: x + 1, 2: lambda: x + 2, 1: lambda: x}
    )


@pytest.mark.parametrize(
    "function",
    [
        *(numpy_in_a_condition, numpy_and_back, numpy_as_a_count, contiguity),
        *(padding_by_a_tensor, another_default_dtype, own_super, cases),
    ],
)
def test_it_is_one_program(function):
    one_program(function)


def test_cases_choose_as_paddle_does():
    assert [y[0].item() for y in cases(vector(2, 1, 1))] == [4, 4]
    assert [y[0].item() for y in cases(vector(-1, -1, -1))] == [1, 0]


def test_an_array_in_the_result_is_new_each_time():
    converted = to_static(lambda x: (x, np.zeros(2)))
    converted(vector(1))[1][0] = 5
    assert converted(vector(1))[1].tolist() == [0, 0]


@test_ast_only
def test_float_of_many_elements_is_a_cast():
    assert to_static(lambda x: float(x))(sot.ones([2], "int32")).dtype == sot.float32


@test_ast_only
def test_as_paddle_a_computed_number_has_a_tensors_methods(monkeypatch):
    def function(x):
        return 2 if x.sum() > 0 else 1

    assert type(to_static(function)(vector(1))) is int
    monkeypatch.setitem(sys.modules, "paddle", sot)
    result = to_static(function)(vector(1))
    assert result == result.item() == result.numpy() == 2 and result.shape == []


class Scale(nn.Layer):
    def __init__(self):
        super().__init__()
        self.factor = 1.0

    def forward(self, x):
        return x * self.factor


def test_a_shallow_copy_runs_its_own_attributes():
    original = to_static(Scale())
    original(vector(1))
    twin = copy.copy(original)
    twin.factor = 5.0
    assert (twin(vector(1)).item(), original(vector(1)).item()) == (5, 1)
    del original
    gc.collect()
    assert twin.forward.class_instance is twin and twin(vector(2)).item() == 10


def test_train_and_eval_follow_the_layer():
    layer = to_static(Scale())
    layer.forward.train(), to_static(own_super).eval()
    with pytest.raises(RuntimeError, match=r"layer's eval\(\)"):
        layer.forward.eval()


@test_ast_only
def test_inputs_outputs_and_programs():
    layer = to_static(Scale(), [InputSpec([None, 3], name="x")])
    forward = layer.forward
    assert forward.inputs[-1].shape == forward.outputs[0].shape == [-1, 3]
    assert forward.inputs[0].name == "x" and "multiply" in str(forward.main_program)
    program, call = forward.get_concrete_program(x=InputSpec([2, None], "float64"))
    assert program.outputs[0] == InputSpec([2, None], "float64") and call is forward
    assert forward.concrete_program_specify_input_spec([InputSpec([5])]).inputs[0].shape == [5]


@test_ast_only
def test_an_ignored_module_is_not_converted():
    module = types.ModuleType(__name__)
    module.choose = choose = lambda x: x if x.sum() > 0 else -x
    sot.jit.ignore_module([module])
    with pytest.raises(Dygraph2StaticException, match="not converted"):
        to_static(lambda x: choose(x))(vector(1))


@test_ast_only
def test_code_and_programs_are_shown_on_request(capsys):
    sot.jit.set_code_level(also_to_stdout=True), sot.jit.set_verbosity(1)
    try:
        to_static(own_super)(vector(1))
    finally:
        sot.jit.set_code_level(0), sot.jit.set_verbosity(0)
    out, err = capsys.readouterr()
    assert "def own_super" in out and "= input x" in err and "= input x" not in out


@test_ast_only
def test_an_export_script_can_ask_a_program_for_its_inputs():
    specs = [{name: InputSpec([None], name=name) for name in ("image", "scale")}]
    converted = to_static(lambda inputs: inputs["image"] * inputs["scale"], specs)
    block = converted.main_program.clone()._prune(targets=converted.outputs).global_block()
    fed = [op.attrs()["name"] for op in block.ops if op.name() == "pd_op.data"]
    assert fed == ["image", "scale"] and block.var("image")
    with pytest.raises(ValueError, match="no input 'other'"):
        block.var("other")
