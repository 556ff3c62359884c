"""Each case shows a hint's cause, and then does as the hint says."""

import warnings

import numpy as np
import pytest

import sot
from sot import _events
from sot.debug import hints
from sot.debug.recording import Recording
from sot.opcode_executor import sites

X = np.arange(1.0, 9.0)
GAINS = {f"gain {number}": float(number) for number in range(10)}
KINDS = [np.ones((2,) * rank, dtype) for rank in range(1, 7) for dtype in "fdl"]
translate = sot.symbolic_translate


def trained(step):
    step(weights := sot.to_tensor(X, stop_gradient=False))
    return weights.grad.numpy()


def double(x):
    return x * 2


def halves(x):
    yield x / 2


def total(parts):
    return sum(parts) * 2


def each_of(function, values):
    return [translate(function)(value) for value in values]


def unaided(call):
    """With the thresholds that users have."""
    sot.set_flags({"FLAGS_sot_always_translate": False})
    return call()


def bump(x):
    return x + 1


def nested(x, depth, step):
    return nested(step(x), depth - 1, step) if depth else x


def made_each_time(gain):
    class Settings:
        factor = gain

    return Settings()


def pick(x, n):
    return x[n]


def caught(call):
    try:
        return call()
    except IndexError:
        return None


BREAKS = {
    "array-branch": (
        lambda: translate(lambda x: x / 2 if x.max() > 1 else x)(X),
        lambda: translate(lambda x: np.where(x.max() > 1, x / 2, x))(X),
    ),
    "tensor-contents": (
        lambda: translate(lambda x: x.sum().tolist())(sot.to_tensor(X)),
        lambda: translate(lambda x: x.sum())(sot.to_tensor(X)).tolist(),
    ),
    "training-step": (
        lambda: trained(lambda w: translate(lambda w: (w * w).sum().backward())(w)),
        lambda: trained(lambda w: translate(lambda w: (w * w).sum())(w).backward()),
    ),
    "changing-constant": (
        lambda: each_of(lambda name: X * float(name.split()[1]), GAINS),
        lambda: each_of(lambda gain: X * gain, GAINS.values()),
    ),
    "array-kind": (
        lambda: translate(double)(X.astype(">f8")),
        lambda: translate(double)(np.array(X.astype(">f8"), dtype=float)),
    ),
    "generator": (
        lambda: next(translate(halves)(X)),
        lambda: next(translate(lambda x: x / 2)(x) for x in [X]),
    ),
    "too-long": (
        lambda: translate(nested)(X, 60, bump),
        lambda: nested(X, 60, translate(bump)),
    ),
    "recompile-cap": (
        lambda: [float(y.sum()) for y in each_of(double, KINDS)],
        lambda: [float(y.sum()) for y in each_of(double, (x.astype(float) for x in KINDS))],
    ),
    "does-not-pay": (
        lambda: unaided(lambda: each_of(bump, np.arange(2000.0).tolist())),
        lambda: unaided(lambda: translate(bump)(np.arange(2000.0))),
    ),
    "raises": (
        lambda: caught(lambda: translate(pick)(X, 99)),
        lambda: translate(lambda x, n: (x * 1)[n] if n < len(x) else None)(X, 99),
    ),
    "not-captured": (
        lambda: translate(lambda x: (x * 2).tobytes())(X),
        lambda: translate(double)(X).tobytes(),
    ),
}
RECOMPILES = {
    "dtype": (double, [X, X.astype("f4")], lambda x: x.astype(float)),
    "rank": (double, [X[None], X], lambda x: x.reshape(1, -1)),
    "layout": (double, [X, X[::-1]], np.ascontiguousarray),
    "type": (lambda k: X * k, [1.0, np.float32(2), 3], float),
}


def record(call):
    sot.reset()
    with Recording() as recording, warnings.catch_warnings(action="ignore"):
        result = call()
    return result, recording.report()


def topics(report):
    by_advice = {hint.advice: hint.topic for hint in hints.RECOMPILE_HINTS}
    return [by_advice[recompile.hint] for recompile in report.recompiles]


@pytest.mark.parametrize("topic", BREAKS)
def test_following_a_hint_removes_the_break(topic):
    (expected, before), (actual, after) = map(record, BREAKS[topic])
    assert {each.topic for each in before.breaks} == {topic}
    assert not after.breaks and after.entries
    assert np.array_equal(expected, actual)


@pytest.mark.parametrize("topic", RECOMPILES)
def test_following_a_hint_removes_the_recompile(topic):
    function, inputs, convert = RECOMPILES[topic]
    assert set(topics(record(lambda: each_of(function, inputs))[1])) == {topic}
    after = record(lambda: each_of(function, map(convert, inputs)))[1]
    assert (len(after.graphs), after.recompiles) == (1, [])


def test_a_class_that_is_defined_once_stops_the_recompiles():
    def scaled(settings):
        return X * settings.factor

    fresh, same = [made_each_time(2.0) for _ in range(3)], [made_each_time(2.0)] * 3
    assert topics(record(lambda: each_of(scaled, fresh))[1]) == ["type"] * 2
    assert topics(record(lambda: each_of(scaled, same))[1]) == []


def test_a_size_needs_no_fix_and_stacking_turns_a_length_into_one():
    lists = [[X] * count for count in range(2, 6)]
    assert topics(record(lambda: each_of(total, lists))[1]) == ["length"] * 3
    stacked = record(lambda: each_of(lambda x: x.sum(axis=0) * 2, map(np.stack, lists)))[1]
    assert topics(stacked) == ["size"]
    assert topics(record(lambda: each_of(lambda n: X * n, range(2, 9)))[1]) == ["size"]


def test_making_the_choice_in_the_caller_stops_the_recompiles():
    names = list(GAINS)[:4]
    before = record(lambda: each_of(lambda name: X * float(name.split()[1]), names))[1]
    assert topics(before) == ["value"] * 3
    assert topics(record(lambda: each_of(lambda gain: X * gain, map(GAINS.get, names)))[1]) == []


def test_a_fault_in_sot_is_called_one(monkeypatch):
    monkeypatch.setattr(sites, "compile_entry", lambda *args: 1 / 0)
    report = record(lambda: translate(double)(X))[1]
    _events.clear()
    assert [each.topic for each in report.breaks] == ["sot-fault"]


def test_no_hint_is_untested():
    assert {hint.topic for hint in hints.BREAK_HINTS} == {*BREAKS, "sot-fault"}
    assert {hint.topic for hint in hints.RECOMPILE_HINTS} == {
        *RECOMPILES,
        "length",
        "size",
        "value",
    }


def test_moving_a_step_out_lets_a_loop_be_captured():
    def noisy(x):
        for i in range(1, len(x)):
            x[i] += x[i - 1]
            data = x.tobytes()
        return data

    def quiet(x):
        for i in range(1, len(x)):
            x[i] += x[i - 1]
        return x

    expected, before = record(lambda: translate(noisy)(np.ones(99)))
    actual, after = record(lambda: translate(quiet)(np.ones(99)).tobytes())
    (loop,) = before.functions[0].python_loops
    assert loop.location.source == "data = x.tobytes()" and "Python loop" in str(before)
    assert actual == expected and not after.functions[0].python_loops
    assert any(graph.loop_lines for graph in after.graphs)
