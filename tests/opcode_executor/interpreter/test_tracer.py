"""Whole programs: captured without a break, and right wherever a break is forced."""

import json
import random

import numpy as np
import pytest

import sot
from sot._cfast.frames import budget
from sot._errors import RunPlain, Unsupported
from tests.forced_breaks import compare_with_each_break, forced_breaks
from tests.support import captured, compare, reasons

from .. import programs_control, programs_library  # noqa: F401
from ..programs import PROGRAMS, calls

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)


@each_program
def test_captured_whole(program):
    counts = compare(program, *calls(), strict=True)
    assert counts["graph_runs"] >= len(calls())


@each_program
def test_a_break_at_every_instruction(program):
    with forced_breaks(lambda: True):
        compare(program, calls()[0])


@each_program
def test_a_break_at_each_instruction_in_turn(program):
    assert compare_with_each_break(program, calls()[0], at_most=4)


@each_program
@pytest.mark.parametrize("kind", [Unsupported, RunPlain])
def test_breaks_at_random_instructions(program, kind):
    chance = random.Random(program.__name__)
    with forced_breaks(lambda: chance.random() < 0.02, kind):
        compare(program, *calls()[:2])


def test_the_first_import_of_a_module_is_no_break(tmp_path, monkeypatch):
    def f(x):
        import only_just_written

        return x * only_just_written.SCALE + 1

    (tmp_path / "only_just_written.py").write_text("SCALE = 2")
    monkeypatch.syspath_prepend(tmp_path)
    translated = sot.symbolic_translate(f, strict=True)
    assert translated(np.ones(2)).tolist() == translated(np.ones(2)).tolist() == [3, 3]
    before = sot.stats()["graph_runs"]  # which the importer's own loops may have added to
    assert translated(np.ones(2)).tolist() == [3, 3] and sot.stats()["graph_runs"] == before + 1


def test_the_callee_of_an_array_free_caller_ends_up_translated():
    def heavy(x):
        for _ in range(10):
            x = np.tanh(x * 2 + 1) * x - x / 3
        return x

    def driver(jobs):
        results = {}
        for name in sorted(jobs):
            results[json.dumps(name)] = heavy(jobs[name])
        return results

    sot.set_flags({"FLAGS_sot_always_translate": False})
    jobs = {f"job {k}": np.full(5, k / 7) for k in range(8)}
    budget.grant(10**9)
    compare(driver, (jobs,))
    translated, runs = sot.symbolic_translate(driver), []
    while len(runs) < 2000 and not all([0, *runs][-20:]):  # until the clock has settled it
        before = sot.stats()["graph_runs"]
        translated(jobs)
        runs.append(sot.stats()["graph_runs"] - before)
    assert len(runs) < 2000


def test_a_long_loop_in_a_constructor_is_left_to_python():
    class Slow:
        def __init__(self, x):
            for _ in range(100_000):
                self.x = x

    captured(lambda x: Slow(x).x * 2, (np.ones(3),), breaks=1)
    assert "too long to inline" in reasons()[0]


def test_strict_lets_the_users_own_error_through():
    @sot.symbolic_translate(strict=True)
    def f(x):
        if x.ndim != 2:
            raise ValueError(f"{x.ndim} axes")
        return x + 1

    with pytest.raises(ValueError, match="1 axes"):
        f(np.ones(3))


def test_a_break_records_its_reason_and_the_users_line():
    def inner(x):
        y = x + 1
        return y if y.sum() > 0 else -y

    captured(lambda x: inner(x) * 2, (np.ones(3),), breaks=1)
    (reason,) = reasons()
    assert f"{__file__}:{inner.__code__.co_firstlineno + 2}" in reason
    assert "depends on the contents of an array" in reason
