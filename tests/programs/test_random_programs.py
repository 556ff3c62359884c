"""Random programs must behave as they do in NumPy.

For a longer search: `python -m tests.programs.test_random_programs SCALE FIRST_SEED LAST_SEED`.
One program in a few thousand multiplies complex numbers in a layout, such as a reversed
view, for which NumPy itself rounds differently. That last-bit difference is allowed.
"""

import sys
from random import Random

import numpy as np
import pytest

import sot
from tests.ops.conditions import CONDITIONS, compare_under
from tests.programs.generator import fits_in_memory, make_program
from tests.programs.inputs import make_calls


def make_case(scale, seed):
    random = Random(f"{scale} {seed}")
    calls = make_calls(random, scale, 4)
    source = make_program(random, calls[0], random.randint(2, 14))
    calls[1:] = [args for args in calls[1:] if fits_in_memory(source, args)]
    return source, calls, ["default", random.choice(list(CONDITIONS))]


def check(source, calls, conditions):
    """Returns whether the first call, which does not raise, was captured whole."""
    scope = {"np": np}
    exec(compile(source, "<program>", "exec"), scope)
    sot.reset()
    try:
        first = compare_under(["ignore"], scope["program"], calls[0])
        compare_under(conditions, scope["program"], *calls)
    except AssertionError as error:
        error.add_note(source)
        raise
    return first["graph_breaks"] == first["fallbacks"] == 0


@pytest.mark.parametrize(("scale", "count"), [("small", 150), ("blocks", 40), ("threads", 20)])
def test_random_programs(scale, count):
    sot.set_num_threads(3)
    whole = [check(*make_case(scale, seed)) for seed in range(count)]
    assert sum(whole) >= 0.85 * count


if __name__ == "__main__":
    sot.set_flags({"FLAGS_sot_always_translate": True})
    sot.set_num_threads(3)
    for seed in range(int(sys.argv[2]), int(sys.argv[3])):
        print(seed, "whole" if check(*make_case(sys.argv[1], seed)) else "in parts", flush=True)
