"""Prints measurements and verdicts as tables."""

import re
import textwrap

from .records import Measurement, Status, Verdict

LEGEND = """\
vs NumPy    plain NumPy's best time over the engine's, timed in turns in one process
first call  compiling and one call, in a fresh process, after the engine's import
peak        resident memory in a warm call, beyond the inputs and the imported engine;
            it counts the result and whatever compiling left behind
*           the program had to be rewritten for this engine"""

ROW = "{:30}{:16}{:>9}{:>10}{:>12}{:>10}  {}"


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def describe_threads(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def print_header(threads: int) -> None:
    title = f"On {describe_threads(threads)}"
    header = ROW.format(title, "engine", "per call", "vs NumPy", "first call", "peak", "").rstrip()
    print(f"\n{header}\n{'-' * len(header)}")


def print_measurement(m: Measurement) -> None:
    row = ROW.format(
        m.job.workload if m.job.engine == "numpy" else "",
        m.job.engine + "*" * m.rewritten,
        format_seconds(m.seconds),
        "-" if m.speedup is None else f"{m.speedup:.2f}x",
        format_seconds(m.first_call_seconds),
        "-" if m.peak_bytes is None else f"{m.peak_bytes / 1e6:.1f} MB",
        remark(m),
    )
    print(row.rstrip(), flush=True)


def remark(m: Measurement) -> str:
    if m.status is Status.FAILED:
        exceptions = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", m.error, re.MULTILINE)
        return "FAILED: " + textwrap.shorten((exceptions or m.error.splitlines())[-1], 90)
    if m.status is Status.MISMATCH:
        return "RESULT DIFFERS FROM NUMPY'S"
    if m.status is Status.UNSUPPORTED:
        return "not applicable"
    notable = ("graph_breaks", "fallbacks", "internal_errors")
    return ", ".join(f"{name}={m.counters[name]}" for name in notable if m.counters.get(name))


def print_verdicts(sections: dict[str, list[Verdict]]) -> None:
    outcomes = {True: "met", False: "MISSED", None: "unknown"}
    for title, verdicts in sections.items():
        if verdicts:
            print(f"\nTargets: {title}")
        for v in verdicts:
            print(f"  {outcomes[v.met]:9}{v.subject:31}{v.target:27}{v.measured}")
