"""Whole programs: captured without a break, and right wherever a break is forced."""

import random

import numpy as np
import pytest

import sot
from sot._errors import RunPlain, Unsupported
from sot.opcode_executor.tracer import Tracer
from sot.opcode_executor.values import UNREAD
from tests.support import captured, compare, reasons

from .programs import PROGRAMS, calls

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)


@each_program
def test_captured_whole(program):
    captured(program, *calls())


def force_breaks(monkeypatch, should_break, kind=Unsupported):
    """Fail the chosen steps once they have run, so that what they did must be undone too."""
    step = Tracer._step

    def failing_step(tracer, frame):
        position, slots = frame.position, frame.slots[:]
        unit = frame.code.unit(position)
        step(tracer, frame)
        # Python cannot take over before a frame is set up, or inside the end of a `for`.
        can_stop = not {"MAKE_CELL", "COPY_FREE_VARS", "RESUME", "END_FOR"} & {
            unit.name,
            frame.code.unit(max(position - 1, 0)).name if unit.name.startswith("POP") else "",
        }
        if can_stop and should_break():
            frame.position, frame.slots, frame.result = position, slots, UNREAD
            raise kind("the test says so")

    monkeypatch.setattr(Tracer, "_step", failing_step)


@each_program
def test_a_break_at_every_instruction(program, monkeypatch):
    force_breaks(monkeypatch, lambda: True)
    compare(program, calls()[0])


@each_program
@pytest.mark.parametrize("kind", [Unsupported, RunPlain])
def test_breaks_at_random_instructions(program, kind, monkeypatch):
    chance = random.Random(program.__name__)
    force_breaks(monkeypatch, lambda: chance.random() < 0.02, kind)
    for _ in range(3):
        sot.reset()
        compare(program, *calls()[:2])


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
