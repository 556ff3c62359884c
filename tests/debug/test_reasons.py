"""Each reason is provoked, and then the code is changed as its hint says."""

import ast
import dis
import re
import warnings

import numpy as np
import pytest

import sot
from sot import _events, _numpy, _reasons
from sot.compiler.lowering import entry
from sot.debug import overview
from sot.debug.recording import Recording
from sot.opcode_executor.library.numpy import probes
from tests.debug.conftest import ROOT
from tests.debug.reason_cases import BREAKS, GAINS, LONG, LOOPS, X, double

TABLE = [each for each in vars(_reasons).values() if isinstance(each, _reasons.Reason)]
RECOMPILES = {
    "dtype": (double, [X, X.astype("f4")], lambda x: x.astype(float)),
    "rank": (double, [X[None], X], lambda x: x.reshape(1, -1)),
    "layout": (double, [X, X[::-1]], np.ascontiguousarray),
    "type": (lambda k: X * k, [1.0, np.float32(2), 3], float),
}
INTERNALS = re.compile(
    "|".join([r"stack\[|0x[0-9a-f]{4}|<\w+[ .]|Error", *(x for x in dis.opmap if "_" in x)])
)
translate = sot.symbolic_translate


def total(parts):
    return sum(parts) * 2


def each_of(function, values):
    return [translate(function)(value) for value in values]


def made_each_time(gain):
    class Settings:
        factor = gain

    return Settings()


def record(call, *arguments):
    sot.reset()
    with Recording() as recording, warnings.catch_warnings(action="ignore"):
        result = call(*arguments)
    return result, recording.report()


def findings(report):
    return [each for function in report.functions for each in function.findings]


def topics(report):
    by_hint = {reason.hint: reason.topic for reason in TABLE}
    return [by_hint[recompile.hint] for recompile in report.recompiles]


@pytest.mark.parametrize("topic", [*BREAKS, *LOOPS])
def test_a_reason_names_the_expression_and_its_hint_works(topic):
    expression, *calls = (BREAKS | LOOPS)[topic]
    expected, before = record(calls[0], translate)
    sot.set_flags({"FLAGS_sot_always_translate": topic != "does-not-pay"})
    actual, after = record(calls[1], translate)
    found = [each for each in findings(before) if each.topic == topic]
    assert found and (found[0].kind in ("loop", "exit")) == (topic in LOOPS), [
        *map(str, findings(before))
    ]
    assert expression is None or any(f"`{expression}`" in each.reason for each in found), str(
        found[0]
    )
    assert not any(INTERNALS.search(each.reason) for each in findings(before))
    assert not findings(after) and after.entries
    assert topic not in LOOPS or any(graph.loop_lines for graph in after.graphs)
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
    monkeypatch.setattr(entry, "compile_entry", lambda *args: 1 / 0)
    report = record(lambda: translate(double)(X))[1]
    _events.clear()
    assert [each.topic for each in report.breaks] == ["sot-fault"]


def test_a_numpy_that_fails_the_probes_is_blamed(monkeypatch):
    monkeypatch.setattr(_numpy, "is_tested", lambda: False)
    monkeypatch.setattr(probes, "pass_here", lambda: False)
    assert [x.topic for x in findings(record(lambda: translate(double)(X))[1])] == ["newer-numpy"]
    monkeypatch.undo()
    assert not findings(record(lambda: translate(double)(X))[1])


def test_decorating_a_function_moves_its_time_out_of_python():
    def waves(x):
        total = 0.0
        for i in range(200_000):
            total += x[i % 8] * 2
        return total

    before, after = record(waves, X)[1], record(translate(waves), X)[1]
    assert _reasons.NOT_TRANSLATED.hint == overview.advice(before).hint
    assert "`total += x[i % 8] * 2` is in no" in overview.advice(before).reason
    assert not [line for line in after.lines if line.location.source.startswith("total +=")]


def test_no_reason_is_untested():
    on_their_own = ["sot-fault", "newer-numpy", "not-translated", "length", "size", "value"]
    tested = [*BREAKS, *LOOPS, *RECOMPILES, *on_their_own]
    assert sorted(reason.topic for reason in TABLE) == sorted(tested)


def test_no_reason_in_the_tracer_quotes_a_repr_or_an_error():
    calls = (
        node
        for path in (ROOT / "sot").rglob("*.py")
        if "Unsupported(" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Unsupported"
    )
    texts = [ast.unparse(call) for call in calls]
    assert texts and not [
        text for text in texts if re.search(r"\{(error|reason)(!r)?\}|\.name\}", text)
    ]


def test_an_error_on_a_path_that_was_only_guessed_is_not_reported():
    def counts(cells):
        tally = np.bincount(cells, minlength=40)
        if len(tally) != 40:
            raise ValueError("a cell is out of range")
        return tally * 2

    report = sot.explain(counts, np.arange(7))
    assert report.result.sum() == 14 and "raises" not in {each.topic for each in report.breaks}


def test_a_loop_is_blamed_only_for_the_steps_that_python_takes(capsys):
    def noisy(x, memo):
        for i in range(len(x)):
            if i % 500 == 0:
                print(i)
            x[i] = memo[i % 2]

    (function,) = sot.explain(noisy, LONG.copy(), {0: 1.0, 1: 2.0}).functions
    assert not function.python_loops
    assert [each.reason[:10] for each in function.findings] == ["`print(i)`"]


def test_code_without_source_still_gets_a_sentence():
    (found,) = sot.explain(eval("lambda x: (x * 2).tobytes()"), X).breaks
    assert found.reason == "this step calls ndarray.tobytes, which is not translated"


def test_a_long_call_is_shortened():
    def f(x):
        return (x + 1).tobytes(
            order="C",  # a comment
        )

    assert sot.explain(f, X).breaks[0].reason.startswith("`(x + 1).tobytes(...)` calls")
