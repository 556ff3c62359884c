import copy
import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest

import sot
from sot import nn
from sot.nn.beam_search import Decoder


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2))
        self.again = self.body[0]
        self.gain = self.create_parameter([1], default_initializer=nn.initializer.Constant(2))
        self.register_buffer("saved", sot.ones([1]))
        self.unsaved = sot.ones([1])

    def forward(self, x):
        return self.again(self.body(x)) * self.gain


def test_the_iterators_name_each_part_once_and_the_state_names_every_path():
    net = Net()
    norm = [f"body.1.{name}" for name in ("weight", "bias", "_mean", "_variance")]
    body = ["body.0.weight", "body.0.bias", *norm]
    assert list(dict(net.named_parameters())) == ["gain", *body]
    assert list(dict(net.named_buffers())) == ["saved", "unsaved"]
    assert list(dict(net.named_sublayers())) == ["body", "body.0", "body.1"]
    assert list(net.state_dict()) == ["gain", "saved", *body, "again.weight", "again.bias"]


def test_set_state_dict_loads_what_fits_and_warns_of_the_rest():
    layer = nn.Linear(1, 2)
    state = {"weight": np.ones((2, 2)), "bias": np.array([3, 4]), "other": np.ones(1)}
    with pytest.warns(UserWarning, match=r"weight has the shape \[2, 2\].*other is unexpected"):
        assert layer.set_state_dict(state) == (["weight"], ["weight", "other"])
    assert layer.bias.tolist() == [3, 4]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_shared_parts_and_trains_apart(duplicate):
    net, x = Net().eval(), sot.randn([3, 2])
    twin = duplicate(net)
    assert twin.again is twin.body[0] is not net.again
    assert twin(x).tolist() == net(x).tolist()
    twin(x).sum().backward()
    assert twin.gain.grad is not None and net.gain.grad is None


def test_parameters_are_named_as_in_paddle():
    with sot.utils.unique_name.guard():
        layer = nn.Linear(1, 1)
        names = layer.weight.name, layer.bias.name, copy.deepcopy(layer).weight.name
    assert names == ("linear_0.w_0", "linear_0.b_0", "linear_0.w_0_deepcopy_0")


def test_a_layer_is_freed_without_the_collector():
    gc.disable()
    try:
        net = nn.Sequential(Net(), nn.LayerDict({"a": nn.LSTM(1, 1, 1, "bidirect")}))
        net[0].register_forward_post_hook(lambda *_: None)
        net[0](sot.ones([2, 2])).sum().backward()
        parts = [weakref.ref(x) for x in (net, *net.sublayers(), *net.parameters())]
        del net
        assert all(part() is None for part in parts)
    finally:
        gc.enable()


@pytest.mark.parametrize("convert", [lambda x: x, sot.symbolic_translate])
def test_hooks_replace_inputs_and_outputs_until_they_are_removed(convert):
    layer, x = nn.ReLU(), sot.to_tensor(-1.0)
    call = convert(layer)
    before = layer.register_forward_pre_hook(lambda _, inputs: -inputs[0])
    after = layer.register_forward_post_hook(lambda _, inputs, output: output + 10)
    assert call(x) == 11
    before.remove()
    assert call(x) == 10
    after.remove()
    assert call(x) == 0


def test_modes_dtypes_and_apply_reach_every_sublayer():
    net, seen = Net(), []
    assert net.eval().to(dtype="float64").apply(seen.append) is net
    assert seen == [*net.body, net.body, net.again, net]
    assert not any(layer.training for layer in seen)
    assert net(sot.ones([1, 2], "float64")).dtype == net.saved.dtype == sot.float64


def test_containers_keep_their_order_and_their_keys_in_step():
    a, b, c = (nn.Linear(1, 1, bias_attr=False) for _ in range(3))
    layers = nn.LayerList([a, b])
    layers.insert(0, c)
    del layers[1]
    assert (list(layers), list(layers.state_dict())) == ([c, b], ["0.weight", "1.weight"])
    named = nn.Sequential(("first", a), ("second", b))
    named.first, named[-1] = c, a
    assert list(named) == [named["first"], *named[1:]] == [c, a]
    table = nn.LayerDict({"train": a, "keys": b})
    assert table.pop("keys") is b
    assert list(table.train().state_dict()) == ["train.weight"]
    assert nn.ParameterList([a.weight]).append(b.weight).parameters()[1] is b.weight
    with pytest.raises(TypeError, match="must be a Layer"):
        layers.append(len)


