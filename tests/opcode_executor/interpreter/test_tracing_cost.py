"""The work of translating a loop is linear in its length. It is counted in calls, not timed."""

import cProfile
import math
import pstats

import numpy as np
import pytest

import sot
from benchmarks.tracing import LOOPS, untraced
from tests.opcode_executor.regions.support import loops
from tests.support import captured


def calls_for_each_line(source_of, count):
    sot.reset()
    call, profile = untraced(source_of(count)), cProfile.Profile()
    profile.runcall(call)
    assert len(loops()) == 1
    return pstats.Stats(profile).total_calls / count


@pytest.mark.parametrize("name", LOOPS)
def test_a_longer_loop_costs_little_more_for_each_line(name):
    untraced(LOOPS[name](5))()  # which loads the tracer
    assert calls_for_each_line(LOOPS[name], 80) < 1.5 * calls_for_each_line(LOOPS[name], 10)


def test_a_call_with_many_arguments_of_mixed_type_is_one_call():
    exec(LOOPS["arguments of mixed type"](12), scope := {"math": math})
    captured(scope["f"], (np.linspace(-3, 14, 100),))
    (loop,) = loops()
    assert len(loop.requests) == 1
