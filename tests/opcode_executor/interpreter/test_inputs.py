"""Whatever a trace read may be different in the next call."""

import collections
import enum
import gc
import math
import types
import weakref

import numpy as np
import pytest

import sot
from tests.support import captured, compare, describe, reasons

X = np.arange(4.0)


def follows(source):
    """`source` defines `f(x)` and `changes`, statements after each of which `f` must agree."""
    plain, translated = {"np": np}, {"np": np}
    for scope in (plain, translated):
        exec(source, scope)
    function = sot.symbolic_translate(translated["f"])
    for change in ["pass", "pass", *plain["changes"]]:
        outcomes = []
        for scope, f in ((plain, plain["f"]), (translated, function)):
            exec(change, scope)
            try:
                outcomes.append(describe(f(X), {}))
            except Exception as error:
                outcomes.append(repr(error))
        assert outcomes[0] == outcomes[1], change
        if change == "pass":
            assert not reasons()


CHANGES = {
    "globals": """
k = 2
def f(x): return x * k + len("ab")
changes = ["k = 3", "k = 2.5", "k = True", "k = np.float32(2)", "len = lambda s: 9", "del len",
           "del k"]
""",
    "functions": """
def make(c):
    def g(x, a=1, *, b=2): return x * a + b + c
    return g
g = make(1)
g.extra = 1
def f(x): return g(x) + g.extra
changes = ["g.__defaults__ = (5,)", "g.__kwdefaults__['b'] = 7", "g = make(2); g.extra = 4",
           "g.__closure__[0].cell_contents = 0.5", "g.__defaults__ = None",
           "g = lambda x: -x", "g.extra = 0", "g.__code__ = (lambda x: x / 2).__code__"]
""",
    "classes": """
class A:
    k = 1
    def m(self, x): return x + self.k
class Other(A):
    def m(self, x): return -x
class B(A):
    def m(self, x): return super().m(x) * 2
b = B()
def f(x): return b.m(x), isinstance(b, Other), getattr(b, "z", 0), type(b).__name__
changes = ["A.k = 2", "B.k = 3", "b.k = 4", "B.k = property(lambda s: 5)", "B.__name__ = 'C'",
           "A.m = lambda s, x: x * x", "B.__bases__ = (Other,)", "b.__class__ = A",
           "A.__getattr__ = lambda s, n: 8", "b.__dict__ = {'m': abs}",
           "A.__getattribute__ = lambda s, n: np.sqrt if n == 'm' else 1"]
""",
    "slots": """
class A: __slots__ = ("p", "q")
a = A(); a.p, a.q = 1, 2
def f(x): return x * a.p + getattr(a, "q", 9)
changes = ["a.p = 0.5", "del a.q", "a.q = 3", "A.p = A.q", "del a.q"]
""",
    "construction": """
class A:
    def __init__(self, v): self.v = v
def f(x): return A(x + 1).v
changes = ["A.__setattr__ = lambda s, n, v: object.__setattr__(s, n, -v)",
           "A.__init__ = lambda s, v: setattr(s, 'v', v * 3)", "A.v = property(lambda s: 0)"]
""",
    "containers": """
items, table, members, pair = [1, 2], {"a": 1, "b": 2}, {1, 2}, (1, [2])
def f(x):
    y = x * sum(items) + items[-1] + pair[1][0] + (3 in members) + len(members) + sum(members)
    return y, [*table], table.get("c")
changes = ["items.append(3)", "items[0] = 0.5", "table['c'] = 1", "table['a'] = table.pop('a')",
           "members.add(3)", "pair[1][0] = 7", "items = (4,)", "table = {1: 0}",
           "table = {True: 0}", "items = []"]
""",
    "bound built-in methods": """
items = [1]
method = items.append
def f(x): return x + 1, method(2), items[:]
changes = ["method = items.count", "method = [].append", "method = (2, 2).count", "method = abs"]
""",
    "objects as keys": """
class Key: pass
a, b = Key(), Key()
table = {a: 1}
def f(x): return x * table.get(a, 5) + (b in table)
changes = ["table[b] = 2", "a = b", "table.clear()", "Key.__hash__ = None"]
""",
    "equality by identity": """
class Never:
    def __eq__(self, other): return False
a, b = Never(), Never()
def f(x): return x + (a in [b])
changes = ["b = a", "a = Never()"]
""",
}


@pytest.mark.parametrize("source", CHANGES.values(), ids=CHANGES)
def test_changes_between_calls(source):
    follows(source)


class Slotted:
    __slots__ = ("value",)

    def __init__(self):
        self.value = 0

    def __repr__(self):
        return f"Slotted({self.value})"


def through_attribute(x, a, b):
    a.value = 1
    return x + b.value


def through_append(x, a, b):
    a.append(1)
    return x + len(b)


def through_item(x, a, b):
    a[0] = 1
    return x + b[0]


def through_size(x, a, b):
    a["new"] = 1
    return x + len(b)


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (through_attribute, Slotted),
        (through_attribute, lambda: types.SimpleNamespace(value=0)),
        (through_append, list),
        (through_item, lambda: [0]),
        (through_item, lambda: {0: 0}),
        (through_size, dict),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_arguments_that_become_one_object(function, make, order):
    shared = make()
    captured(function, *[(X, make(), make()), (X, shared, shared)][::order])


