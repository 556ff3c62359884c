import numpy as np
import pytest

import sot
from sot import nn
from sot.jit import to_static
from sot.jit.ast_function import trace_for_specs
from sot.program.runner import Runner
from sot.static import InputSpec
from sot.testing import assert_same_as_plain, test_ast_only
from tests.ast_transformer.support import has_traced

from ..ast_transformer.support import regions, vector

pytestmark = pytest.mark.usefixtures("sot_mode")


def batch(*shape):
    x = sot.randn(list(shape))
    x.stop_gradient = False
    return x


class Gate(nn.Layer):
    def __init__(self, inner=None):
        super().__init__()
        self.linear, self.inner = nn.Linear(3, 3), inner or nn.Tanh()

    def forward(self, x):
        y = self.inner(self.linear(x))
        return y * 2 if y.sum() > 0 else y


def test_input_spec():
    spec = InputSpec([None, 3], "float64", "x")
    assert (spec.shape, spec.dtype, spec.name) == ((-1, 3), sot.float64, "x")
    assert spec == InputSpec((-1, 3), sot.float64, "x") != InputSpec([1, 3], "float64", "x")
    assert len({spec, InputSpec([-1, 3], np.float64, "x")}) == 1
    assert InputSpec.from_tensor(sot.ones([2], "int64")) == InputSpec([2], "int64")
    assert InputSpec.from_numpy(np.ones(2)).batch(None).shape == (-1, 2)
    assert spec.unbatch().shape == (3,)
    for shape, error in ((3, TypeError), ([-2], ValueError), ([1.5], ValueError)):
        with pytest.raises(error, match="InputSpec"):
            InputSpec(shape)


