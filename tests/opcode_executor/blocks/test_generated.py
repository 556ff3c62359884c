"""The programs that test whole graphs, each run again as the body of a loop of blocks."""

import collections
import os
import random

import pytest

from tests.forced_breaks import forced_breaks
from tests.fuzz.fuzzer import check, make_case, without_ticks
from tests.support import compare

from .. import programs_control, programs_library  # noqa: F401
from ..interpreter import test_generated as python_programs
from ..programs import PROGRAMS, calls
from ..regions import test_generated as loop_programs
from .support import in_blocks, procedures

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
COUNT = int(os.environ.get("SOT_TEST_PROGRAMS", 16))


def in_a_loop(function):
    def repeated(*calls):
        results = []
        for args in calls:
            try:
                results.append(function(*args))
            except (ArithmeticError, LookupError, ValueError, TypeError) as error:
                results.append(error)
        return results

    return repeated


@each_program
def test_each_program_in_a_loop(program):
    with in_blocks():
        compare(in_a_loop(program), tuple(calls()) * 3)
    assert procedures() and not any(each.is_given_up for each in procedures())


@pytest.mark.parametrize("program", PROGRAMS[::3], ids=lambda program: program.__name__)
def test_python_can_take_any_step(program):
    chance = random.Random(program.__name__)
    with in_blocks(), forced_breaks(lambda: chance.random() < 0.1):
        compare(in_a_loop(program), tuple(calls()) * 2)


def check_python_program(seed):
    source = python_programs.Writer(seed).program()
    scope = {**vars(python_programs), "OrderedDict": collections.OrderedDict}
    exec(source, scope)
    given = [python_programs.arguments(n, same) for n in (1, 0, 2, 3) for same in (False, True)]
    try:
        with in_blocks():
            compare(in_a_loop(scope["f"]), tuple(given))
    except AssertionError as error:
        raise AssertionError(f"seed {seed}{source}{error}") from None


@pytest.mark.parametrize("seed", range(COUNT))
def test_random_python(seed):
    check_python_program(seed)
    assert procedures()


@pytest.mark.parametrize("seed", range(COUNT))
def test_random_loops_over_numbers(seed):
    with in_blocks():
        loop_programs.check(seed)
    assert procedures()


def test_random_array_code():
    with in_blocks():
        for seed in range(4 * COUNT):
            check(without_ticks(make_case("small", seed)))
