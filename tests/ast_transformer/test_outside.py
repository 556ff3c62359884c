"""However a function comes by a value from outside, a converted one gives what it gives."""

import argparse
import array
import builtins
import collections
import contextvars
import functools
import itertools
import logging
import math
import operator
import os
import queue
import random
import sys
import tempfile
import threading
import time
import types
import warnings
import weakref
from unittest import mock

import numpy as np
import pytest

import sot
from sot import nn
from sot.jit import to_static
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.testing import test_ast_only

pytestmark = pytest.mark.usefixtures("sot_mode")

package = types.ModuleType("package")
package.inner = types.ModuleType("package.inner")
package.inner.factor = 1.0
GAIN = 1.0


class Scaler:
    def __init__(self):
        self.amount = 1.0

    def __rmul__(self, other):
        return other * self.amount

    def __mul__(self, other):
        return other * self.amount


class Descriptor:
    def __get__(self, instance, owner):
        return instance.hidden


class Registry(type):
    level = property(lambda cls: cls.stored)


class Registered(metaclass=Registry):
    stored = 1.0


def weighted(_):
    return weighted.weight


def model():
    class Model(nn.Layer):
        shared, table, described = 1.0, [1.0], Descriptor()

        @property
        def gain(self):
            return self.helper()

        def helper(self):
            return GAIN

        @classmethod
        def of_class(cls):
            return cls.shared

        @sot.jit.not_to_static
        def by_name(self, name):
            return getattr(self, name + "_0")

    m = Model()
    m.schedule = sot.optimizer.lr.StepDecay(1.0, 1, 0.5)
    m.linear = nn.Linear(1, 1)
    m.optimizer = sot.optimizer.SGD(0.1, m.linear.parameters())
    m.recent, m.scale_0, m.hidden, m.scaler = collections.deque([1.0]), 1.0, 1.0, Scaler()
    m.options, m.chain = argparse.Namespace(k=1.0), collections.ChainMap({"k": 1.0})
    m.array, m.bytes, m.doubles = np.ones(1, "f"), bytearray([1]), array.array("d", [1])
    m.long, m.words = [1.0] * 20_000, dict.fromkeys(range(20_000), 1.0)
    m.plain, m.ordered = {"k": 1.0}, collections.OrderedDict(a=1.0, b=3.0)
    m.proxy, m.values = types.MappingProxyType(m.plain), m.plain.values()
    m.local, m.variable = threading.local(), contextvars.ContextVar("k", default=1.0)
    m.local.k = 1.0
    m.event, m.weak, m.by_layer = threading.Event(), weakref.ref(m.scaler), {m.linear: 1.0}
    return m


def put(target, key):
    return lambda m, _: operator.setitem(getattr(m, target), key, 3)


def assign(path):
    owner, _, name = path.rpartition(".")
    return lambda m, _: setattr(operator.attrgetter(owner)(m) if owner else m, name, 3.0)


def imported_within(m, x):
    import package_of_settings

    return x * package_of_settings.inner.factor


def patched(owner, name, value=3.0):
    return lambda _, patch: patch.setattr(owner, name, value)


THIS = sys.modules[__name__]
LOGGER, MOCK = logging.getLogger(__name__), mock.Mock(factor=1.0)
TRANSLATED = sot.symbolic_translate(weighted)
next_number = functools.cache(functools.partial(next, itertools.count()))

