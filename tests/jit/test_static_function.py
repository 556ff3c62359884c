"""What `to_static` promises of a layer's identity, in both modes."""

import copy
import gc
import pickle
import sys
import types
import weakref

import pytest

import sot
from sot import nn
from sot.jit.dy2static.program_translator import StaticFunction
from tests.tensor.support import observe, random, same_as_eager

pytestmark = pytest.mark.usefixtures("sot_mode")


class Block(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(2, 4, 3, padding=1), nn.BatchNorm2D(4)

    def forward(this, x):
        return nn.functional.relu(this.norm(this.conv(x)))


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.block, self.pool = Block(), nn.MaxPool2D(2)
        self.drop, self.head = nn.Dropout(0.25), nn.Linear(16, 3)

    def forward(self, x):
        return self.head(self.drop(self.pool(self.block(x)).flatten(1)))


def decorated_class():
    class Decorated(Net):
        @sot.jit.to_static
        def forward(self, x):
            return super().forward(x) * 2

    return Decorated


def image(batch=2):
    return random(batch, 2, 4, 4, stop_gradient=True)


def train(model, batches=(2, 2, 3, 5)):
    sot.seed(1)
    optimizer = sot.optimizer.Momentum(0.1, parameters=model.parameters())
    losses = []
    for batch in batches:
        optimizer.clear_grad()
        losses.append((model(image(batch)) ** 2).mean())
        losses[-1].backward()
        optimizer.step()
    return observe([losses, dict(model.state_dict())])


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_training_has_eagers_bits():
    eager = Net()
    converted = copy.deepcopy(eager)
    assert sot.jit.to_static(converted) is converted
    assert isinstance(converted.forward, StaticFunction)
    assert converted.forward.class_instance is converted
    assert train(converted) == train(eager)
    counts = sot.stats()
    assert (counts["graph_runs"], counts["graph_breaks"], counts["fallbacks"]) == (8, 0, 0)


def test_no_reference_is_added():
    model = Net()
    parts = [model, *model.sublayers(), *model.parameters()]
    before = [sys.getrefcount(part) for part in parts]
    sot.jit.to_static(model)
    assert [sys.getrefcount(part) for part in parts] == before
    for batch in (2, 3):
        model(image(batch)).sum().backward()
    assert [sys.getrefcount(part) for part in parts] == before


@pytest.mark.parametrize("rolled_back", [False, True])
@pytest.mark.parametrize("decorated", [False, True])
def test_del_frees_a_model_without_the_collector(no_collector, decorated, rolled_back):
    model = decorated_class()() if decorated else sot.jit.to_static(Net())
    train(model)
    wrapper = model.forward
    if rolled_back:
        wrapper.rollback()
        assert type(model.forward) is types.MethodType
    parts = [model, model.block, model.head.weight, model.head.weight._array]
    references = list(map(weakref.ref, parts))
    del model, parts
    assert [reference() for reference in references] == [None] * 4
    with pytest.raises(RuntimeError, match="The instance of class has been deleted"):
        wrapper(image())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_its_own_wrapper_and_trains_apart(duplicate):
    model = sot.jit.to_static(Net()).eval()
    expected = model(image()).numpy().tobytes()
    twin = duplicate(model)
    assert twin.forward is not model.forward and twin.forward.class_instance is twin
    assert (
        type(twin.block.forward) is types.MethodType and twin.block.forward.__self__ is twin.block
    )
    assert twin(image()).numpy().tobytes() == expected
    train(twin)
    assert twin(image()).numpy().tobytes() != expected == model(image()).numpy().tobytes()


def test_a_copy_of_a_wrapper_alone():
    def double(x):
        return x * 2

    assert copy.deepcopy(sot.jit.to_static(double)) is double
    assert sot.jit.to_static(double).rollback() is double
    model = sot.jit.to_static(Net()).eval()
    twin = copy.deepcopy(model.forward)
    assert twin.class_instance is not model
    assert twin(image()).tolist() == model(image()).tolist()


def test_each_instance_has_its_own_wrapper_for_a_decorated_method():
    cls = decorated_class()
    a, b = cls().eval(), cls().eval()
    assert a.forward is a.forward and a.forward is not b.forward
    expected = a(image()).tolist()
    assert copy.deepcopy(a)(image()).tolist() == cls.forward(a, image()).tolist() == expected
    assert a.forward.rollback()(image()).tolist() == a(image()).tolist() == expected
    assert isinstance(b.forward, StaticFunction) and not isinstance(a.forward, StaticFunction)
    temporary = cls().forward(image())
    assert temporary.shape == [2, 3]


def test_converting_twice_replaces_the_wrapper():
    model = sot.jit.to_static(sot.jit.to_static(Net()))
    sot.jit.to_static(model.block)
    assert model.forward.dygraph_function.__func__ is Net.forward
    model.forward.rollback()
    assert "forward" not in vars(model) and isinstance(model.block.forward, StaticFunction)


class Mixer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, items, named):
        first, _unused, again = items
        mixed = self.linear(first) * again + named["pair"][1]
        return {"twice": (mixed, mixed), "input": first, "constant": named["pair"][0] * 2}