FREE_SIZES = {
    "reshape": lambda x: x.reshape([x.shape[0] * 3]).reshape([-1, 3]) / x.shape[0],
    "creation": lambda x: sot.ones([len(x), 2]).sum() * x + sot.arange(x.shape[0]).sum(),
    "branch": lambda x: x * 2 if x.shape[0] > 2 else x[0:1],
    "cut short": lambda x: (x[:4].shape[0], x[1:].shape, x[:4].mean(axis=0)),
    "inner size": lambda x: (y := sot.concat([x, x])).reshape([y.shape[0] // 2, 6]) * y.size**0.5,
    "shapes compared": lambda x: x * 2 if x.shape == [2, 3] or x.shape != x[:5].shape else x,
    "functions that go by sizes": lambda x: (x.std(), sot.tril(x @ x.T), sot.topk(x, 1, axis=0)),
    "masks": lambda x: (x[x > 0] * 2, x[x[:, 0] > 5].shape, sot.unique((x * 2).astype("int64"))),
    "numpy": lambda x: x.reshape([np.prod(x.shape)]) / np.sqrt(x.size(0)),
    "product": lambda x: nn.functional.softmax(x @ x.T).flatten(),
}


@pytest.mark.parametrize("name", FREE_SIZES)
def test_one_program_serves_every_size(name):
    converted = to_static(FREE_SIZES[name], input_spec=[InputSpec([None, 3])])
    for rows in (1, 5, 2, 7):
        assert_same_as_plain(converted, batch(rows, 3))
    assert has_traced(converted, 1)


FREE_CHANNELS = {
    "group_norm": lambda x: nn.functional.group_norm(x, 7),
    "instance_norm": lambda x: nn.functional.instance_norm(x),
    "weighted": lambda x: nn.functional.group_norm(x[:, :14], 2, weight=sot.ones([14])),
    "channel_shuffle": lambda x: nn.functional.channel_shuffle(x, 7),
    "pixel_shuffle": lambda x: nn.functional.pixel_shuffle(x, 2),
    "glu": lambda x: nn.functional.glu(x, 1),
}


@test_ast_only
@pytest.mark.parametrize("name", FREE_CHANNELS)
def test_one_program_serves_every_number_of_channels(name):
    converted = to_static(FREE_CHANNELS[name], input_spec=[InputSpec([None, None, 2, 2])])
    assert converted.concrete_program  # from example sizes, which 7 does not divide
    for channels in (28, 56):
        assert_same_as_plain(converted, batch(2, channels, 2, 2))
    assert converted.get_traced_count() == 1


def test_channels_that_form_no_groups_raise_as_in_eager_code():
    converted = to_static(FREE_CHANNELS["group_norm"], input_spec=[InputSpec([None, None, 2])])
    for _ in range(2):
        with pytest.raises(ValueError, match="do not form 7 groups"):
            converted(batch(2, 8, 2))
        assert_same_as_plain(converted, batch(2, 7, 2))


def test_a_program_without_control_flow_is_one_block():
    def function(x):
        return sot.tril(x @ x.T).sum(axis=0) * sot.arange(x.shape[0]).astype(x.dtype) / len(x)

    converted = to_static(function, input_spec=[InputSpec([None, 3])])
    for rows in (2, 3, 4):
        converted(sot.ones([rows, 3]))
    assert sot.stats()["graph_runs"] == 3


@pytest.mark.parametrize(
    "make",
    [lambda: nn.GRU(4, 3, direction="bidirect"), lambda: nn.TransformerEncoderLayer(4, 2, 8)],
    ids=["gru", "encoder"],
)
def test_the_librarys_layers_take_any_batch_and_length(make):
    layer = to_static(make(), input_spec=[InputSpec([None, None, 4])])
    with sot.no_grad():
        for x in (batch(2, 3, 4), batch(1, 2, 4)):
            assert_same_as_plain(layer, x)
            layer(x)
    assert has_traced(layer.forward, 1)


def test_a_size_that_changes_a_rank_gets_another_program():
    converted = to_static(lambda x: x.squeeze().sum(axis=0), input_spec=[InputSpec([None, 3])])
    for rows in (2, 1, 3, 1):
        assert_same_as_plain(converted, batch(rows, 3))
    assert has_traced(converted, 2)


def test_a_size_that_changes_the_number_of_results_gets_another_program():
    converted = to_static(lambda x: x.split(x.shape[0]), input_spec=[InputSpec([None, 3])])
    for rows in (3, 5, 2, 3):
        assert_same_as_plain(converted, batch(rows, 3))
    assert has_traced(converted, 3)


def test_a_free_axis_may_be_empty_when_it_is_rolled():
    converted = to_static(lambda x: x.roll(1, 0), input_spec=[InputSpec([None, 3])])
    for rows in (3, 0, 2):
        assert_same_as_plain(converted, batch(rows, 3))
    assert has_traced(converted, 1)


def test_a_slice_of_one_may_be_empty():
    converted = to_static(lambda x: x[2:3].squeeze(0) + 1, input_spec=[InputSpec([None, 3])])
    for rows in (3, 5, 2, 4):
        assert_same_as_plain(converted, batch(rows, 3))
    assert has_traced(converted, 2)


def test_a_pylayer_keeps_its_own_backward():
    class Odd(sot.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x, power):
            ctx.save_for_backward(x)
            return x**power, x + 1

        @staticmethod
        def backward(ctx, first, second):
            return first * ctx.saved_tensor()[0] * 7 - second

    converted = to_static(lambda x: sum(Odd.apply(x * 2, 3)) if x.sum() > 0 else x)
    for x in (vector(1, 2), vector(-1, -2)):
        assert_same_as_plain(converted, x)


@test_ast_only
def test_specs_follow_lists_dicts_and_keywords():
    def function(pair, scale, extra):
        total = sot.zeros([3])
        for row in pair[0]:
            total = total + row * scale
        return total + pair[1].sum() + extra["bias"].sum()

    specs = [[InputSpec([None, 3]), InputSpec([None])], 2, {"bias": InputSpec([None])}]
    converted = to_static(function, input_spec=specs)
    for n in (1, 4, 2):
        assert_same_as_plain(converted, [batch(n, 3), batch(5 - n)], 2, extra={"bias": batch(n)})
    assert (converted.get_traced_count(), regions(converted)) == (1, {"while"})


def test_an_input_unlike_its_spec_gets_another_program():
    converted = to_static(lambda x: x.sum(axis=-1), input_spec=[InputSpec([None, 3])])
    for shape in ((2, 3), (2, 4), (5, 4), (3,)):
        assert_same_as_plain(converted, batch(*shape))
    assert has_traced(converted, 3)


@test_ast_only
def test_code_and_concrete_program():
    layer = to_static(Gate(), input_spec=[InputSpec([None, 3], name="features")])
    assert "def forward(self, x)" in layer.forward.code and "_sot.choose" in layer.forward.code
    program = layer.forward.concrete_program
    assert program.inputs == [InputSpec([None, 3], name="features")]
    assert program.outputs == [InputSpec([None, 3])]
    assert list(map(id, program.parameters)) == list(map(id, layer.parameters()))
    assert "input self.linear.weight: float32[3, 3]" in str(program.main_program)
    assert "else:" in str(program.main_program)
    layer(sot.ones([2, 3]))
    assert layer.forward.get_traced_count() == 1

    with pytest.raises(ValueError, match="no program yet"):
        to_static(Gate()).forward.concrete_program  # noqa: B018


@test_ast_only
def test_the_program_for_specs_runs_by_itself():
    layer, x = Gate(), batch(4, 3)
    call = trace_for_specs(layer, [InputSpec([None, 3])])
    assert [each.name for each in call.program.inputs[: call.arguments]] == ["x"]
    result = Runner(call.program).run((x, *call.inputs[call.arguments :]))
    assert result.tolist() == layer(x).tolist()


@pytest.mark.parametrize("inner", [True, False], ids=["around ast", "around sot"])
def test_either_mode_nests_in_either(sot_mode, inner):
    layer = sot.jit.to_static(Gate(sot.jit.to_static(Gate(), full_graph=inner)))
    for _ in range(4):
        assert_same_as_plain(layer, batch(2, 3))
        layer(batch(2, 3))
    if inner:
        assert layer.inner.forward.get_traced_count() == (sot_mode == "sot")


def test_the_flag_that_disables_sot():
    converted = to_static(lambda x: x.numpy())
    sot.set_flags({"FLAGS_sot_disable": True})
    assert converted(vector(1)).tolist() == [1]