@pytest.mark.parametrize(
    ("initializer", "mean", "deviation"),
    [
        (None, 0, (2 / 300) ** 0.5),
        (nn.initializer.Uniform(0, 3), 1.5, 0.75**0.5),
        (nn.initializer.Normal(1, 2), 1, 2),
        (nn.initializer.TruncatedNormal(), 0, 0.8796),
        (nn.initializer.XavierNormal(gain=2), 0, 2 * (2 / 300) ** 0.5),
        (nn.initializer.KaimingNormal(), 0, (2 / 100) ** 0.5),
        (nn.initializer.KaimingUniform(mode="fan_out"), 0, (2 / 200) ** 0.5),
        (nn.initializer.Orthogonal(), 0, 200**-0.5),
        (nn.initializer.Assign(np.arange(20000) % 2), 0.5, 0.5),
    ],
)
def test_an_initialiser_gives_its_distribution(initializer, mean, deviation):
    sot.seed(0)
    weight = nn.Linear(100, 200, sot.ParamAttr(initializer=initializer)).weight.numpy()
    assert (weight.mean(), weight.std()) == pytest.approx((mean, deviation), abs=0.03 * deviation)


def test_decoding_with_a_cache_equals_decoding_with_a_mask():
    model = nn.Transformer(4, 2, 1, 2, 8).eval()
    source, target = sot.randn([1, 2, 4]), sot.randn([1, 3, 4])
    whole = model(source, target, tgt_mask=model.generate_square_subsequent_mask(3))
    memory = model.encoder(source)
    cache = model.decoder.gen_cache(memory)
    for step in range(3):
        output, cache = model.decoder(target[:, step : step + 1], memory, cache=cache)
        assert output[:, 0].allclose(whole[:, step], atol=1e-5)


