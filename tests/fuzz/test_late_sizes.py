"""Random programs over vectors whose sizes agree when they are traced, and then do not."""

from random import Random

import numpy as np
import pytest

from tests.support import compare

# All but the last few keep the size of an array of distinct positive numbers.
STATEMENTS = [
    *["{new} = {a}[{a} > 0] * 2", "{new} = {a}[{b} > 0]", "{new} = {a} + {b}"] * 3,
    "{new} = np.sqrt(abs({a}))",
    "{new} = np.unique({a})",
    "{new} = {a}[np.flatnonzero({b})]",
    "{new} = {a}[: {b}.argmax() + 1]",
    "{new} = np.ones(({a} > 0).sum())",
    "{new} = np.where({a} > 0, {b}, {c})",
    "{new} = {a} * ({b} @ {c})",
    "{new} = np.stack([{a}, {b}]).sum(0)",
    "{new} = np.concatenate([{a}[:2], {b}[2:]])",
    "{new} = np.roll({a}, 1) + {b}",
    "{new} = {a}; {new} += {b}",
    "{new} = {a}; {new}[{b} > 0] = {c}",
    "{new} = {a}; {new}[{b} > 0] = {c}[{b} > 0] * 2",
    "{new} = {a}.copy(); {new}[1:] = {b}[:-1]",
    "{new} = {a}[1:] + {b}[:-1]",
    "{new} = np.concatenate([{a}, {b}])",
]


def check(seed):
    random, names, lines = Random(seed), ["p", "q", "r"], []
    for number in range(random.randint(3, 9)):
        a, b, c = random.choices(names, k=3)
        lines.append(random.choice(STATEMENTS).format(new=f"v{number}", a=a, b=b, c=c))
        names.append(f"v{number}")
    lines.append(f"return {', '.join(random.sample(names, 4))}")
    scope = {"np": np}
    exec("\n    ".join(["def program(p, q, r):", *lines]), scope)

    def vector(size):
        values = np.arange(1.0, size + 1)
        values[random.choice([size, size, size - 1, size // 2, 2, 1, 0]) :] = 0
        return values

    size = random.choice([6, 700, 40_000])  # the largest crashes if it overruns the smallest
    whole = tuple(np.arange(1.0, size + 1) for _ in range(3))
    later = [tuple(vector(n) for _ in range(3)) for n in (size, size, size, size + 3, size + 3)]
    return compare(scope["program"], whole, *later)


@pytest.mark.parametrize("first", range(0, 100, 25))
def test_sizes_that_stop_agreeing(first):
    assert sum(check(seed)["graph_runs"] for seed in range(first, first + 25)) >= 25
