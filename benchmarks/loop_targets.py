"""The targets for compiled loops, and against the compilers that need a program rewritten."""

import statistics
from collections.abc import Iterator

from .records import Measurement, Verdict
from .report import format_seconds
from .targets import SOT_FAILED, valid_speedup
from .workloads import WORKLOADS

Speedups = dict[str, float | None]


def _speedups(measurements: list[Measurement], engine: str) -> Speedups:
    chosen = (m for m in measurements if m.job.engine.removesuffix("_parallel") == engine)
    return {m.job.workload: valid_speedup(m) for m in chosen if not m.job.first_call_only}


def _against(ours: Speedups, theirs: Speedups) -> Speedups:
    """Ratios rather than times: the two ran at different moments of a noisy machine."""
    return {
        name: mine and mine / other for name, mine in ours.items() if (other := theirs.get(name))
    }


def _mean(ratios: Speedups, factor: float, rival: str) -> Iterator[Verdict]:
    subject, target = f"geometric mean of {len(ratios)}", f"{factor}x {rival}"
    if None in ratios.values():
        yield Verdict(subject, target, SOT_FAILED, False)
    elif ratios:
        mean = statistics.geometric_mean(filter(None, ratios.values()))
        yield Verdict(subject, target, f"{mean:.2f}x", mean >= factor)


def _each(ratios: Speedups, factor: float, rival: str) -> Iterator[Verdict]:
    """One verdict for each program that misses, and one for the rest."""
    target = f"{factor}x {rival}"
    passing = {name: ratio for name, ratio in ratios.items() if ratio and ratio >= factor}
    for name, ratio in ratios.items():
        if name not in passing:
            yield Verdict(name, target, f"{ratio:.2f}x" if ratio else SOT_FAILED, False)
    if passing:
        worst = min(passing, key=passing.__getitem__)
        figure = f"lowest {passing[worst]:.2f}x ({worst})"
        yield Verdict(f"{len(passing)} of {len(ratios)} programs", target, figure, True)


def _start_up(measurements: list[Measurement]) -> Iterator[Verdict]:
    runs = [
        m for m in measurements if m.job.engine == "sot" and WORKLOADS[m.job.workload].is_loop_bound
    ]
    extra = [
        m.first_call_seconds - m.plain_first_call_seconds
        for m in runs
        if m.first_call_seconds and m.plain_first_call_seconds and not m.job.first_call_only
    ]
    if extra:
        median = statistics.median(extra)
        figure = "+-"[median < 0] + format_seconds(abs(median))
        yield Verdict("first call, median", "plain time + 0.1 s", figure, median <= 0.1)
    compiled = {m.job.workload for m in runs if m.counters.get("loops_compiled")}
    if again := [m for m in runs if m.job.first_call_only and m.job.workload in compiled]:
        ready = sum(
            "loops_cached" in m.counters and "loops_compiled" not in m.counters for m in again
        )
        figure = f"{ready} of {len(again)} from the cache"
        yield Verdict("a second process", "native at once", figure, ready == len(again))


def verdicts(measurements: list[Measurement]) -> Iterator[Verdict]:
    """Judge the measurements made with one thread count."""
    ours = _speedups(measurements, "sot")
    loops = {name: ratio for name, ratio in ours.items() if WORKLOADS[name].is_loop_bound}
    whole = {name: ratio for name, ratio in ours.items() if name not in loops}
    numba = _speedups(measurements, "numba")
    yield from _mean(ours, 6, "NumPy")
    pythran = _speedups(measurements, "pythran")
    faster = {name: max(numba.get(name) or 0, pythran.get(name) or 0) for name in loops}
    yield from _mean(_against(loops, numba), 2, "Numba on loops")
    yield from _each(_against(loops, faster), 0.8, "Numba and Pythran")
    yield from _each(_against(whole, _speedups(measurements, "jax")), 1, "JAX")
    yield from _each(_speedups(measurements, "sot_tier1"), 4, "NumPy in tier 1")
    yield from _start_up(measurements)
