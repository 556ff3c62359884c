import random
import time

import numpy as np
import pytest

import sot
from sot.debug import check, copies
from sot.debug.observations import differences, observe
from sot.debug.recording import Recording

X = np.arange(6.0)
calls_made = 0


def checked(function, *args, times=1, **kwargs):
    checker = check.Checker()
    with Recording(checker):
        results = [sot.symbolic_translate(function)(*args, **kwargs) for _ in range(times)]
    return checker.outcome, results


def is_translated():
    """Stands in for a fault in sot."""
    return not sot.get_flags()["FLAGS_sot_disable"]


def test_the_program_sees_each_effect_once(capsys, tmp_path):
    def f(x, file, *rest, gain, **named):
        global calls_made
        calls_made += 1
        x += np.random.rand(6) * 0 + random.random() * 0 + gain + len(rest) + len(named)
        print("called")
        return file.read(1), np.random.rand(), random.random()

    x, before = X.copy(), calls_made
    (tmp_path / "data").write_text("abc")
    with open(tmp_path / "data", "rb", buffering=0) as file:
        outcome, results = checked(f, x, file, 0, gain=1, other=0, times=2)
    assert (outcome.compared, outcome.difference, outcome.skipped) == (2, None, {})
    assert np.array_equal(x, X + 6) and calls_made == before + 2
    assert [each[0] for each in results] == [b"a", b"b"]
    assert capsys.readouterr().out == "called\n" * 2
    assert sot.stats()["graph_runs"]


def test_the_first_difference_is_reported_and_checking_stops():
    def f(x):
        y = x * 2
        y[4] += is_translated()
        return {"y": y, "time": time.time()}

    outcome, _ = checked(f, X, times=3)
    assert (outcome.calls, outcome.compared) == (3, 1)
    assert outcome.difference.startswith("first difference in call 1, of ")
    assert outcome.difference.endswith("result['y'][4] is 8.0 when plain, but 9.0 when translated")


def test_what_plain_runs_disagree_on_is_no_difference():
    outcome, _ = checked(lambda x: (x + 1, time.perf_counter()), X)
    assert outcome.difference is None and "two plain runs" in str(outcome.skipped)


def test_a_call_that_writes_a_file_is_not_repeated(tmp_path):
    def f(x):
        with open(tmp_path / "log", "a") as log:
            log.write("once")
        return x + 1

    outcome, _ = checked(f, X)
    assert (tmp_path / "log").read_text() == "once"
    assert not outcome.compared and "writes files" in str(outcome.skipped)


def test_mapped_memory_is_not_written_twice(tmp_path):
    x = np.memmap(tmp_path / "mapped", "f8", "w+", shape=3)
    outcome, _ = checked(lambda x: x.__iadd__(1), np.asarray(x))
    assert x[0] == 1 and "shared memory" in str(outcome.skipped)


def test_a_call_that_waits_for_a_thread_is_given_up(monkeypatch):
    from concurrent.futures import ThreadPoolExecutor

    monkeypatch.setattr(copies, "_IDLE_SECONDS", 0.05)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        outcome, (result,) = checked(lambda x: pool.submit(np.sum, x + 1).result(), X)
    assert result == 21 and "waits for a thread" in str(outcome.skipped)


def test_later_calls_are_sampled(monkeypatch):
    monkeypatch.setattr(check, "EVERY_CALL_UP_TO", 2)
    outcome, _ = checked(lambda x: x + 1, X, times=10)
    assert (outcome.calls, outcome.compared) == (10, 5)  # one before its trace, then 1, 2, 4, 8


class Slotted:
    __slots__ = ("a",)

    def __init__(self, a):
        self.a = a


@pytest.mark.parametrize(
    ("a", "b", "path"),
    [
        (X, X.astype("f4"), "v"),
        (np.zeros(2), -np.zeros(2), "v"),
        (np.array(1j), np.array(2j), "v"),
        (1.0, np.float64(1), "v"),
        ([X, X], [X, X.copy()], "v[1]"),
        ([1], [1, 2], "len(v)"),
        (Slotted(1), Slotted(2), "v.a"),
        (KeyError(1), KeyError(2), "v.args[0]"),
        (np.array([np.nan, 1]), -np.array([np.nan, -1]), None),
        (np.array(["NaT"], "M8[s]"), np.array(["NaT"], "M8[s]"), None),
    ],
)
def test_values_are_compared_by_type_bits_and_aliasing(a, b, path):
    assert next(iter(differences(observe({"v": a}), observe({"v": b}))), None) == path
