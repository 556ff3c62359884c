"""Seeded programs of views, writes and arithmetic, cut at random into eager and compiled parts."""

import linecache
import random

import pytest

import sot
from tests.tensor import support

STEPS = [
    "{new} = {a} * {b}",
    "{new} = {a} + {b} * 0.5",
    "{new} = {a} - scale",
    "{new} = ({a} * scale).tanh()",
    "{new} = {a} @ {b}",
    "{new} = {a} + {b}.sum(0)",
    "{new} = {a} * {b}.mean()",
    "{new} = sot.nn.functional.relu({a})",
    "{new} = {a}.transpose([1, 0])",
    "{new} = {a}.reshape([-1]).reshape({a}.shape)",
    "{new} = {a}[::-1]",
    "{new} = {a}.detach()",
    "{new} = {a}[None].squeeze(0)",
    # Its result lies in another order until something needs C's.
    "{new} = sot.nn.functional.conv1d({a}[None], {b}[..., None])[0]",
    "{new} = {a}.clone()",
    "{new} = {a}",
    "{new} = sot.concat([{a}[:1], {b}[1:]])",
    "{new} = sot.nn.functional.dropout({a}, 0.5)",
    "{a}[0] = {b}[1] * 2",
    "{a}[:, 1] = scale",
    "{a}.add_({b})",
    "with sot.no_grad(): {new} = {a} * 2",
    "with sot.no_grad(): {a}[1] = 3",
    "{new} = {a} + 1; {new}.stop_gradient = {flag}",
]
NAMES = "abcde"


def write_part(rng):
    lines = [
        rng.choice(STEPS).format(
            new=rng.choice(NAMES), a=rng.choice(NAMES), b=rng.choice(NAMES), flag=rng.random() < 0.5
        )
        for _ in range(rng.randint(1, 6))
    ]
    names = ", ".join(NAMES)
    return "\n    ".join([f"def part({names}, scale):", *lines, f"return {names}"])


def run(parts, size, scale, roots):
    sot.seed(0)
    leaves = [support.random(size, size, seed=i, stop_gradient=i > 2) for i in range(len(NAMES))]
    values = [leaves[0], *(x * 1 for x in leaves[1:])]
    kept = list(values)
    try:
        for part in parts:
            values = part(*values, scale)
            kept += values
        for chosen in roots:
            support.backward_from_all([values[index] for index in chosen])
    except (ValueError, RuntimeError, SystemError) as error:
        return type(error), str(error)
    return support.observe([leaves, kept])


def defined(source, name):
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), scope := {"sot": sot})
    return scope["part"]


def check(seed, convert):
    rng = random.Random(seed)
    sources = [write_part(rng) for _ in range(rng.randint(1, 3))]
    plain = [defined(source, f"<part {seed}.{i}>") for i, source in enumerate(sources)]
    mixed = [
        convert(part) if i == 0 or rng.random() < 0.7 else part for i, part in enumerate(plain)
    ]
    roots = [rng.sample(range(len(NAMES)), rng.randint(1, 3)) for _ in range(rng.randint(1, 2))]
    for size, scale in ((3, 0.5), (4, 1.5), (5, 2.5)):
        expected = run(plain, size, scale, roots)
        assert run(mixed, size, scale, roots) == expected, "\n".join([*sources, str(roots)])


@pytest.mark.parametrize("batch", range(2))
def test_compiled_parts_are_like_eager_ones(batch, sot_mode):
    for seed in range(batch * 25, (batch + 1) * 25):
        check(seed, sot.jit.to_static)
    assert sot.stats()["graph_runs"] > 100
