"""Random draws happen once each, in order."""
# ruff: noqa: E501

import functools
import inspect

import numpy as np
import pytest

import sot
from sot.opcode_executor.library.numpy.draws import DRAWS
from tests.ops.snippets import check_strictly
from tests.support import observe

CAPTURED = [
    "np.random.rand(n, 2), a + np.random.randn(*a.shape), np.random.normal(v, x), np.random.rand()",
    "a * (2 * np.random.random() - 1), np.random.uniform(-x, x, size=a.shape) + np.random.random()",
    "v[np.random.randint(4)], a[np.random.randint(0, len(a), size=n)], np.random.randint(2, 9, a.shape, 'i1')",
    "a[np.random.permutation(len(a))], np.random.permutation(a), np.random.choice([1, 2, 3, 4.5], n)",
    "np.random.choice(4, size=2, replace=False, p=v * v / (v @ v)), np.random.choice(v)",
    "np.random.shuffle(a); a + 1, np.random.dirichlet(v * v, n), np.random.multinomial(n, [0.2] * 5)",
    "np.random.seed(n); w = np.random.rand(3); np.random.seed(n); w - np.random.rand(3)",
    "g = np.random.default_rng(n); g.normal(size=(n, 2)) * g.random(), g.integers(n), g.choice(a, 2, axis=1)",
    "g = np.random.RandomState(0); g.rand(2), g.randint(5, size=n)",
    "np.random.permutation(a[:, None]), np.random.permutation(a.T.copy()[None])",
    "g, p = np.random.default_rng(n), v * v / (v @ v); g.choice(4, p=p), g.choice(4), g.choice(4, replace=False), g.choice(v, (), p=p), np.random.choice(4, p=p)",
    "g = np.random.default_rng(1); a if g is None else g.integers(i + 1, dtype='i2'), g.integers(i.max() + 1), g.poisson(x * x), g.binomial(i, 0.5)",
    "np.random.rand(3); np.random.rand(); a[m] = np.random.normal(size=m.sum())",
    "np.random.RandomState([n]).rand(2)",
]


@pytest.mark.parametrize("snippet", CAPTURED)
def test_captured(snippet):
    check_strictly(snippet)


def generators():
    return np.random.default_rng(5), np.random.RandomState(5)


def states(generator):
    return repr(generator.random(2))


@pytest.mark.parametrize("name", DRAWS)
def test_every_distribution(name):
    special = {"triangular": (0, 1, 2), "zipf": (2,), "binomial": (9, 0.5), "integers": (9,)}
    special |= {"randint": (9,), "choice": (9,), "dirichlet": ([1, 2],), "rand": (), "randn": ()}
    special |= {"multinomial": (3, [0.5, 0.5]), "permutation": (5,), "seed": (1,)}
    for ours, theirs in zip(generators(), generators(), strict=True):
        if not hasattr(ours, name):
            continue
        parameters = inspect.signature(getattr(ours, name)).parameters
        required = sum(each.default is each.empty for each in parameters.values())
        args = (np.arange(4),) if name == "shuffle" else special.get(name, (0.5,) * required)
        options = {"size": (2, 4)} if "size" in parameters else {}
        scope = {"args": args, "options": options}
        exec(f"def draw(g): return g.{name}(*args), g.{name}(*args, **options)", scope)
        actual = sot.symbolic_translate(scope["draw"], strict=True)(ours)
        assert repr(actual) == repr(scope["draw"](theirs))
        assert states(ours) == states(theirs)


def compare(program, *calls):
    """Each call is a seed, for a generator that becomes the first argument, and the others."""
    translated = sot.symbolic_translate(program)
    for seed, *args in calls:
        expected, actual = (
            observe(functools.partial(function, np.random.default_rng(seed)), tuple(args))
            for function in (program, translated)
        )
        assert actual == expected
    assert sot.stats()["graph_runs"] >= len(calls)
    return sot.stats()


def test_a_failure_after_a_draw_does_not_repeat_it():
    def program(rng, x, index):
        before = x[index[:1]]
        noise = rng.normal(size=x.shape)
        try:
            picked = (x + noise)[index]
        except IndexError:
            picked = None
        return before, picked, np.log(noise), rng.random(3)

    calls = [(1, np.ones(4), np.array([0, last])) for last in (1, 9, 2)]
    assert compare(program, *calls)["graph_breaks"] == 0


def test_a_draw_that_refuses_its_arguments_draws_nothing():
    def program(rng, scale):
        first = rng.random(2)
        try:
            rng.normal(0, scale - 1)
        except ValueError:
            first += 1
        return first, rng.random()

    assert compare(program, (1, np.full(3, 2.0)), (1, np.zeros(3)))["graph_breaks"] == 0


def test_a_branch_on_a_draw_is_a_break_and_not_a_second_draw():
    def program(rng, x):
        y = x * 2 if rng.random() < 0.5 else x * 3
        return (y + 1 if rng.integers(2) else y), rng.random(2)

    counts = compare(program, *[(seed, np.ones(3)) for seed in range(8)])
    assert counts["graph_breaks"]


def test_a_number_computed_from_a_draw_may_fail():
    def program(rng, x):
        try:
            x = x * (rng.normal() ** 0.5).real / int(rng.random() * 2) ** -1
        except ZeroDivisionError:
            x = -x
        return x, rng.random(2)

    compare(program, *[(seed, np.ones(3)) for seed in range(8)])


def test_a_subclass_of_generator_is_called():
    class Loaded(np.random.Generator):
        def integers(self, *args, **kwargs):
            return np.zeros(kwargs["size"], int)

    draw = sot.symbolic_translate(lambda rng, x: rng.choice(x, 5) + 1)
    assert draw(Loaded(np.random.PCG64(0)), np.arange(9)).tolist() == [1] * 5


@pytest.mark.parametrize("legacy", [False, True])
def test_the_permutation_of_an_empty_array_is_that_array(legacy):
    def program(rng, x):
        np.random.seed(1)
        head = x[: x.argmax()]
        return head, (np.random if legacy else rng).permutation(head)

    assert compare(program, (0, np.arange(4.0)))["graph_runs"]
    compare(program, (0, -np.arange(4.0)))
