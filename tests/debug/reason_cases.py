"""For each topic: code that provokes the reason, the expression that it must name, and the same
code once the hint has been followed. Each case is called with `f = symbolic_translate`."""

import logging
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import spherical_jn

import sot

X = np.arange(1.0, 9.0)
LONG = np.linspace(0, 1, 600)  # too many turns to unroll
GAINS = {f"gain {number}": float(number) for number in range(10)}
KINDS = [np.ones((2,) * rank, dtype) for rank in range(1, 7) for dtype in "fdl"]
ORDERS = np.array([(2, 1.5), (3, 4.0)], [("count", "i8"), ("price", "f8")])


class Case(NamedTuple):
    expression: str | None
    provoke: object
    follow_hint: object


def double(x):
    return x * 2


def bump(x):
    return x + 1


def trained(step):
    step(weights := sot.to_tensor(X, stop_gradient=False))
    return weights.grad.numpy()


def halves(x):
    yield x / 2


def nested(x, depth, step):
    return nested(step(x), depth - 1, step) if depth else x


def unaided(call):
    """With the thresholds that users have."""
    sot.set_flags({"FLAGS_sot_always_translate": False})
    return call()


def caught(call):
    try:
        return call()
    except IndexError:
        return None


def limit(value):
    return 0.5 if value > 0.5 else value


