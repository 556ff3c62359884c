"""Plain against translated time, from the timings by which sot chooses between the two."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from .._flags import get_flags, set_flags
from .copies import in_a_copy
from .report import Comparison, Function, Report, Seconds

_FEWEST_ROUNDS = 2  # the first pays for the copying of pages
_ENOUGH_SECONDS = 0.02


def of_function(function: Function, compared: float, saved: float) -> Comparison | None:
    """`compared` is the time of its runs since both sides were timed, and `saved` their gain."""
    plain, translated = compared + saved, compared
    tracing = function.seconds.tracing
    return Comparison(plain, translated + tracing, tracing) if min(plain, translated) > 0 else None


def uncompared(functions: Sequence[Function]) -> float:
    """The seconds of translated code that was never timed plain."""
    return sum(each.seconds.kernels for each in functions if not each.comparison)


def of_program(functions: Sequence[Function], seconds: Seconds) -> Comparison | None:
    """Whatever was not compared is taken to last as long either way, unless that is much."""
    if uncompared(functions) > seconds.total / 3:
        return None
    parts = [each.comparison for each in functions if each.comparison]
    if not parts and (not functions or any(each.graphs for each in functions)):
        return None
    saved = sum(each.plain - (each.translated - each.tracing) for each in parts)
    plain = seconds.total - seconds.tracing + saved
    return Comparison(plain, seconds.total, seconds.tracing) if plain > 0 else None


def _is_repeatable(function: Function) -> bool:
    """Whether sot has seen all that it does, and a second call would do the same work."""
    if function.findings or any(entry.side_exits for entry in function.entries):
        return False
    operations = [each for graph in function.graphs for each in graph.operations]
    return bool(operations) and all(
        name[:1] == "t" and name[1:].isdecimal() for each in operations for name in each.writes
    )


def _best_times(call: Callable[[], object]) -> list[float]:
    """Plain and translated. This is for a copy of the process."""
    set_flags({"FLAGS_sot_always_translate": True, "FLAGS_sot_native": "off"})
    times: dict[bool, list[float]] = {True: [], False: []}
    end = time.perf_counter() + _ENOUGH_SECONDS
    while len(times[True]) < _FEWEST_ROUNDS or time.perf_counter() < end:
        for is_plain, samples in times.items():
            set_flags({"FLAGS_sot_disable": is_plain})
            began = time.perf_counter()
            call()
            samples.append(time.perf_counter() - began)
    return [min(samples) for samples in times.values()]


def complete(report: Report, call: Callable[[], object]) -> None:
    """One call with no loop has nothing to be raced against, so it is repeated in a copy."""
    if report.comparison or get_flags()["FLAGS_sot_always_translate"]:
        return
    if len(report.functions) == 1 and _is_repeatable(function := report.functions[0]):
        times = in_a_copy(lambda: _best_times(call))
        if not isinstance(times, str):
            tracing = function.seconds.tracing
            report.comparison = Comparison(times[0], times[1] + tracing, tracing)
            function.comparison = report.comparison
