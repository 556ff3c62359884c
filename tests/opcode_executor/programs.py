"""Everyday Python that is captured whole. Each program takes an array, an int and a float."""

import abc
import collections
import dataclasses
import enum
import functools
import itertools
import math
import numbers
import operator
import types

import numpy as np

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


# Calls


def flexible(a, b=2, /, c=3, *rest, d, e=5, **others):
    return a * b + c + d * e, rest, others


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
def shifted(x, by=1.5):
    return x + by


def power(x, n):
    return x if n <= 1 else x * power(x, n - 1)


SHIFTED_BY_FOUR = functools.partial(shifted, by=4)


@program
def calling_conventions(x, n, f):
    args, keywords = (x, n, f, 7), {"d": 1, "a": "not the parameter"}
    return flexible(x, d=f), flexible(*args, 8, **keywords, e=n), flexible(x, c=n, d=0)


@program
def decorators_and_recursion(x, n, f):
    cube = functools.partial(power, n=3)
    return shifted(x, by=f) + SHIFTED_BY_FOUR(cube(x)), shifted.__name__


@program
def closures(x, n, f):
    total = x

    def add(amount: float, scale=n, *, offset=f) -> None:
        nonlocal total
        total = total + amount * scale + offset

    add(1.0)
    add(x, 2)
    late = [lambda: total + 1, lambda y=total: y]
    add(f, offset=0)
    return total, late[0](), late[1]()


# Containers


@program
def lists(x, n, f):
    items = [x, f]
    alias = items
    items.append(x * 2)
    items += (n, 1)
    items.insert(1, 0.5)
    items[0], items[-1] = items[-1], items[0]
    del items[1]
    items[1:2] = [x + 1, x + 2]
    first, *middle, last = alias
    items.reverse()
    return items.pop(), [*middle, first] * 2, last, alias is items, len(items), items[::2]


@program
def filling_from_iterators(x, n, f):
    unique, seen, ranked = [1], {1}, [3, 1, 2]
    unique.extend(k for k in (1, 2, 2, 3) if k not in unique)
    seen.update(len(seen) + 5 for _ in range(2))
    ranked.sort(key=lambda k: k * len(ranked))
    return [x * i + j for i, j in itertools.product(range(2), repeat=2)], unique, seen, ranked


@program
def dicts(x, n, f):
    table = {"x": x, 1: n, (2, 3): f}
    table["y"] = table["x"] * table.get("missing", 2)
    table.setdefault("z", []).append(x + 1)
    table.update([("w", 1)], v=2)
    del table[1]
    merged = {**table, "x": None} | dict(u=table.pop("w"))
    return merged, [key for key in table], list(table.items()), "y" in table, merged.popitem()


@program
def sets(x, n, f):
    seen = {8, 16, 0}
    seen.add(24)
    seen.discard(16)
    return x * (n in seen), [*seen], {k % 3 for k in range(5)}, n in {3, 4, 5}


@program
def cycles(x, n, f):
    inner = [x + 1]
    outer = (inner, {"list": inner})
    inner.append(outer)
    return outer[0], outer, inner[1] is outer


Point = collections.namedtuple("Point", "u v", defaults=[0.0])


@program
def named_tuples(x, n, f):
    point = Point(x * f, v=n)
    u, v = point
    return point, point.u + u * v, point[1], len(point), Point(1, 2) == (1, 2), 0.0 in Point(1)


@program
def strings(x, n, f):
    label = f"{n:03d}|{f!r:>8}|{x.shape}" + "|".join(name.upper() for name in ("a", "b"))
    return x + len("abc"), label, "%d %.2f" % (n, f), "{} {}".format(n, "m"), str(f)  # noqa: UP031


# Objects


class Positive:
    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, instance, owner):
        return self if instance is None else getattr(instance, self.name)

    def __set__(self, instance, value):
        setattr(instance, self.name, abs(value))


class Layer(abc.ABC):
    gain = 2
    width = Positive()

    def __init__(self, weight):
        self.weight, self.width = weight, -3

    @abc.abstractmethod
    def forward(self, x):
        return x * self.weight * self.gain

    def __call__(self, x):
        return self.forward(x)

    @property
    def twice(self):
        return self.weight * 2

    @twice.setter
    def twice(self, value):
        self.weight = value / 2

    @classmethod
    def unit(cls):
        return cls(1.0)

    @staticmethod
    def clamp(x):
        return np.maximum(x, 0)


class Biased(Layer):
    def __init__(self, weight, bias=0.25):
        super().__init__(weight)
        self.bias = bias

    def forward(self, x):
        return self.clamp(super().forward(x) + self.bias)