def limit_in_a_loop(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = limit(x[i])
    return out


def checked_root(x):
    if x.min() < 0:
        raise ValueError("negative")
    return np.sqrt(x)


class Readings:
    def __array__(self, dtype=None, copy=None):
        return X


class Forgetful(logging.Handler):
    def emit(self, record):
        pass


LOG = logging.Logger("progress")
LOG.addHandler(Forgetful())


@sot.jit.not_to_static
def marked(x):
    return x + 1


BREAKS = {
    "not-captured": Case(
        'x.view("f4")',
        lambda f: f(lambda x: x.view("f4") * 0)(X),
        lambda f: f(lambda x: x * 0)(X.view("f4")),
    ),
    "call": Case(
        "(x * 2).tobytes()",
        lambda f: f(lambda x: (x * 2).tobytes())(X),
        lambda f: f(double)(X).tobytes(),
    ),
    "callback": Case(
        "np.vectorize(limit)(x)",
        lambda f: f(lambda x: np.vectorize(limit)(x))(LONG),
        lambda f: f(limit_in_a_loop)(LONG),
    ),
    "argument": Case(
        'np.add(x, 1, signature="dd->d")',
        lambda f: f(lambda x: np.add(x, 1, signature="dd->d"))(X),
        lambda f: f(lambda x: np.add(x.astype(float), 1))(X),
    ),
    "third-party": Case(
        "spherical_jn(1, x)",
        lambda f: f(lambda x: spherical_jn(1, x) * 2)(X),
        lambda f: f(double)(spherical_jn(1, X)),
    ),
    "array-branch": Case(
        "x.max() > 1",
        lambda f: f(lambda x: x / 2 if x.max() > 1 else x)(X),
        lambda f: f(lambda x: np.where(x.max() > 1, x / 2, x))(X),
    ),
    "array-check": Case(
        "x.min() < 0",
        lambda f: f(checked_root)(X),
        lambda f: None if X.min() < 0 else f(lambda x: np.sqrt(x))(X),
    ),
    "random-branch": Case(
        "rng.random() < 0.9",
        lambda f: f(lambda x, rng: x * 2 if rng.random() < 0.9 else x)(X, np.random.default_rng(0)),
        lambda f: f(lambda x, u: x * 2 if u < 0.9 else x)(X, np.random.default_rng(0).random()),
    ),
    "array-contents": Case(
        "x.min() > 0 and x.max() < 9",
        lambda f: f(lambda x: x * (x.min() > 0 and x.max() < 9))(X),
        lambda f: f(lambda x: x * ((x.min() > 0) & (x.max() < 9)))(X),
    ),
    "tensor-contents": Case(
        "x.sum().tolist()",
        lambda f: f(lambda x: x.sum().tolist())(sot.to_tensor(X)),
        lambda f: f(lambda x: x.sum())(sot.to_tensor(X)).tolist(),
    ),
    "training-step": Case(
        "y.sum().backward()",
        lambda f: trained(lambda w: f(lambda y: y.sum().backward())(w * w)),
        lambda f: trained(f(lambda w: (w * w).sum().backward())),
    ),
    "changing-constant": Case(
        "name.split",
        lambda f: [*map(f(lambda name: X * float(name.split()[1])), GAINS)],
        lambda f: [*map(f(lambda gain: X * gain), GAINS.values())],
    ),
    "large-container": Case(
        "np.array(x)",
        lambda f: f(lambda x: np.array(x) * 2)([*LONG]),
        lambda f: f(double)(np.array([*LONG])),
    ),
    "array-kind": Case(
        "x * 2",
        lambda f: f(double)(X.astype(">f8")),
        lambda f: f(double)(np.array(X.astype(">f8"), dtype=float)),
    ),
    "records": Case(
        'table["price"]',
        lambda f: f(lambda table: table["price"] * 2)(ORDERS),
        lambda f: f(double)(ORDERS["price"].copy()),
    ),
    "not-an-array": Case(
        "np.sqrt(x)",
        lambda f: f(lambda x: np.sqrt(x))(Readings()),
        lambda f: f(lambda x: np.sqrt(x))(np.asarray(Readings())),
    ),
    "log-handler": Case(
        'LOG.info("doubling")',
        lambda f: f(lambda x: LOG.info("doubling") or x * 2)(X),
        lambda f: LOG.info("doubling") or f(double)(X),
    ),
    "excluded": Case(
        "marked(x)", lambda f: f(lambda x: marked(x))(X), lambda f: f(lambda x: bump(x))(X)
    ),
    "raises": Case(
        "x[n]",
        lambda f: caught(lambda: f(lambda x, n: x[n])(X, 99)),
        lambda f: f(lambda x, n: (x * 1)[n] if n < len(x) else None)(X, 99),
    ),
    "generator": Case(
        None, lambda f: next(f(halves)(X)), lambda f: next(f(lambda x: x / 2)(x) for x in [X])
    ),
    "too-long": Case("step(x)", lambda f: f(nested)(X, 60, bump), lambda f: nested(X, 60, f(bump))),
    "recompile-cap": Case(
        None,
        lambda f: [float(f(double)(x).sum()) for x in KINDS],
        lambda f: [float(f(double)(x.astype(float)).sum()) for x in KINDS],
    ),
    "does-not-pay": Case(
        None,
        lambda f: unaided(lambda: [*map(f(bump), np.arange(20_000.0).tolist())]),
        lambda f: f(bump)(np.arange(20_000.0)),
    ),
}


def summed(term):
    """A loop that adds up `term(i, argument)`, which is compiled into it."""

    def loop(argument=None):
        total = 0.0
        for i in range(len(LONG)):
            total += term(i, argument)
        return total

    return loop


class Step:
    def __init__(self, size):
        self.size = size


def total_size(steps):
    total = 0.0
    for step in steps:
        total += step.size
    return total


def depth(n):
    return 1 + depth(n // 2) if n else 0


def depth_by_loop(n):
    count = 0
    while n:
        n, count = n // 2, count + 1
    return count


def scaled(x):
    def by(factor):
        return x * factor

    return by(2)


TEXT, STEPS = "ACGT" * 150, [Step(0.5)] * 100
LOOPS = {
    "python-loop": Case(
        "{i, i % 7}",
        lambda f: f(summed(lambda i, _: len({i, i % 7})))(),
        lambda f: f(summed(lambda i, _: 1 + (i != i % 7)))(),
    ),
    "loop-call": Case(
        'zlib.adler32(b"", i)',
        lambda f: f(summed(lambda i, _: zlib.adler32(b"", i)))(),
        lambda f: f(summed(lambda i, sums: sums[i]))(
            np.array([zlib.adler32(b"", i) for i in range(len(LONG))])
        ),
    ),
    "loop-items": Case(
        "steps", lambda f: f(total_size)(x for x in STEPS), lambda f: f(total_size)(STEPS)
    ),
    "loop-recursion": Case(
        "depth(n // 2)",
        lambda f: f(summed(lambda i, _: depth(i % 4)))(),
        lambda f: f(summed(lambda i, _: depth_by_loop(i % 4)))(),
    ),
}
