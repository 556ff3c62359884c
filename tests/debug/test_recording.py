import gc
import json
import logging
import random
import weakref
from pathlib import Path

import numpy as np
import pytest

import sot
from sot.compiler.native import toolchain
from sot.opcode_executor.cache import sites

X = np.arange(6.0)
OFFSET = 3


def line_of(function, offset):
    return function.__code__.co_firstlineno + offset


def shrink(x):
    y = x * 2 + 1
    if y.max() > 1:
        y = y / 2
    return y - 1


class Model:
    def __init__(self):
        self.scale, self.mode = 2, "add"

    def __call__(self, x):
        y = x * self.scale
        return y + OFFSET if self.mode == "add" else y


def test_the_call_is_run_once_with_its_arguments():
    calls = []
    report = sot.explain(lambda x, fn: calls.append(fn) or x + fn, X, fn=2)
    assert np.array_equal(report.result, X + 2) and calls == [2]


def test_errors_pass_through_and_the_clock_stops():
    with pytest.raises(ValueError, match="broadcast"):
        sot.explain(lambda x: x + x[1:], X)
    with pytest.raises(TypeError, match="needs a callable, not int"):
        sot.explain(3)
    sot.symbolic_translate(shrink)(X)
    (entry,) = sites.root_site(shrink.__code__).entries
    assert (entry.hits, entry.guard_ns, entry.plan_ns) == (1, 0, 0)


def test_guards_read_as_python_and_have_their_lines():
    report = sot.explain(Model().__call__, X.astype("f4"))
    first = line_of(Model.__call__, 1)
    assert {g.text: g.location.line for g in report.guards if not g.routine} == {
        "x.dtype == float32": first,
        "x.shape == (6,)": first,
        "self.scale == 2": first,
        "self.mode == 'add'": first + 1,
        "OFFSET == 3": first + 1,
    }


def test_closures_and_callable_objects_have_the_names_of_the_source():
    power = 2
    assert "power == 2" in map(str, sot.explain(lambda x: x**power, X).guards)
    (function,) = sot.explain(Model(), X).functions
    assert (function.name, function.location.file) == ("Model", __file__)
    assert "self.scale == 2" in map(str, function.guards)


def test_a_value_in_mid_expression_is_named_by_its_source():
    def f(x):
        return (x + 1) * np.frombuffer(x.tobytes())

    guards = [guard.text for guard in sot.explain(f, X).guards if not guard.routine]
    assert "(x + 1).dtype == float64" in guards
    assert not [text for text in guards if "stack[" in text]


def test_a_warm_function_shows_its_whole_cache_and_all_hits():
    translated = sot.symbolic_translate(shrink)
    for _ in range(4):
        translated(X)
    report = sot.explain(translated, X)
    (found,) = report.breaks
    assert (found.kind, found.runs, found.location.line) == ("break", 5, line_of(shrink, 2))
    assert found.location.source == "if y.max() > 1:"
    assert [(e.hits, e.is_continuation) for e in report.entries] == [(5, False), (5, True)]
    assert (len(report.graphs), report.recompiles, sot.stats()["translations"]) == (2, [], 2)
    assert report.seconds.tracing == 0
    assert min(report.seconds.guards, report.seconds.kernels, report.seconds.python) > 0
    assert report.functions[0].seconds.python > 0


def test_functions_that_the_call_did_not_use_are_left_out():
    sot.symbolic_translate(shrink)(X)
    report = sot.explain(lambda x: x + 1, X)
    assert len(report.functions) == 1 and report.seconds.tracing > 0


def test_the_graph_names_inputs_views_and_kernels():
    def smooth(u):
        u[1:-1] = (u[2:] + u[:-2]) * 0.5

    (graph,) = sot.explain(smooth, X.copy()).graphs
    assert str(graph).split("\n") == [
        "t0 = add(u[2:], u[:-2])",
        "t1 = multiply(t0, 0.5)",
        "u[1:-1] = copy(t1)",
    ]
    assert [each.step for each in graph.operations][::2] == ["kernel 1", "kernel 2"]
    assert "(2 fused)" in str(graph.plan) and graph.tier == "kernel set"


