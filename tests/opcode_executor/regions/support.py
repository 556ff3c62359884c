"""Finds the loops that a test has had captured."""

import sot
from sot.opcode_executor.cache.sites import all_caches
from tests.support import captured


def loop_sites():
    return [site for cache in all_caches() for site in cache.sites() if hasattr(site, "refusal")]


def loops():
    return [each.loop for site in loop_sites() for each in site.translations if each.loop]


def refusals():
    return [site.refusal.reason for site in loop_sites() if site.refusal]


def whole(function, *calls):
    """`captured`, for calls whose loops each run as a region that is left only at its end."""
    counts = captured(function, *calls)
    assert loops() and not refusals(), refusals()
    assert counts["graph_runs"] <= 4 * len(calls), counts
    if sot.get_flags()["FLAGS_sot_native"] == "always":
        assert [loop.tier for loop in loops()] == [2] * len(loops()), [x.status for x in loops()]
    return counts
