"""A mode of the tracer, for tests only, that breaks the graph where it is told to."""

import contextlib
import itertools
import os
from unittest import mock

import sot
from sot._errors import Unsupported
from sot.opcode_executor.interpreter.tracer import Tracer
from sot.opcode_executor.interpreter.values import UNREAD

from .support import compare

# Trying each instruction in turn takes quadratic time, so the suite tries a few unless this is set.
IS_EXHAUSTIVE = bool(os.environ.get("SOT_TEST_EVERY_BREAK"))
_SETTING_UP = {"MAKE_CELL", "COPY_FREE_VARS", "RESUME", "END_FOR"}


def _is_resumable(code, position):
    """Python cannot take over before a frame is set up, or inside the end of a `for`."""
    name = code.unit(position).name
    before = code.unit(max(position - 1, 0)).name if name.startswith("POP") else ""
    return not _SETTING_UP & {name, before}


@contextlib.contextmanager
def forced_breaks(should_break, kind=Unsupported):
    """Fail the chosen steps once they have run, so that what they did must be undone too."""
    step = Tracer._step

    def failing_step(tracer, frame):
        position, slots = frame.position, frame.slots[:]
        step(tracer, frame)
        if _is_resumable(frame.code, position) and should_break():
            frame.position, frame.slots, frame.result = position, slots, UNREAD
            raise kind("the test says so")

    with mock.patch.object(Tracer, "_step", failing_step):
        yield


def compare_with_a_break_at(function, args, index):
    """Returns how many instructions were traced."""
    sot.reset()
    counter = itertools.count()
    with forced_breaks(lambda: next(counter) == index):
        compare(function, args)
    return next(counter)


def compare_with_each_break(function, args, at_most=6):
    """Break at one instruction, then at the next, and so on. Returns how many were tried."""
    count = compare_with_a_break_at(function, args, None)
    stride = 1 if IS_EXHAUSTIVE else -(-count // at_most)
    indices = range(stride // 2, count, stride)
    for index in indices:
        try:
            compare_with_a_break_at(function, args, index)
        except AssertionError as error:
            error.add_note(f"with a break at instruction {index} of {count}")
            raise
    return len(indices)