MODELS = {
    "encoder": lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2),
    "lstm": lambda: nn.LSTM(4, 2, 1, "bidirect"),
    "gru": lambda: nn.GRU(4, 2, 2, dropout=0.5),
    "convolution": lambda: nn.Sequential(
        *(nn.Conv1D(3, 2, 2, padding=1, padding_mode="reflect"), nn.BatchNorm(2, act="relu")),
        *(nn.MaxPool1D(2), nn.PReLU(), nn.Flatten(), nn.LayerNorm(4), nn.Hardswish()),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_layer_is_one_graph_with_eagers_bits(name):
    seen = []
    for convert in (lambda x: x, lambda x: sot.symbolic_translate(x, strict=True)):
        sot.seed(0)
        layer = MODELS[name]()
        output = convert(layer)(sot.randn([2, 3, 4]))
        output = output[0] if isinstance(output, tuple) else output
        output.square().sum().backward()
        state = [x if x.stop_gradient else x.grad for x in layer.parameters()]
        seen.append([x.tolist() for x in (output, *state)])
    assert seen[0] == seen[1]
    assert sot.stats()["graph_runs"] == 2  # forward and backward


def test_sequential_says_how_to_pass_a_list():
    with pytest.raises(TypeError, match=r"Sequential\(\*layers\)"):
        nn.Sequential([nn.ReLU(), nn.Tanh()])


def test_a_buffer_can_go_without_a_name():
    layer = sot.nn.Layer()
    layer.register_buffer(None, anchors := sot.ones([1]), persistable=False)
    assert layer.buffers()[0] is anchors and not layer.state_dict()


def test_a_model_and_an_optimiser_that_the_first_release_pickled_go_on_training():
    model, optimizer = pickle.loads(Path(__file__).with_name("model_v1.pickle").read_bytes())
    losses = []
    for _ in range(3):
        loss = model["lstm"](model["train"](model.x) + model["table"](sot.arange(2)))[0].sum()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
    assert losses == pytest.approx([0.6534, 0.3083, 0.1226], abs=5e-3)
    assert len(model.state_dict()) == 26 and optimizer.state_dict()


def test_a_projected_lstm_is_its_cells_run_in_turn():
    stacked, x = nn.LSTM(2, 3, 2, proj_size=1), sot.randn([2, 4, 2])
    outputs, (hidden, cell) = stacked(x)
    assert outputs.equal_all(stacked[1](stacked[0](x)[0])[0])
    assert (hidden.shape, cell.shape) == ([2, 2, 1], [2, 2, 3])
    assert stacked.weight_ho_l1 is stacked[1].cell.weight_ho


class Countdown(Decoder):
    def initialize(self, inits):
        return None, inits, inits == 0

    def step(self, time, inputs, states):
        return {"left": states - 1}, states - 1, None, states == 1


@pytest.mark.parametrize(("impute_finished", "last"), [(False, [-2, 0]), (True, [0, 0])])
def test_a_decoder_of_ones_own_runs_until_every_sequence_ends(impute_finished, last):
    options = {"impute_finished": impute_finished, "return_length": True}
    outputs, states, lengths = nn.dynamic_decode(Countdown(), sot.to_tensor([1, 3]), **options)
    assert (outputs["left"][1].tolist(), states.tolist()) == ([2, 1, 0], last)
    assert lengths.tolist() == [1, 3]


def test_a_subclass_can_extend_how_a_copy_is_restored():
    class Upgraded(sot.nn.Linear):
        __slots__ = ("kept",)

        def __setstate__(self, state):
            super().__setstate__(state)
            self.added = 1

    (layer := Upgraded(1, 2)).kept = 3
    twin = copy.deepcopy(layer)
    assert (twin.added, twin.kept, twin.weight.tolist()) == (1, 3, layer.weight.tolist())


def test_a_saved_beam_search_stops_where_eager_code_does(tmp_path):
    class Search(nn.Layer):
        def __init__(self):
            super().__init__()
            self.parts = nn.LayerList([nn.GRUCell(3, 3), nn.Embedding(3, 3), nn.Linear(3, 3)])

        def forward(self, x):
            decoder = nn.BeamSearchDecoder(self.parts[0], 0, 1, 2, *self.parts[1:])
            return nn.dynamic_decode(decoder, x, 6)[0]

    sot.seed(0)
    search = Search()
    search.parts[2].bias.set_value(sot.to_tensor([0.0, 1.0, 0.0]))  # the end is likely
    sot.jit.save(search, tmp_path / "search", [sot.static.InputSpec([None, 3])])
    loaded, lengths = sot.jit.load(tmp_path / "search"), set()
    for batch in 1, 1, 1, 1, 20:
        x = sot.randn([batch, 3]) * 9
        assert loaded(x).tolist() == search(x).tolist()
        lengths.add(search(x).shape[1])
    assert len(lengths) > 1


class Blocks(nn.Layer):
    def __init__(self):
        super().__init__()
        self.block0, self.block1 = nn.Linear(2, 2), nn.Linear(2, 2)

    def forward(self, x):
        x = x * getattr(self, "scale", 1.0) + hasattr(self, "shift")
        return sum(self.__getattr__(f"block{i}")(x) for i in range(2))


@pytest.mark.parametrize("full_graph", [False, True])
def test_members_are_found_by_a_call_of_getattr(full_graph):
    model, x = Blocks(), sot.ones([1, 2])
    converted = sot.jit.to_static(model.forward, full_graph=full_graph)
    for _ in range(2):
        assert converted(x).tolist() == (model.block0(x) + model.block1(x)).tolist()
        model.block1 = nn.Linear(2, 2)
    assert sot.symbolic_translate(model, strict=True)(x).tolist() == model(x).tolist()
    with pytest.raises(AttributeError, match="'Blocks' object has no attribute 'block2'"):
        model.__getattr__("block2")


def test_a_mixin_still_supplies_missing_attributes():
    class Defaults:
        def __getattr__(self, name):
            return name.upper()

    class Mixed(nn.ReLU, Defaults):
        pass

    assert Mixed().colour == "COLOUR"


def test_lazy_parameters_draw_their_values_when_asked():
    sot.seed(1)
    expected = nn.Linear(3, 2).weight.tolist()
    sot.seed(1)
    with sot.LazyGuard():
        layer = nn.Linear(3, 2)
    assert layer.weight.shape == [3, 2]
    assert not layer.weight.numpy().any()
    layer.weight.initialize()
    assert layer.weight.tolist() == expected
    with pytest.raises(AssertionError, match="initialised already"):
        nn.Linear(3, 2).weight.initialize()


def test_an_embedding_takes_its_arguments_in_the_order_of_paddle_2():
    ones, ids = sot.ParamAttr(initializer=nn.initializer.Constant(1.0)), sot.to_tensor([0, 1])
    for sparse in False, True:  # as a `max_norm`, either would shorten the rows
        layer = nn.Embedding(2, 4, None, sparse, ones, "table")
        assert layer(ids).sum() == 8 and (layer._sparse, layer._name) == (sparse, "table")
        assert nn.functional.embedding(ids, layer.weight, None, sparse, None).sum() == 8
