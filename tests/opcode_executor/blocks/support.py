"""Gives every loop to blocks, and finds the procedures that a test has had made."""

import contextlib
from unittest import mock

import sot
from sot._cfast.machine.procedure import poll_eagerly
from sot.opcode_executor.cache.sites import all_caches
from sot.opcode_executor.control.site import LoopSite
from tests.opcode_executor.regions.test_generated import never_unrolling
from tests.support import compare


@contextlib.contextmanager
def in_blocks(optimised=True):
    """If `optimised`, each loop gets its unit within a few turns."""
    LoopSite.prefers_blocks = True
    poll_eagerly(optimised)
    try:
        with never_unrolling():
            yield
    finally:
        LoopSite.prefers_blocks = False
        poll_eagerly(False)


def without_blocks():
    """As for a loop of tensor code, which Python turns around the graph of its body."""
    return mock.patch.object(LoopSite, "find_procedure", lambda *_: None)


def procedures():
    found = (site.procedure for cache in all_caches() for site in cache.sites())
    return [each for each in found if each and each.hits]


def units():
    return [unit for each in procedures() for unit in each.units]


def python_steps():
    """The reasons for those that have been taken."""
    steps = (step for each in procedures() for step in each.python_calls)
    return [event.reason for event, call in steps if call is None or call.calls]


def optimised(function, *calls, steps=0):
    """`compare`, for a loop that gets a unit and leaves at most this many steps to Python."""
    with in_blocks():
        counts = compare(function, *calls)
    assert units() and len(set(python_steps())) <= steps, python_steps()
    if sot.get_flags()["FLAGS_sot_native"] == "always":
        assert all(unit.tier == 2 for unit in units()), [unit.status for unit in units()]
    return counts
