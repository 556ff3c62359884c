from pathlib import Path

import pytest

import sot
from tests.support import reasons

from . import run

CASES = run.collect(Path(__file__).parent)
TIMEOUT = 60


@pytest.mark.parametrize("name", CASES)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_case_is_unchanged_and_runs_a_graph(name):
    def translated():
        facts = run.observe(CASES[name], sot.symbolic_translate)
        return [*facts, ("stats", sot.stats()), ("faults", reasons("internal_errors"))]

    plain = run.isolated(lambda: run.observe(CASES[name], run.identity), TIMEOUT)
    facts = run.isolated(translated, TIMEOUT)
    assert run.first_difference(plain, facts[:-2] or facts) is None
    assert dict(facts[-2:])["faults"] == []
    assert dict(facts[-2:])["stats"]["graph_runs"] > 0
