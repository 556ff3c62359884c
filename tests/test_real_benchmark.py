"""The harness of `make bench-real` notices what it is meant to. No time is asserted."""

import numpy as np
import pytest

from benchmarks.real.bits import digest
from benchmarks.real.measure import Failure, measure
from benchmarks.real.programs import script

UNLIKE = [
    *(0.0, -0.0, 0, False, np.float64(0), np.float32(0)),
    *(np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), np.array([0, 5e-324])),
    *([0, [0]], [[0, 0]], [[0], 0], (0, [0]), {0: [0]}),
]


def test_a_digest_tells_types_shapes_and_last_bits_apart():
    assert len(set(map(digest, UNLIKE))) == len(UNLIKE)
    assert digest(np.eye(2)[::-1]) == digest(np.array([[0.0, 1], [1, 0]]))
    with pytest.raises(TypeError, match="bits of a set"):
        digest({1})


def test_a_script_is_run_again_for_the_warm_time():
    times = measure(script("scripts", "counting", "for i in range(3):\n    print(i)"), "cpu", 1)
    assert None not in (times.second, times.plain_warm, times.warm)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("print('under sot')", "stdout differs"),
        ("print('under sot', file=sys.stderr)", "stderr differs"),
        ("sys.exit(3)", "sot exited with 3"),
    ],
)
def test_a_difference_is_a_failure(statement, message):
    source = f"import sys\nif 'sot' in sys.modules:\n    {statement}"
    with pytest.raises(Failure, match=message):
        measure(script("scripts", "telling", source), "wall", 0)