class Parent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.mixer = Mixer()

    def forward(self, x, y, z):
        hidden = x.tanh()
        result = self.mixer([hidden, y, hidden], {"pair": (z.detach(), z)})
        return result, result["twice"][0] * hidden


@pytest.mark.parametrize("outer", [None, False, True], ids=["eager", "sot", "ast"])
def test_a_converted_sublayer_in_any_parent(outer):
    eager = Parent()
    converted = copy.deepcopy(eager)
    sot.jit.to_static(converted.mixer)
    if outer is not None:
        sot.jit.to_static(converted, full_graph=outer)
    counts = same_as_eager(eager, converted, lambda: [random(2, 3, seed=i) for i in range(3)])
    assert counts["graph_runs"] >= 2
    assert observe(converted.parameters()) == observe(eager.parameters())


def test_conversion_can_be_switched_off():
    converted = sot.jit.to_static(lambda x: x * 2)
    sot.jit.enable_to_static(False)
    try:
        assert converted(sot.ones([1])).item() == 2 and not sot.stats()["graph_runs"]
    finally:
        sot.jit.enable_to_static(True)
    assert converted(sot.ones([1])).item() == 2 and sot.stats()["graph_runs"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"function": abs, "build_strategy": "fast"}, TypeError, "but received str"),
        ({"function": abs, "input_spec": 3}, TypeError, "list or a tuple"),
        ({"function": abs, "backend": "nope"}, ValueError, "backend"),
        ({"function": weakref.WeakSet().add}, TypeError, "Layer only"),
        ({"function": 3}, TypeError, "not int"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, error, message):
    with pytest.raises(error, match=message):
        sot.jit.to_static(**arguments)


@pytest.mark.parametrize("full_graph", [False, True])
def test_a_wrapper_shares_the_attributes_of_its_function(full_graph):
    def scaled(x):
        return x * scaled.factor + converted.offset

    scaled.offset = 1.0
    converted, x = sot.jit.to_static(scaled, full_graph=full_graph), sot.ones([1])
    for converted.factor, converted.offset in (2.0, 1.0), (3.0, 1.0), (3.0, 5.0):
        assert converted(x).item() == scaled(x).item() == scaled.factor + scaled.offset
    del converted.factor
    assert vars(scaled) == {"offset": 5.0}
    assert not hasattr(converted, "factor")


def test_an_attribute_of_one_layers_method_stays_its_own():
    first, second = (sot.jit.to_static(nn.ReLU()) for _ in range(2))
    first.forward.tag = 1
    assert first.forward.tag == 1
    assert not hasattr(second.forward, "tag")