READS = {
    "scheduler": (lambda m, x: x * m.schedule.last_lr, lambda m, _: m.schedule.step()),
    "scheduler called": (lambda m, x: x * m.schedule(), lambda m, _: m.schedule.step()),
    "optimizer": (lambda m, x: x * m.optimizer.get_lr(), lambda m, _: m.optimizer.set_lr(3.0)),
    "deque": (lambda m, x: x * m.recent[-1], lambda m, _: m.recent.append(3.0)),
    "computed name": (lambda m, x: x * getattr(m, f"scale_{len(x) - 1}"), assign("scale_0")),
    "in unconverted code": (lambda m, x: x * m.by_name("scale"), assign("scale_0")),
    "vars": (lambda m, x: x * vars(m.scaler)["tnuoma"[::-1]], assign("scaler.amount")),
    "template": (lambda m, x: x * float("{0.hidden}".format(m)), assign("hidden")),  # noqa: UP030, UP032
    "computed global": (lambda m, x: x * globals()["gain".upper()], patched(THIS, "GAIN")),
    "expression": (lambda m, x: x * eval("2 * GAIN"), patched(THIS, "GAIN")),
    "metaclass": (lambda m, x: x * Registered.level, patched(Registered, "stored")),
    "order": (
        lambda m, x: x * next(iter(m.ordered.values())),
        lambda m, _: m.ordered.move_to_end("a"),
    ),
    "operator": (lambda m, x: m.scaler * x, assign("scaler.amount")),
    "descriptor": (lambda m, x: x * m.described, assign("hidden")),
    "global behind a property": (lambda m, x: x * m.gain, patched(THIS, "GAIN")),
    "class attribute": (lambda m, x: x * type(m).shared, assign("__class__.shared")),
    "class method": (lambda m, x: x * m.of_class(), assign("__class__.shared")),
    "list of a class": (lambda m, x: x * m.table[0], put("table", 0)),
    "new class attribute": (lambda m, x: x * getattr(m, "new", 1), assign("__class__.new")),
    "namespace": (lambda m, x: x * m.options.k, assign("options.k")),
    "chain map": (lambda m, x: x * m.chain["k"], put("chain", "k")),
    "array": (lambda m, x: x * sot.to_tensor(m.array), put("array", 0)),
    "bytearray": (lambda m, x: x * m.bytes[0], put("bytes", 0)),
    "array.array": (lambda m, x: x * m.doubles[0], put("doubles", 0)),
    "long list": (lambda m, x: x * m.long[7], put("long", 7)),
    "large dict": (lambda m, x: x * m.words[7], put("words", 7)),
    "mapping proxy": (lambda m, x: x * m.proxy["k"], put("plain", "k")),
    "dict view": (lambda m, x: x * sum(m.values), put("plain", "k")),
    "thread local": (lambda m, x: x * m.local.k, assign("local.k")),
    "context variable": (lambda m, x: x * m.variable.get(), lambda m, _: m.variable.set(3.0)),
    "event": (lambda m, x: x * m.event.is_set(), lambda m, _: m.event.set()),
    "weak reference": (lambda m, x: x * m.weak().amount, assign("scaler.amount")),
    "layer as a key": (
        lambda m, x: x * m.by_layer[m.linear],
        lambda m, _: m.by_layer.update({m.linear: 3.0}),
    ),
    "inner module": (lambda m, x: x * package.inner.factor, patched(package.inner, "factor")),
    "imported within": (imported_within, patched(package.inner, "factor")),
    "callback": (
        lambda m, x: x * operator.call(weighted, 0),
        patched(weighted, "weight"),
    ),
    "Python's constant": (lambda m, x: x * math.pi, patched(math, "pi", 3.0)),
    "NumPy's constant": (lambda m, x: x * np.e, patched(np, "e", 3.0)),
    "Python's function": (lambda m, x: x * math.erf(1), patched(math, "erf", math.erfc)),
    "Python's inner module": (
        lambda m, x: x * len(os.path.defpath),
        patched(os.path, "defpath", "."),
    ),
    "builtin": (lambda m, x: x * len(bin(1)), patched(builtins, "bin", str)),
    "new name of Python's": (
        lambda m, x: x * hasattr(sys, "frozen"),
        lambda _, patch: patch.setattr(sys, "frozen", True, raising=False),
    ),
    "imported module": (
        lambda m, x: x * ("extension" in sys.modules),
        lambda _, patch: patch.setitem(sys.modules, "extension", package),
    ),
    "home": (
        lambda m, x: x * len(os.path.expanduser("~")),
        lambda _, patch: patch.setenv("HOME", "/a" * 99),
    ),
    "temporary folder": (
        lambda m, x: x * len(tempfile.gettempdir()),
        patched(tempfile, "tempdir", "/a" * 99),
    ),
    "log level": (lambda m, x: x * LOGGER.getEffectiveLevel(), patched(LOGGER, "level", 3)),
    "cleared cache": (lambda m, x: x * next_number(), lambda *_: next_number.cache_clear()),
    "mock": (lambda m, x: x * MOCK.factor, patched(MOCK, "factor")),
    "translated function": (lambda m, x: x * TRANSLATED.weight, patched(TRANSLATED, "weight")),
    "getenv": (lambda m, x: x * int(os.getenv("K", "1")), lambda _, patch: patch.setenv("K", "3")),
    "environ": (lambda m, x: x * ("K" in os.environ), lambda _, patch: patch.setenv("K", "3")),
    "flag": (
        lambda m, x: x * sum(sot.get_flags("FLAGS_max_inplace_grad_add").values()),
        lambda *_: sot.set_flags({"FLAGS_max_inplace_grad_add": 3}),
    ),
    "patched layer": (lambda m, x: m.linear(x), patched(nn.Linear, "forward", lambda _, x: x * 9)),
    "patched function": (lambda m, x: sot.tanh(x), patched(sot, "tanh", sot.exp)),
}