def test_a_recompile_is_told_against_the_closest_entry():
    def f(x, a, b):
        return x * len(a) + len(b)

    translated = sot.symbolic_translate(f)
    translated(X, "a", "a"), translated(X.astype("f4"), "b", "b")
    caller = line_of(test_a_recompile_is_told_against_the_closest_entry, 7)
    report = sot.explain(translated, X, "b", "b")
    first, second = report.recompiles
    assert len(first.differences) == 3
    assert (second.entry, second.closest, second.caller.line) == (3, 2, caller)
    (difference,) = second.differences
    assert (difference.expected, difference.actual) == ("float32", "float64")
    assert str(second) == "x.dtype == float32 failed: it is float64"


CHANGES = [
    (X, X[:3], "v.shape == (6,) failed: it is (3,)"),
    (X, X[None], "v.ndim == 1 failed: it is 2"),
    (X, X[::-1], "v.strides == (8,) failed: it is (-8,)"),
    (X, 1.0, "type(v) is ndarray failed: it is float"),
    (1.0, np.float32(1), "type(v) is float failed: it is float32"),
    (1, 2, "v == 1 failed: it is 2"),
    (True, False, "v is True failed: it is False"),
    (1, Model(), "type(v) is int failed: it is Model"),
]


@pytest.mark.parametrize(("old", "new", "text"), CHANGES, ids=[x[2] for x in CHANGES])
def test_a_failed_guard_gives_expected_and_actual(old, new, text):
    def use(v):
        return X + 1 if type(v) is Model else v * np.ones(1)

    sot.symbolic_translate(use)(old)
    assert str(sot.explain(use, new).recompiles[0].differences[0]) == text


def test_a_rebound_function_and_a_new_global_are_named():
    scope = {}
    exec("def g(x): return x + 1\ndef f(x): return abs(g(x))", scope)
    translated = sot.symbolic_translate(scope["f"])
    translated(X)
    exec("def g(x): return x + 2", scope)
    translated(X)
    scope["abs"] = np.negative
    first, second = sot.explain(translated, X).recompiles
    assert str(first).startswith("g.__code__ is ")
    assert str(second).startswith("abs is not defined failed: it is negative")


def test_each_random_change_is_blamed_on_the_input_that_changed():
    rng = random.Random(0)
    choices = {"x": [X, X.astype("f4"), X[None]], "word": ["a", "bb"], "flag": [True, False]}

    def f(x, word, flag):
        return x * len(word) + flag

    for _ in range(15):
        sot.reset()
        old = {name: rng.choice(values) for name, values in choices.items()}
        name = rng.choice(list(choices))
        new = old | {name: rng.choice([v for v in choices[name] if v is not old[name]])}
        sot.symbolic_translate(f)(**old)
        (recompile,) = sot.explain(f, **new).recompiles
        assert all(each.guard.startswith(name) for each in recompile.differences)


def test_functions_come_worst_first_and_a_callees_break_once():
    def fine(x):
        return x + 1

    def picky(x):
        return x if x.flat[0] else -x

    def main():
        for _ in range(3):
            list(map(sot.symbolic_translate(fine), [X]))
        return [picky(X), picky(X), picky(X)]

    report = sot.explain(main)
    places = [(each.location, each.reason) for each in report.breaks]
    assert len(set(places)) == len(places)
    worst = [sum(each.runs for each in function.breaks) for function in report.functions]
    assert worst == sorted(worst, reverse=True) and worst[0] >= 3


def test_records_keep_nothing_of_the_users_alive():
    class Holder:
        def __repr__(self):
            raise AssertionError("the user's code must not run")

    def f(x, holder):
        return x * holder.weights if type(holder) is not int else x

    holder = Holder()
    holder.weights = np.ones(6)
    translated = sot.symbolic_translate(f)
    translated(X, 1), translated(X, holder), translated(X.astype("f4"), holder)
    report = sot.explain(translated, X, 1)
    watched = [weakref.ref(each) for each in (holder, holder.weights, Holder)]
    del holder, Holder
    gc.collect()
    assert [each() for each in watched] == [None] * 3
    assert len(report.recompiles) == 2


