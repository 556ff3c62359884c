"""The live mappings of a layer's members and hooks, and the private names of its subclasses."""

import copy
from collections import OrderedDict

import pytest

import sot
from sot import nn

MODES = {
    "eager": lambda layer: layer,
    "sot": lambda layer: sot.symbolic_translate(layer, strict=True),
    "ast": lambda layer: sot.jit.to_static(layer, full_graph=True),
}


class Add(nn.Layer):
    def __init__(self, amount):
        super().__init__()
        self.amount = amount

    def forward(self, x):
        return x * 10 + self.amount


class Chain(nn.Layer):
    def __init__(self):
        super().__init__()
        self.spare = None
        self.a, self.b = Add(1), Add(2)

    def forward(self, x):
        for layer in self._sub_layers.values():
            x = layer(x)
        return x


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("make", [Chain, lambda: nn.Sequential(("a", Add(1)), ("b", Add(2)))])
def test_each_write_to_the_sublayers_shows_in_the_next_call(make, mode):
    net, x = make(), sot.zeros([], "int64")
    call, table = MODES[mode](net), net._sub_layers
    assert call(x) == 12
    table["a"] = Add(3)
    assert (call(x), net.a.amount) == (32, 3)
    table.move_to_end("a")
    assert call(x) == 23
    table["train"] = Add(4)
    assert call(x) == 234
    del table["b"]
    assert call(x) == 34
    table["spare"] = Add(5)
    assert call(x) == (534 if make is Chain else 345)
    net._sub_layers = OrderedDict(z=Add(6))
    assert (call(x), list(table)) == (6, ["z"])
    assert mode == "eager" or sot.stats()["graph_runs"]


@pytest.mark.parametrize("mode", MODES)
def test_parameters_and_buffers_are_read_and_written_through_their_mappings(mode):
    class Net(nn.Layer):
        def forward(self, x):
            return x * self._parameters["gain"] + sum(self._buffers.values())

    net, x = Net(), sot.ones([])
    net._parameters["gain"], net._buffers["shift"] = nn.Parameter(x * 2), x * 3
    call = MODES[mode](net)
    assert (call(x), list(net.state_dict())) == (5, ["gain", "shift"])
    net._parameters["gain"], net._buffers["more"] = nn.Parameter(x * 4), x * 10
    assert call(x) == 17
    assert net._buffers.pop("shift") == 3 and not hasattr(net, "shift")
    call(x).backward()
    assert (call(x), net.gain.grad) == (14, 1)
    net._non_persistable_buffer_names_set.add("more")
    assert list(net.state_dict()) == ["gain"]


def test_a_sublayer_leaves_another_attribute_of_its_name_alone():
    net = nn.Layer()
    net.stage = []
    net.stage.append(net.add_sublayer("stage", nn.Linear(1, 1, bias_attr=False)))
    for each in net, copy.deepcopy(net):
        assert each.stage == [each._sub_layers["stage"]] == each.sublayers()
        assert list(each.state_dict()) == ["stage.weight"]
    net.stage = nn.Sequential(*net.stage)
    assert list(net.state_dict()) == ["stage.0.weight"]


def test_a_write_of_the_wrong_kind_is_refused():
    net = Chain()
    with pytest.raises(TypeError, match="a must be a Layer"):
        net._sub_layers["a"] = len
    with pytest.raises(KeyError):
        del net._parameters["a"]
    assert copy.copy(net._sub_layers) == {"a": net.a, "b": net.b}


@pytest.mark.parametrize("mode", MODES)
def test_hooks_are_ordered_and_removed_through_their_mappings(mode):
    net, x = nn.Sequential(Add(1)), sot.zeros([], "int64")
    call, layer = MODES[mode](net), net[0]
    first = layer.register_forward_post_hook(lambda _, inputs, y: y * 10 + 2)
    layer.register_forward_post_hook(lambda _, inputs, y: y * 10 + 3, prepend=True)
    assert call(x) == 132
    del layer._forward_post_hooks[first._hook_id]
    assert call(x) == 13
    layer._forward_post_hooks = {}
    layer.register_forward_pre_hook(lambda _, args, kw: ((), {"x": args[0] + 4}), with_kwargs=True)
    first.remove()
    assert call(x) == 41


def test_a_hook_can_ask_to_be_called_after_an_error():
    layer, seen = nn.Layer(), []
    layer.register_forward_post_hook(lambda *_: seen.append("skipped"))
    layer.register_forward_hook(lambda _, inputs, output: seen.append(output), always_call=True)
    with pytest.raises(NotImplementedError):
        layer()
    assert seen == [None]


PADDLES = """
    _buffers _cast_to_low_precision _dtype _forward_post_hooks _forward_pre_hooks _full_name
    _get_name _helper _modules _non_persistable_buffer_names_set _non_persistent_buffers_set
    _parameters _state_dict_hooks _sub_layers _abc_impl _MutableMapping__marker
"""


@pytest.mark.parametrize("cls", [nn.Layer, nn.Sequential, nn.LayerList, nn.LayerDict])
def test_subclasses_are_left_every_private_name_that_paddle_leaves(cls):
    private = {x for x in dir(cls()) if x[0] == "_" and not x.startswith(("__", "_sot_"))}
    assert private <= set(PADDLES.split())