@test_ast_only
@pytest.mark.parametrize("name", READS)
def test_a_change_is_noticed_and_nothing_else_is(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "package_of_settings", package)
    monkeypatch.setattr(weighted, "weight", 1.0, raising=False)
    (function, change), m, x = READS[name], model(), sot.ones([1])
    converted, before = to_static(function), function(m, x).item()
    assert [converted(m, x).item() for _ in range(2)] == [before] * 2
    change(m, monkeypatch)
    assert converted(m, x).item() == converted(m, x).item() == function(m, x).item() != before
    assert converted.get_traced_count() == 2


class Counting(nn.Layer):
    made = 0

    def __init__(self):
        super().__init__()
        self.step, self.history, self.counts, self.seen = 0, [], np.zeros(1, "f"), set()
        self.window, self.tensors = collections.deque(maxlen=2), collections.deque(maxlen=2)
        self.numbers, self.jobs = itertools.count(), queue.Queue()
        self.schedule = sot.optimizer.lr.StepDecay(1.0, 1, 0.5)
        self.generator, self.cache = np.random.default_rng(0), []
        type(self).made = 0
        random.seed(0), np.random.seed(0)
        for job in range(20):
            self.jobs.put(job)

    def counter(self, x):
        self.step += 1
        return x * self.step

    def class_counter(self, x):
        Counting.made += 1
        return x * Counting.made

    def log(self, x):
        self.history.append("called")
        return x * len(self.history)

    def growing_cache(self, x):
        self.cache.append(x * 2)
        return sot.concat(self.cache).sum()

    def array(self, x):
        self.counts[0] += 1
        return x * sot.to_tensor(self.counts)

    def members(self, x):
        self.seen.add(len(self.seen))
        return x * len(self.seen)

    def numbers_in_a_deque(self, x):
        self.window.append(sum(self.window) + 1)
        return x * self.window[0]

    def tensors_in_a_deque(self, x):
        self.tensors.append(x + sum(self.tensors))
        return self.tensors[0] + 0

    def iterator(self, x):
        return x * next(self.numbers)

    def from_a_queue(self, x):
        return x * self.jobs.get()

    def scheduler(self, x):
        self.schedule.step()
        return x * self.schedule()

    def python_draw(self, x):
        return x * random.random()

    def numpy_draw(self, x):
        return x * sot.to_tensor(np.random.rand(1), "float32")

    def own_generator(self, x):
        return x * self.generator.normal()

    @property
    def noise(self):
        return random.uniform(0, 1)

    def draw_in_a_property(self, x):
        return x * self.noise


SELF_CHANGING = [name for name, x in vars(Counting).items() if callable(x) and name[0] != "_"]


@test_ast_only
@pytest.mark.parametrize("name", SELF_CHANGING)
def test_a_function_that_changes_what_it_reads(name):
    def results(convert):
        method = convert(getattr(layer := Counting(), name))
        return [method(sot.ones([1])).item() for _ in range(4)], layer

    assert results(to_static)[0] == results(lambda method: method)[0]


