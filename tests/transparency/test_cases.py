import functools
import importlib
import pkgutil
from pathlib import Path

import pytest

import sot
from sot import opcode_executor
from sot._cfast.kernels import kernels
from tests.support import reasons

from . import run

CASES = run.collect(Path(__file__).parent)
TIMEOUT = 120
SHARE_WITH_A_GRAPH = 0.85
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(autouse=True, scope="module")
def whole_tracer():
    """Or else each fork would load it."""
    for module in pkgutil.walk_packages(opcode_executor.__path__, "sot.opcode_executor."):
        importlib.import_module(module.name)


@functools.cache
def plain(name):
    return run.isolated(lambda: run.observe(CASES[name], run.identity), TIMEOUT)


def translated(name):
    """How it differs from the plain run, sot's own faults, and whether a graph ran."""
    sot.reset()
    facts = run.observe(CASES[name], sot.symbolic_translate)
    difference = run.first_difference(plain(name), facts)
    return difference, reasons("internal_errors"), sot.stats()["graph_runs"] > 0


@pytest.mark.parametrize("name", CASES)
def test_case_is_unchanged_and_runs_a_graph(name):
    plain(name)
    assert run.isolated(lambda: translated(name), TIMEOUT) == (None, [], True)


@pytest.mark.parametrize("level", kernels.levels()[:-1])
def test_all_cases_at_the_other_kernel_levels(level):
    sot.set_flags({"FLAGS_sot_vector_level": level})
    for name in CASES:
        plain(name)
    results = dict(run.isolated(lambda: [(name, translated(name)) for name in CASES], TIMEOUT))
    assert {name: result for name, result in results.items() if result[:2] != (None, [])} == {}
    assert sum(ran for _, _, ran in results.values()) >= SHARE_WITH_A_GRAPH * len(CASES)