def test_the_logger_gives_the_same_events(caplog):
    with caplog.at_level(logging.INFO, "sot"):
        sot.symbolic_translate(shrink)(X)
        report = sot.explain(shrink, X.astype("f4"))
    assert "recompiled shrink, called at " + __file__ in caplog.text
    for each in (*report.recompiles, report.breaks[0].reason):
        assert str(each) in caplog.text


def shape_of(value, known):
    """As seen by a program that reads only the fields that are `known`."""
    if isinstance(value, dict):
        return {key: shape_of(value[key], known[key]) for key in known}
    if isinstance(value, list):
        return [*map(shape_of, value[:1], known)], bool(value)
    return type(value).__name__


def sample_report():
    sot.symbolic_translate(shrink)(X)
    return json.loads(sot.explain(shrink, X.astype("f4")).to_json())


def test_json_keeps_the_shape_of_version_1():
    stored = json.loads(Path(__file__).with_name("report-1.json").read_text())
    report = sample_report()
    assert report["version"] == 1 and shape_of(report, stored) == shape_of(stored, stored)


def test_the_flag_turns_all_translation_off():
    translated = sot.symbolic_translate(shrink, strict=True)
    sot.set_flags({"FLAGS_sot_disable": True})
    assert np.array_equal(translated(X), shrink(X)) and not any(sot.stats().values())
    assert "Nothing was translated, because FLAGS_sot_disable" in str(sot.explain(shrink, X))
    sot.set_flags({"FLAGS_sot_disable": False})
    assert len(sot.explain(shrink, X).graphs) == 2


def test_a_function_that_does_not_pay_is_logged_once(caplog):
    sot.set_flags({"FLAGS_sot_always_translate": False})
    translated = sot.symbolic_translate(lambda n: n + 1)
    with caplog.at_level(logging.INFO, "sot"):
        assert sum(map(translated, [1.0] * 5000)) == 10_000
    assert caplog.text.count("costs more time than it saves") == 1


@pytest.mark.filterwarnings("error")
def test_the_warning_at_the_cap_never_raises(capsys):
    def fresh():
        return type("Fresh", (), {"gain": 2.0})()

    translated = sot.symbolic_translate(lambda settings: X * settings.gain)
    assert all(translated(fresh())[1] == 2 for _ in range(sites.MAX_ENTRIES + 5))
    assert capsys.readouterr().err.count("type(settings) is Fresh failed") == 1


def test_tests_of_numbers_read_as_they_were_written():
    def f(x, n, rate):
        return x * n if n < 9 and rate + 1 > 0.5 else x

    translated = sot.symbolic_translate(f)
    translated(X, 1, 1.0), translated(X, 2, 1.0)
    report = sot.explain(f, X, 9, 1.0)
    assert "((rate + 1) > 0.5) is True" in map(str, report.guards)
    assert str(report.recompiles[-1]) == "(n + 1) <= 9 failed: it is 10"


@pytest.mark.parametrize("native", ["off", "always"])
def test_a_captured_loop_shows_its_tier_and_its_c(native, monkeypatch, tmp_path):
    def running_sum(x):
        for i in range(1, len(x)):
            x[i] += x[i - 1]

    if native == "always" and not toolchain.find_compiler():
        pytest.skip("needs a C compiler")
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path))
    sot.set_flags({"FLAGS_sot_native": native})
    report = sot.explain(running_sum, np.ones(500))
    (graph,) = report.graphs
    assert graph.tier == {"off": "kernel set, as FLAGS_sot_native is off"}.get(
        native, "native code"
    )
    assert graph.loop_lines == [line_of(running_sum, 1), line_of(running_sum, 2)]
    last_statement = graph.c_source.strip().split("\n")[-2].strip()
    assert last_statement in report.to_text(verbose=True) and "generated C" in report.to_html()
    assert [x.hits for x in report.entries if x.graph] == [1] and report.seconds.kernels > 0
