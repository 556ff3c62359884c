"""More programs that are captured whole: the standard library."""

import bisect
import cmath
import collections
import collections.abc
import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
import sys
import types
import typing

import numpy as np
import numpy.typing as npt

from .programs import TOLERANCES, Biased, Layer, Mode, Point, Settings, Vector, doubled, program

REGISTRY = collections.OrderedDict(a=1, b=2, c=3)
REGISTRY.move_to_end("a")


@program
def ordered_dicts(x, n, f):
    table = collections.OrderedDict([("x", x + 1), ("n", n)], f=f)
    table.update(REGISTRY)
    table.move_to_end("x")
    table.move_to_end("c", last=False)
    del table["b"]
    for name, weight in REGISTRY.items():
        x = x * weight + len(name)
    facts = (
        table.popitem(last=False),
        table.pop("a"),
        "n" in table,
        table.get("z"),
        [*reversed(table)],
    )
    return (
        x,
        table,
        facts,
        dict(table),
        {**REGISTRY},
        table.copy().values().__class__,
        table == table,
    )


@program
def default_dicts_and_deques(x, n, f):
    groups, recent = collections.defaultdict(list), collections.deque([1], maxlen=3)
    counts = collections.Counter()
    for k in range(4):
        groups[k % 2].append(x + k)
        recent.append(x * k)
        counts[k // 3] += 1
    recent.rotate()
    return (
        groups,
        groups.get(5),
        counts,
        recent.popleft(),
        sum(recent),
        recent[-1],
        len(recent),
        recent,
    )


class Stack(list):
    def __init__(self, *items):
        super().__init__(items)
        self.pushes = 0

    def append(self, item):
        self.pushes += 1
        super().append(item)


class Config(dict):
    __getattr__ = dict.__getitem__

    def __missing__(self, key):
        if key.startswith("_"):
            raise AttributeError(key)
        return len(key)


STACK, CONFIG = Stack(1, 2), Config(rate=0.5)


@program
def container_subclasses(x, n, f):
    stack, config = Stack(x, f), Config({"n": n}, f=f)
    stack.append(x * CONFIG.rate + CONFIG["four"])
    stack += STACK
    for item in stack:
        x = x + item
    facts = (
        stack[1:],
        len(STACK),
        bool(stack),
        stack.pushes,
        STACK == [1, 2],
        isinstance(stack, list),
    )
    return x * config.n, stack, config, facts, dict(**config), STACK + [0]  # noqa: RUF005


class Layers(collections.abc.Mapping):
    def __init__(self, **layers):
        self._layers = layers

    def __getitem__(self, name):
        return self._layers[name]

    def __iter__(self):
        return iter(self._layers)

    def __len__(self):
        return len(self._layers)


@program
def abstract_containers(x, n, f):
    layers = Layers(first=Biased(f), second=Biased(n))
    for layer in layers.values():
        x = layer(x)
    return x, "third" in layers, layers.get("third", 0), [*dict(layers)], isinstance(x, Layer)


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


@program
def enumerations(x, n, f):
    gains = {Mode.FAST: f, Mode.EXACT: n}
    for mode in Mode:
        x = x * gains[mode] + mode.value
    facts = Mode(2), Mode["FAST"], len(Mode), Mode.FAST in {Mode.FAST}, str(Mode.EXACT)
    narrow = x.astype(np.float32) * Level.HIGH + x[..., Level.LOW] * (2 * Level.HIGH)
    levels = Level.HIGH > Level.LOW, int(Level.LOW), {1: "low"}[Level.LOW], f"{Level.LOW:02}"
    return narrow, facts, levels, [*TOLERANCES.items()]


class State(typing.NamedTuple):
    position: np.ndarray
    time: float = 0.0

    def advanced(self, step):
        return self._replace(position=self.position + step, time=self.time + step)


T = typing.TypeVar("T")


@dataclasses.dataclass(slots=True, order=True)
class Box(typing.Generic[T]):
    rank: int
    content: T = dataclasses.field(compare=False, kw_only=True)


@program
def record_helpers(x, n, f):
    state = State(x).advanced(f)
    box = dataclasses.replace(Box(n, content=x), content=x * 2)
    names = [field.name for field in dataclasses.fields(Settings)]
    facts = state._asdict(), Point._make([1, 2]), state._fields, box < Box(9, content=0), names
    return state, typing.cast(np.ndarray, box.content), facts


@program
def wrapping_in_place(x, n, f):
    @doubled
    def affine(y: np.ndarray, shift=f):
        """Its docstring."""
        return y * n + shift

    affine.calls = 1
    bound = functools.partial(affine, shift=1)
    facts = affine.__name__, affine.__doc__, affine.__module__, affine.calls, bound.keywords
    return bound(x), affine.__wrapped__(x), facts, Biased(1).forward.__name__, affine


SECOND = operator.itemgetter(1)


@program
def operator_functions(x, n, f):
    rows = sorted([(x, 2), (x + 1, 1)], key=SECOND)
    size, kind = operator.attrgetter("size", "dtype.kind")(x)
    total = operator.methodcaller("sum", 0)(operator.iadd(operator.neg(x), f))
    operator.setitem(rows, 0, operator.itemgetter(0, -1)(x))
    return rows, size, kind, total, operator.contains((1, 2), n), operator.is_not(x, None)


@program
def mathematics(x, n, f):
    scale = math.hypot(f, n) * math.cos(math.pi * f) + math.floor(f) + math.comb(n, 2)
    facts = math.isclose(f, 0.5), math.gcd(n, 6), math.prod(x.shape), math.modf(f), math.inf
    return x * scale + math.log(n, 2), facts, hex(n), dict.fromkeys("ab", n), bytes(2)


@program
def iteration_tools(x, n, f):
    items = [x, x + 1, f]
    chained = itertools.chain(items, itertools.repeat(n, 2), itertools.chain.from_iterable(["ab"]))
    cycled = itertools.islice(itertools.cycle(items), 1, 6, 2)
    return (
        [*chained, *cycled, *itertools.accumulate(items), *itertools.pairwise(items)],
        [*itertools.starmap(operator.mul, itertools.combinations(items, 2))],
        [*itertools.zip_longest(items, "a", fillvalue=n), *itertools.permutations("ab")],
        [*itertools.takewhile(lambda k: k < 3, itertools.count(1))],
        [*itertools.dropwhile(bool, [1, 0, 1]), *itertools.filterfalse(None, [1, 0])],
        [*itertools.compress(items, [1, 0, 1]), *itertools.accumulate([2, 3], pow, initial=2)],
        [(key, [*group]) for key, group in itertools.groupby("aAbc", str.upper)],
    )


@program
def set_algebra(x, n, f):
    odd, small = {9, 1, 17}, set({1: 0, 2: 0})
    both = odd | small
    both -= {17}
    small.remove(2)
    return x + len(both), [*both], [*(odd & small)], odd.copy(), small <= odd


class Measured:
    __array_ufunc__ = None

    def __init__(self, value):
        self.value = value

    def __rmul__(self, other):
        return Measured(other * self.value)

    def __float__(self):
        return self.value

    def __abs__(self):
        return Measured(abs(self.value))

    def __format__(self, spec):
        return f"{self.value:{spec}} m"

    def __contains__(self, item):
        return item == self.value


@program
def conversions(x, n, f):
    length = abs(Measured(-f))
    return (x * length).value, x + float(length), f"{length:.2f}", f in length


class Cached:
    count = 0

    def __init__(self, data):
        self.data = data

    @functools.cached_property
    def doubled(self):
        self.count += 1
        return self.data * 2


class Counting(type):
    def __call__(cls, *args):
        instance = super().__call__(*args)
        instance.made_by = "the metaclass"
        return instance


class Counted(metaclass=Counting):
    def __init__(self, data):
        self.data = data


@program
def class_machinery(x, n, f):
    cached = Cached(x)
    return cached.doubled + cached.doubled, cached.count, Counted(x + 1), Vector.__mro__[1]


@program
def copying(x, n, f):
    return copy.copy(x * f), copy.copy([x, n]), copy.copy(n), copy.deepcopy(x[::2])


@program
def numpy_scalars_in_builtins(x, n, f):
    def clipped(y: npt.NDArray[np.float64], limits: typing.Optional[list[int]] = None):  # noqa: UP045
        return max(y[0], y[1], y.mean()), min(y), max(y[0] * np.nan, y[1]), hasattr(y, "flags")

    items = [1, 2]
    items *= 2
    facts = sys.float_info.epsilon, sys.version_info >= (3, 8), collections.Counter(items)
    return (
        clipped(x * f),
        facts,
        slice(1, None).indices(4),
        hash((1, 2)),
        operator.concat(items, [n]),
    )


KNOWN = {"a", "b"}
DEFAULTS = types.MappingProxyType({"a": 2})


@program
def reading_sets_and_proxies(x, n, f):
    options = {"a": n, "c": f}
    unknown = options.keys() - KNOWN
    facts = set(options) <= KNOWN, KNOWN.issuperset(options), {1, 2} ^ {2}, {1}.union([n % 1], (2,))
    (module,) = {np}
    x = module.sqrt(x * x) * {x.dtype}.pop().itemsize * {(1, 2): 3}[Point(1, 2)]
    facts += (repr(Point(n, f)),)
    return x * DEFAULTS["a"] + len(unknown), unknown, facts, DEFAULTS.get("b"), dict(**DEFAULTS)


@program
def more_iteration(x, n, f):
    pending, (first, second) = [0, n, f], itertools.tee([x, x + 1, x * 2])
    next(second)
    places = bisect.bisect([0.1, 0.6], f), bisect.bisect_left((1, 2), n), [1, 2, 1].index(1, 1)
    return [*map(operator.sub, first, second), *iter(pending.pop, 0)], places


@program
def more_numbers(x, n, f):
    parts = math.frexp(f), f.as_integer_ratio(), n.bit_count(), n.denominator
    y = x * cmath.exp(1j * f).conjugate() + math.dist((f, 0), (1, n))
    return y, parts, "{a:.2f}".format_map({"a": f}), isinstance(x, typing.Sequence)


class Bunch(dict):
    __getattr__, __setattr__, __delattr__ = dict.get, dict.__setitem__, dict.__delitem__


@program
def borrowed_special_methods(x, n, f):
    bunch = Bunch(n=n)
    bunch.y = x * f
    del bunch.n
    return bunch, bunch.y + 1, bunch.n, types.SimpleNamespace(n=n) == types.SimpleNamespace(n=2)