@test_ast_only
def test_after_many_traces_in_vain_it_runs_unconverted_and_says_why():
    layer = Counting()
    converted = to_static(layer.counter)
    with pytest.warns(sot.RecompileWarning, match="reads `self.step`") as caught:
        results = [converted(np.ones(1, "f")).item() for _ in range(20)]
    assert results == list(range(1, 21)) and len(caught) == 1
    assert converted.get_traced_count() == 9


@test_ast_only
def test_what_the_system_says_is_asked_again(tmp_path):
    link = tmp_path / "link"
    converted = to_static(lambda x: x * int(os.readlink(link)))
    for factor in (2, 3):
        link.symlink_to(str(factor))
        assert converted(sot.ones([1])).item() == factor
        link.unlink()


@test_ast_only
def test_the_clock_and_files_are_read_by_every_call(tmp_path):
    path = tmp_path / "factor"
    converted = to_static(lambda x: (x * float(path.read_text()), time.perf_counter_ns()))
    results = []
    for factor in (2, 3):
        path.write_text(str(factor))
        results.append(converted(sot.ones([1])))
    assert [y.item() for y, _ in results] == [2, 3] and results[0][1] < results[1][1]


@test_ast_only
def test_what_is_only_written_costs_no_second_trace():
    class Logging(nn.Layer):
        def __init__(self):
            super().__init__()
            self.calls, self.texts, self.tally = 0, [], collections.Counter()
            self.logger, self.lock = logging.getLogger(__name__), threading.Lock()

        def forward(self, x):
            with self.lock, warnings.catch_warnings():
                self.calls += 1
                self.texts.append("called")
                self.tally["forward"] += 1
                self.logger.debug("called")
            if x is None and random.random() < 0.5:
                time.time()
            return x * np.random.RandomState(0).rand()

    layer = to_static(Logging())
    for _ in range(3):
        layer(sot.ones([1])), random.random()
    assert (layer.forward.get_traced_count(), layer.calls, layer.texts) == (1, 1, ["called"])


@test_ast_only
def test_a_dict_whose_keys_are_tensors_is_filled_by_every_call():
    seen = {}

    def function(x):
        a, b = x + 1, x + 2
        seen[a, x] = seen[b, x] = x
        return b

    converted = to_static(function)
    for count, value in enumerate((1.0, 5.0), 1):
        x = sot.full([1], value)
        assert converted(x).item() == value + 2 and len(seen) == 2 * count
        assert [(a.item(), b is x) for a, b in seen][-2:] == [(value + 1, True), (value + 2, True)]


@test_ast_only
def test_what_cannot_be_noticed_within_a_region_is_refused():
    history = []

    def noisy(x):
        while x.sum() < 9:
            x = x + random.random()
        return x

    def remembering(x):
        if x.sum() > 0:
            history.append(1)
        return x * len(history)

    for function, reason in (noisy, "same in every turn"), (remembering, "changes `history`"):
        with pytest.raises(Dygraph2StaticException, match=reason):
            to_static(function)(sot.ones([1]))


@test_ast_only
def test_a_text_that_shows_a_tensor_is_logged_and_written_by_every_call(caplog, tmp_path):
    logger = logging.getLogger(__name__)

    def function(x):
        logger.warning("plain")
        logger.warning("sum %.1f of " + f"{x.max().item()}", x.sum().item())
        file.write(f"{x.min().item()}\n")
        return x

    with (tmp_path / "log").open("w") as file:
        converted = to_static(function)
        for value in (1.0, 2.0):
            converted(sot.full([2], value))
        sot.jit.save(function, tmp_path / "model", [sot.static.InputSpec([None])])
    assert caplog.messages[:3] == ["plain", "sum 2.0 of 1.0", "sum 4.0 of 2.0"]
    assert caplog.records[0].funcName == "function"
    assert (tmp_path / "log").read_text() == "1.0\n2.0\n"


def test_a_change_within_an_array_of_objects_is_noticed():
    ragged = np.array([[1.0], None], object)
    converted = sot.jit.to_static(lambda x: x * ragged[0][0], full_graph=True)
    for ragged[0][0] in 1.0, 2.0:
        assert converted(sot.ones([1])).item() == ragged[0][0]
