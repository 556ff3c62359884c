"""A generator expression that goes straight into `sum` or its kind is compiled as a loop."""

import fractions
import linecache
import math
import random
import sys
import traceback
import types
import warnings

import numpy as np
import pytest

from sot.opcode_executor.blocks import consumer_loops, folding
from tests.support import compare

from .support import in_blocks, optimised, procedures, python_steps

ITEMS = [
    *(1, True, -3, 2**62, 2**63, -(2**70), 0.1, 1e16, -1e16, 1.0, -0.0, 1e308, math.inf, 0.3j),
    *(1e16 + 1j, np.float64(0.7), np.float32(0.1), fractions.Fraction(1, 3)),
]
# Newer Pythons compile these calls into loops of their own, which drive a real generator.
SPELT_OUT = [
    f"`{name}` has items that Python must fetch from a generator"
    for name, since in {"any": 14, "all": 14, "tuple": 14, "list": 15}.items()
    if sys.version_info >= (3, since)
]


def consumers(n):
    values, found = [math.sin(i) for i in range(30)], []
    for i in range(n):
        total = sum(x * i for x in values if x > 0.1) + sum((j % 3 for j in range(i)), i)
        pairs = tuple((j, k) for j in range(i % 4) for k in range(j) if j != k + 2)
        found.append((total, pairs, any(x * i > 20 for x in values), all(x < i for x in values)))
        nearest = min((np.abs(x - i / 60) for x in values[: i % 3]), default=None)
        found.append((nearest, max((x for x in values), key=lambda x, i=i: x * i % 1)))
        found.append(sum(sum(x * y for y in range(3)) for x in list(j + i for j in range(5))))
    return found


def test_each_consumer_leaves_nothing_to_python():
    optimised(consumers, (40,), steps=1 + len(SPELT_OUT))
    assert all(step.startswith(("`values[: i % 3]`", *SPELT_OUT)) for step in python_steps())


def folded(function, consumer, *arguments):
    """The function that stands for `consumer(x for x in items)`, to be run by Python."""
    (code,) = (x for x in function.__code__.co_consts if isinstance(x, types.CodeType))
    line = function.__code__.co_firstlineno + 1
    text = linecache.getline(__file__, line).rstrip()
    span = line, line, text.index("("), len(text)
    found = folding.fold(code, span, consumer_loops.find_consumer(consumer, *arguments), span)
    return types.FunctionType(found, {})


def each_item(items):
    return (x for x in items)


def test_the_sum_is_the_one_of_this_python_in_every_bit():
    def outcome(add, *arguments):
        try:
            return repr(add(*arguments))
        except (OverflowError, TypeError) as error:
            return repr(error)

    rng, ours = random.Random(0), folded(each_item, sum, 1, ())
    with np.errstate(all="ignore"):
        for _ in range(4000):
            pool = rng.sample(ITEMS, rng.randint(2, 5)) + ITEMS[6:10]
            start, *items = rng.choice([0, *pool]), *rng.choices(pool, k=rng.randrange(8))
            assert outcome(ours, iter(items), start) == outcome(sum, items, start), (start, items)


@pytest.mark.parametrize("last", [0, None, "stop", np.float64(1.7e308)])
def test_errors_and_warnings_are_pythons(last):
    def item(x):
        return next(iter(())) if x == "stop" else x and 1 / (1 / x) if x else 1 / x

    def f(values):
        seen = []
        for i in range(len(values) + 1):
            seen.append(sum(item(x) for x in values[:i]))
        return seen

    with in_blocks():
        compare(f, ([1.5, 1e308] + [0.5] * 30 + [last],))
    assert procedures()


def test_it_stops_early_and_takes_no_more_items():
    def f(n):
        left = []
        for i in range(n):
            items = iter(list(range(30)))
            left.append(
                (any(x > i for x in items), next(items, None), min(x for x in range(50 - i)))
            )
        return left

    with in_blocks():
        compare(f, (45,), (60,))
    assert procedures()


