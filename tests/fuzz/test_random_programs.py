"""Random programs must behave as they do in NumPy. `tools/fuzz.py` searches for longer."""

import pytest

import sot
from tests.fuzz import observed
from tests.fuzz.fuzzer import check, make_case


@pytest.mark.parametrize(("scale", "count"), [("small", 200), ("blocks", 20), ("threads", 6)])
def test_random_programs(scale, count):
    sot.set_num_threads(3)
    statements = in_plans = 0
    for seed in range(count):
        case = make_case(scale, seed)
        try:
            tally = check(case)
        except AssertionError as error:
            error.add_note(f"python tools/fuzz.py --kind {scale} --first {seed} --count 1")
            raise
        statements, in_plans = statements + tally.statements, in_plans + tally.in_plans
    assert in_plans >= (0.9 if scale == "small" else 0.7) * statements


@pytest.mark.parametrize("observer", observed.OBSERVERS)
def test_observers_see_only_states_of_the_plain_run(observer):
    seen = sum(observed.check(seed, observer) for seed in range(12))
    assert seen >= 12 and sot.stats()["graph_runs"] >= 12