@program
def objects(x, n, f):
    layer = Biased(f)
    layer.twice = layer.twice + x
    layer.gain = n
    del layer.bias
    layer.bias = getattr(layer, "bias", 4) + layer.width
    facts = isinstance(layer, Layer), type(layer).__name__, hasattr(layer, "nothing")
    return vars(layer), layer(x), Biased.unit()(x), facts, layer.__class__


class Vector:
    __slots__ = ("data",)

    def __init__(self, data):
        self.data = data

    def __add__(self, other):
        return Vector(self.data + other.data) if isinstance(other, Vector) else NotImplemented

    def __rmul__(self, factor):
        return Vector(factor * self.data)

    def __iadd__(self, other):
        self.data = self.data + other.data
        return self

    def __neg__(self):
        return -1 * self

    def __getitem__(self, index):
        return self.data[index]

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        yield self.data[0]
        yield self.data[-1]


class Eager(Vector):
    __slots__ = ()

    def __radd__(self, other):
        return "the subclass goes first"


@program
def operator_overloads(x, n, f):
    a = b = Vector(x)
    a += f * -a + Vector(1)
    return a.data, a is b, a[1:], bool(a), [*a], a + Eager(x), a == "a", a != b


@dataclasses.dataclass(frozen=True)
class Settings:
    rate: float
    steps: int = 2
    history: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.history.append(self.rate)


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


TOLERANCES = {Mode.FAST: 1e-3, Mode.EXACT: 1e-9}


@program
def records(x, n, f):
    settings, space, mode = Settings(f, steps=n), types.SimpleNamespace(y=x + 1), Mode.EXACT
    if mode is not Mode.FAST and mode in (Mode.FAST, Mode.EXACT) and mode != "exact":
        space.y *= settings.rate * mode.value + TOLERANCES[mode]
    return settings, space, mode.name, settings == Settings(f, n)


class Recorder:
    def __init__(self):
        self.log = []

    def __getattr__(self, name):
        return len(name)

    def __enter__(self):
        self.log.append("enter")
        return self

    def __exit__(self, *details):
        self.log.append(details)


@program
def with_and_try(x, n, f):
    with Recorder() as outer, Recorder() as inner:
        try:
            for k in range(2):
                x = x * outer.four + k
        except ValueError:
            x = None
        finally:
            inner.log.append("finally")
    return x, outer.log, inner.log


# Control flow


@program
def loops(x, n, f):
    for index, (a, b) in enumerate(zip((1, 2, 3, 4), reversed([5, 6, 7, 8]), strict=True), 1):
        if a == 2:
            continue
        if index > 3:
            break
        x = x * a + b
    else:
        x = None
    count = 2
    while count:
        count -= 1
        for key, value in {"a": f, "b": n}.items():
            x = x + value if key == "a" else x - value
    return x


@program
def comprehensions(x, n, f):
    k = "kept"
    rows = [[x * i + j for j in range(i)] for i in range(3) if i]
    named = {k: (lambda k=k: x + k)() for k in (1, 2)}
    captured = [lambda: k * f for k in (1, 2)]  # noqa: B023
    return rows, named, k, captured[0](), [last := x + i for i in [n]], last


def pairs(items):
    previous = None
    for item in items:
        if previous is not None:
            yield previous, item
        previous = item


@program
def generators(x, n, f):
    total = sum(a * b for a, b in pairs([x, x + 1, f]))
    for a, b in pairs((1, 2, 3)):
        total = total * a - b
    return total, any(k > 1 for k in (1, 2)), tuple(x + k for k in range(2)), next(iter([f]))


def flattened(tree):
    if not isinstance(tree, tuple):
        yield tree
        return 1
    count = 0
    for branch in tree:
        count += yield from flattened(branch)
    yield from [count]
    return count


@program
def delegation(x, n, f):
    return [*flattened((x + 1, (n, f)))]


@program
def imports(x, n, f):
    import os.path
    from math import pi, tau

    from . import programs

    return x * pi + tau, os.sep, programs.Mode.FAST.name


@program
def conditions(x, n, f):
    y = (n > 0 and x) if 0 < f < 100 else None
    assert y is not None, "unreachable"
    return y * (not n or f), isinstance(f, int | float), isinstance(n, numbers.Integral)


@program
def builtins(x, n, f):
    ranked = sorted([(f, "f"), (-1.0, "low"), (1e3, "high")], key=lambda pair: -pair[0])
    odd = list(filter(lambda k: k % 2, map(abs, [-1, 2, -3])))
    odd.sort(reverse=True)
    total = functools.reduce(operator.add, [x, f, n]) * math.sqrt(max(f, 0.1, n))
    return total, ranked, odd, divmod(n, 2), round(f, 1), sum([f, 0.1, 1e16, -1e16] * 6), pow(f, 2)


def calls():
    return [(np.arange(4.0), 3, 0.5), (np.arange(4.0) - 2, 3, 1.25), (np.ones(4), 4, 2.5)]