@pytest.mark.parametrize("on_disk", ["x * 3", "x + 2", "y * 2", "x * 2.0", "x * 2 +"])
def test_source_that_is_not_what_runs_is_ignored(tmp_path, on_disk):
    text = "def f(n):\n    return [sum({} for x in range(i)) for i in range(n)]\n"
    (path := tmp_path / "edited.py").write_text(text.format(on_disk))
    scope = {}
    exec(compile(text.format("x * 2"), str(path), "exec"), scope)
    with in_blocks():
        compare(scope["f"], (40,))
    assert python_steps()


def test_source_that_differs_only_in_where_it_jumps_is_ignored(tmp_path):
    text = "def f(n):\n    return [sum({} for k in range(i)) for i in range(n)]\n"
    (path := tmp_path / "edited.py").write_text(text.format("k if k > 1 else (i + 100)"))
    scope = {}
    exec(compile(text.format("(k if k > 1 else i) + 100"), str(path), "exec"), scope)
    with in_blocks():
        compare(scope["f"], (40,))
    assert python_steps()


@pytest.mark.parametrize(("consumer", "options"), [(sum, (0,)), (all, ()), (tuple, ())])
def test_an_item_is_let_go_before_the_next_is_made(consumer, options):
    def make_each(items):
        return (make() for make in items)

    def log_of(consume):
        class Item:
            def __init__(self):
                log.append("made")

            def __radd__(self, total):
                return total

            def __del__(self):
                log.append("gone")

        log = []
        consume(iter([Item] * 3))
        return log

    ours = folded(make_each, consumer, len(options), ())
    expected = log_of(lambda items: consumer(make_each(items)))
    assert log_of(lambda items: ours(items, *options)) == expected


def test_a_sum_of_nothing_is_a_new_float():
    def f(n):
        return [sum((k for k in range(0)), math.nan) is math.nan for _ in range(n)]

    optimised(f, (40,))


def test_a_complex_sum_fails_at_the_item_that_cannot_be_added():
    items = iter([1j, 2.0, "text", 3])
    with pytest.raises(TypeError):
        folded(each_item, sum, 1, ())(items, 0)
    assert [*items] == [3]


@pytest.mark.parametrize(
    "item", ["1 is k", "1if k else 2", "len(dir())", "k < 0x" + "f" * 4000], ids=lambda x: x[:12]
)
def test_an_expression_that_cannot_be_compiled_again_is_left_to_python(tmp_path, item):
    text = f"def f(n):\n    return [sum({item} for k in range(i)) for i in range(n)]\n"
    (path := tmp_path / "unusual.py").write_text(text)
    scope = {}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(text, str(path), "exec"), scope)
    with in_blocks():
        compare(scope["f"], (40,))
    assert python_steps()


def keyed(n):
    points, found = [(math.sin(i), i % 4) for i in range(20)], []
    table = dict(enumerate(points))
    for i in range(n):
        nearest = min(points, key=lambda p, x=i / n: abs(p[0] - x))
        found.append((nearest, max(range(i % 5), key=lambda k: points[k][0], default=None)))
        found.append(max(table, key=lambda k: table[k][1]))
        found.append(sorted(points, key=lambda p, i=i: (p[1] + i) % 3, reverse=True))
    return found


def test_a_key_function_is_inlined():
    optimised(keyed, (40,), steps=3)
    assert all(
        step.startswith(("`sorted` ", "`max` cannot", "`max` has items")) for step in python_steps()
    )


@pytest.mark.parametrize("way", ["key", "exit", "keyed generator", "empty", "adding", "item"])
def test_what_the_built_in_does_has_no_frame_in_a_traceback(way):
    def rank(x):
        return sys.exit() if way == "exit" and x == 30 else 1 / (x - 30)

    def f(n):
        seen = []
        for i in range(n):
            try:
                if way in ("key", "exit"):
                    max(range(i + 1), key=rank)
                elif way == "keyed generator":
                    max((k for k in range(i + 1)), key=rank)
                elif way == "empty":
                    max(k for k in range(30 - i))
                else:
                    sum(k if k < 30 else None if way == "adding" else rank(k) for k in range(i))
            except (ArithmeticError, ValueError, TypeError, SystemExit) as error:
                seen.append([(x.name, x.lineno) for x in traceback.extract_tb(error.__traceback__)])
        return seen

    with in_blocks():
        compare(f, (40,))
    assert procedures()