COUNTS = {
    "argument": "def f(x, n): return x * n + n % 7",
    "global": "def f(x, n): return x * state",
    "global counter": "def f(x, n):\n global count\n count += 1\n return x * count",
    "attribute": "def f(x, n):\n box.n += 1\n return x * box.n",
    "class attribute": "def f(x, n):\n Box.made += 1\n return x * Box.made",
    "dict item": "def f(x, n):\n table['n'] += 1\n return x * table['n']",
    "cell": (
        "def make(c=0):\n def f(x, n):\n  nonlocal c\n  c += 1\n  return x * c\n return f\n"
        "f = make()"
    ),
    "list length": "def f(x, n):\n log.append(x + n)\n return log[0] + log[-1] / len(log)",
    "list index": "def f(x, n):\n rates[n] = rates[n - 1] / 2\n return x * rates[n]",
    "end of a list": "def f(x, n):\n rates.append(n / 2)\n return x * sum(rates[-3:])",
    "dict key": "def f(x, n):\n table[n] = x + table.get(n - 1, x)\n return table['n']",
    "range test": "def f(x, n): return x * (n in range(9))",
    "tuple index": "def f(x, n): return x * fixed[n]",
    "size": "def f(x, n): return np.ones(n)[1:] * len(np.zeros((n, 2)))",
    "loop": "def f(x, n):\n for k in range(n):\n  x = x * 0.5 + k\n return x",
    "message": "def f(x, n): return x + 1, f'step {n}', 'step %d' % n, 'step ' + str(n)",
}
SETUP = """
class Box: made = 0
box = Box()
box.n = count = 0
table, log, rates, fixed = {"n": 0}, [], [1.0] * 50, tuple(k / 2 for k in range(50))
"""


@pytest.mark.parametrize("source", COUNTS.values(), ids=COUNTS)
def test_forty_values_cost_three_translations(source):
    plain, translated = {"np": np}, {"np": np}
    for scope in (plain, translated):
        exec(SETUP + source, scope)
    function = sot.symbolic_translate(translated["f"])
    for n in range(2, 42):
        plain["state"] = translated["state"] = n
        assert describe(function(X, n), {}) == describe(plain["f"](X, n), {})
    assert sot.stats()["translations"] <= 3, reasons("translations")
    assert not reasons()


def test_a_changing_float_costs_one_translation():
    def f(x, rate, settings):
        facts = math.isclose(rate, 2, abs_tol=1e-3), (rate + 1e-3).is_integer(), (rate, 0) < (5, 0)
        scale = math.fsum([rate, 0.1]) + round(rate, ndigits=1) + max(rate, 0.3)
        return x * (1 - rate) ** 2 + scale * settings["decay"], f"{rate:.2f}", facts

    counts = captured(f, *[(X, k / 40, {"decay": k / 3}) for k in range(40)])
    assert counts["translations"] == 1


def test_a_number_computed_by_a_long_loop_can_become_a_constant():
    def f(x, square):
        root = square
        for _ in range(60):
            root = (root + square / root) / 2
        return {root: x * root}

    captured(f, (X, 2.0), (X, 3.0))


def test_the_cache_keeps_nothing_of_the_users_alive():
    def f(x, thing, function, cls, kind):
        made = cls()
        made.value = function(x) * thing.method() * kind.value
        return made, isinstance(thing, cls), type(thing)(), thing.method, {cls: 1}, f"{cls}"

    def call():
        class Thing:
            def method(self):
                return 2

        class Made:
            pass

        kinds = enum.Enum("Kinds", "ONE")
        args = np.ones(3), Thing(), lambda x: x + 1, Made, kinds.ONE
        translated(*args)
        return [weakref.ref(each) for each in (*args, Thing, kinds)]

    translated = sot.symbolic_translate(f, strict=True)
    references = call()
    gc.collect()
    assert [reference() for reference in references if reference() is not None] == []


def test_user_code_runs_once_and_only_when_python_would_run_it():
    class Noisy:
        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            print("get", name)
            return 2

        def __hash__(self):
            print("hash")
            return 1

        def __repr__(self):
            print("repr")
            return "noisy"

        def __iter__(self):
            print("iter")
            return self

        def __next__(self):
            print("next")
            raise StopIteration

    def f(x, thing):
        return x * thing.k, len({thing: 1}), f"{thing}", [*enumerate(thing)], thing in {1: 2}

    compare(f, (X, Noisy()), (X, Noisy()))


def test_a_metaclass_that_watches_its_classes_sees_nothing_of_the_tracer():
    class Watching(type):
        def __getattribute__(cls, name):
            print(name)
            return super().__getattribute__(name)

        def __eq__(cls, other):
            print("compared")
            return cls is other

        __hash__ = type.__hash__

    class Watched(metaclass=Watching):
        k = 2

    instance = Watched()
    compare(lambda x: (x * instance.k + Watched.k, isinstance(instance, Watched)), (X,), (X,))


def test_the_sign_of_a_zero_that_is_needed_as_a_constant():
    zeros = [kind(zero) for kind in (float, np.float64) for zero in (0.0, -0.0)]
    compare(lambda x, key: {key: x + 1}, *[(X, zero) for zero in zeros])


def test_other_collections_are_right_at_a_break():
    def f(x, ordered, counts, recent, members):
        ordered["new"] = x + 1
        ordered.move_to_end("old")
        counts["seen"] += len(ordered)
        recent.append(counts["other"])
        members.add(len(members))
        return x * counts["seen"] + len(recent) + len(members), [*ordered]

    containers = collections.OrderedDict(old=1), collections.defaultdict(int)
    compare(f, *[(X, *containers, collections.deque([1, 2], 2), {0})] * 2)


def test_results_that_are_kept_under_a_changing_float_take_one_translation():
    def f(x, results, temperature):
        results[temperature] = x / temperature

    keys = [1.5, 2.0, 2.3, np.nan, -0.5]
    counts = captured(f, *((np.ones(2), {2: None}, key) for key in keys))
    assert counts["translations"] == 1
