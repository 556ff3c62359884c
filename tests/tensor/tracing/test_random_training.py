"""Seeded programs with backward passes and updates among their steps, compiled in random parts."""

import random

import sot
from sot.autograd import PyLayer
from tests.tensor import support

from .test_random_programs import NAMES, STEPS, defined

TRAINING_STEPS = [
    "({a} * {b}).sum().backward(retain_graph={flag})",
    "({a} * {b}).mean().backward(retain_graph=True)",
    "{a}.backward({b}.detach(), retain_graph=True)",
    "{new} = either(sot.grad({a} * {b}, {c}, create_graph={flag}, retain_graph=True, allow_unused=True)[0], {a})",  # noqa: E501
    "{new} = either({a}.grad, {b})",
    "{new} = {a} * float({b}.is_leaf)",
    "{a}.clear_gradient({flag})",
    "{a}.grad = {b}.detach() * 2 if {flag} else None",
    "{a}.stop_gradient = {flag}",
    "{new} = Gate.apply({a}, {b})[{flag}]",
    "{new} = {a} * weights[{flag}]",
    "{new} = {a} @ weights[{flag}]",
    "{new} = weights[{flag}]",
    "optimizer.step()",
    "optimizer.clear_grad({flag})",
]


class Gate(PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        return x * y, x

    @staticmethod
    def backward(ctx, g, h):
        x, y = ctx.saved_tensor()
        return g * y + h, g * x.cos()


def either(tensor, otherwise):
    return otherwise if tensor is None else tensor


def write_part(rng):
    lines = []
    for _ in range(rng.randint(2, 9)):
        names = {key: rng.choice(NAMES) for key in ("new", "a", "b", "c")}
        lines.append(
            rng.choice(rng.choice([STEPS, TRAINING_STEPS])).format(**names, flag=rng.random() < 0.5)
        )
    names = ", ".join(NAMES)
    return "\n    ".join(
        [f"def part({names}, scale, weights, optimizer):", *lines, f"return {names}"]
    )


def run(parts, size, scale):
    sot.seed(0)
    leaves = [
        support.random(size, size, seed=i, stop_gradient=i > 4) for i in range(len(NAMES) + 2)
    ]
    weights, values = leaves[:2], [*leaves[2:-1], leaves[-1] * 1]
    optimizer, kept, outcome = sot.optimizer.Adam(0.1, parameters=weights), [], None
    try:
        for part in parts:
            values = part(*values, scale, weights, optimizer)
            kept += values
        support.backward_from_all(values)
    except (ValueError, RuntimeError, SystemError) as error:
        outcome = type(error), str(error)
    return outcome, support.observe([leaves, kept, list(optimizer.state_dict().values())])


def check(seed):
    rng = random.Random(seed)
    sources = [write_part(rng) for _ in range(rng.randint(1, 2))]
    plain = [defined(source, f"<training {seed}.{i}>") for i, source in enumerate(sources)]
    for part in plain:
        part.__globals__.update(Gate=Gate, either=either)
    mixed = [sot.jit.to_static(part) if rng.random() < 0.8 else part for part in plain]
    for size, scale in ((3, 0.5), (3, 1.5), (4, 2.5)):
        assert run(mixed, size, scale) == run(plain, size, scale), "\n".join(sources)


def test_compiled_parts_are_like_eager_ones():
    for seed in range(30):
        check(seed)
    assert sot.stats()["graph_runs"] > 80


def test_a_view_whose_base_was_written_gets_its_history_at_its_next_use():
    """Its place on the tape decides in which order the base's gradients are added."""

    def write(x):
        base = x * 1
        view = base[None]
        base[0] = x[1] * 2
        return base, view

    def use(base, view):
        return base.sin(), base.cos(), view.exp(), base.tanh()

    def outcome(first, second):
        x = support.random(8, 8, stop_gradient=False)
        support.backward_from_all(results := second(*first(x)))
        return support.observe([x, results])

    for first in (write, sot.jit.to_static(write)):
        for second in (use, sot.jit.to_static(use)):
            assert outcome(first, second) == outcome(write, use)
    assert sot.stats()["graph_runs"] >= 4
    check(234)
