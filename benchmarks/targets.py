"""The project's performance targets, judged against what was measured."""

from collections.abc import Iterator
from itertools import pairwise

from .records import Measurement, Status, Verdict
from .report import format_seconds

OPERATION_COUNTS = (50, 500, 5000)
SOT_FAILED = "sot failed or gave other bits"


def workload_verdicts(measurements: list[Measurement]) -> Iterator[Verdict]:
    """Judge the measurements made with one thread count."""
    ours = {
        m.job.workload: m
        for m in measurements
        if m.job.engine == "sot" and not m.job.first_call_only
    }
    for name, measurement in ours.items():
        if name == "chain_16":
            yield at_least(measurement, 3)
        elif name.startswith("chain_"):
            yield ahead_of("numba", measurement, measurements)
            yield ahead_of("numexpr", measurement, measurements)
        elif name.startswith("stencil_"):
            yield at_least(measurement, 4)
    if ours:
        yield from never_slower(list(ours.values()))
    if "chain_1e7" in ours:
        yield fused_memory(ours["chain_1e7"])


def valid_speedup(measurement: Measurement) -> float | None:
    """A wrong answer meets no target, however fast."""
    return measurement.speedup if measurement.status is Status.OK else None


def at_least(ours: Measurement, factor: float) -> Verdict:
    subject, target = ours.job.workload, f"{factor}x NumPy"
    if (speedup := valid_speedup(ours)) is None:
        return Verdict(subject, target, SOT_FAILED, False)
    return Verdict(subject, target, f"{speedup:.2f}x", speedup >= factor)


def ahead_of(peer: str, ours: Measurement, measurements: list[Measurement]) -> Verdict:
    subject, target = ours.job.workload, f"ahead of {peer}"
    if (speedup := valid_speedup(ours)) is None:
        return Verdict(subject, target, SOT_FAILED, False)
    for other in measurements:
        is_peer = other.job.workload == subject and other.job.engine.startswith(peer)
        # Ratios rather than times: the two ran at different moments of a noisy machine.
        if is_peer and (theirs := valid_speedup(other)):
            return Verdict(subject, target, f"{speedup:.2f}x to {theirs:.2f}x", speedup > theirs)
    return Verdict(subject, target, f"no figure for {peer}", None)


def never_slower(ours: list[Measurement]) -> Iterator[Verdict]:
    """One verdict for each workload that misses, or a single one if none does."""
    target = "0.95x NumPy, or +100 ns"
    verdicts = {}
    for m in ours:
        name = m.job.workload
        if m.status is not Status.OK or m.seconds is None or m.numpy_seconds is None:
            verdicts[name] = Verdict(name, target, SOT_FAILED, False)
            continue
        speedup, extra = m.numpy_seconds / m.seconds, m.seconds - m.numpy_seconds
        figure = f"{speedup:.2f}x" + (f", +{format_seconds(extra)}" if extra > 0 else "")
        verdicts[name] = Verdict(name, target, figure, speedup >= 0.95 or extra <= 100e-9)
    if misses := [verdict for verdict in verdicts.values() if not verdict.met]:
        yield from misses
    else:
        worst = min(ours, key=lambda m: m.speedup or 0).job.workload
        figure = f"lowest {verdicts[worst].measured} ({worst})"
        yield Verdict(f"all {len(ours)} run", target, figure, True)


def fused_memory(ours: Measurement) -> Verdict:
    subject, target = "chain_1e7 memory", "inputs + outputs + 10%"
    if ours.status is not Status.OK:
        return Verdict(subject, target, SOT_FAILED, False)
    if ours.peak_bytes is None:
        return Verdict(subject, target, "needs Linux and glibc", None)
    excess = (ours.peak_bytes - ours.output_bytes) / (ours.input_bytes + ours.output_bytes)
    return Verdict(subject, target, f"{excess:+.1%}", excess <= 0.1)


def best_first_call(runs: list[Measurement], engine: str, operations: int) -> float | None:
    """None unless every run was right and, for sot, really ran a graph."""
    runs = [m for m in runs if (m.job.engine, m.job.generated_operations) == (engine, operations)]
    if any(m.status is not Status.OK or m.counters.get("graph_runs") == 0 for m in runs):
        return None
    return min((m.first_call_seconds for m in runs if m.first_call_seconds), default=None)


def first_call_against_numba(runs: list[Measurement]) -> Verdict:
    subject, target = "first call, 50 ops", "20x shorter than numba"
    ours, theirs = best_first_call(runs, "sot", 50), best_first_call(runs, "numba", 50)
    if ours is None:
        return Verdict(subject, target, "sot failed or ran no graph", False)
    if theirs is None:
        return Verdict(subject, target, f"{format_seconds(ours)}, no figure for numba", None)
    figure = f"{theirs / ours:.1f}x: {format_seconds(ours)} to {format_seconds(theirs)}"
    return Verdict(subject, target, figure, theirs >= 20 * ours)


def first_call_linearity(runs: list[Measurement]) -> Verdict:
    subject, target = "first call, 50/500/5000 ops", "linear (slope within 2x)"
    times = {n: t for n in OPERATION_COUNTS if (t := best_first_call(runs, "sot", n))}
    if len(times) < len(OPERATION_COUNTS):
        return Verdict(subject, target, "sot failed or ran no graph", False)
    # Slopes leave out the fixed cost, which would hide a curve. Quadratic time makes them 10x.
    early, late = ((times[b] - times[a]) / (b - a) for a, b in pairwise(OPERATION_COUNTS))
    figure = " / ".join(map(format_seconds, times.values()))
    if early <= 0:
        return Verdict(subject, target, f"{figure}, too noisy", None)
    return Verdict(subject, target, f"{figure}, slope {late / early:.2f}x", late <= 2 * early)


def import_time(seconds: dict[str, float]) -> Verdict:
    subject, target = "import sot", "1.5x import numpy at most"
    if not {"sot", "numpy"} <= seconds.keys():
        return Verdict(subject, target, "the import failed", False)
    ours, theirs = seconds["sot"], seconds["numpy"]
    figure = f"{ours / theirs:.2f}x: {format_seconds(ours)} to {format_seconds(theirs)}"
    return Verdict(subject, target, figure, ours <= 1.5 * theirs)
