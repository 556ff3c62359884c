"""The top of a report, which the text and the page share: did it help, and what next?"""

from __future__ import annotations

import collections
import os
import statistics
from typing import NamedTuple

from .. import _reasons as reasons
from .comparisons import uncompared
from .report import Break, Comparison, Function, Line, Location, Report, counted, duration

_MOST_LINES = 8
_TIE = 0.05
_SMALLEST_SHARE = 0.02  # of the whole run


class Advice(NamedTuple):
    heading: str
    reason: str
    hint: str


def _times(speedup: float) -> str:
    if abs(speedup - 1) < _TIE:
        return "no faster"
    factor = max(speedup, 1 / speedup)
    return f"{factor:,.{1 if factor < 10 else 0}f}x {'faster' if speedup > 1 else 'slower'}"


def outcome(comparison: Comparison) -> str:
    """The name of its style."""
    speedup = comparison.speedup
    return "even" if abs(speedup - 1) < _TIE else "faster" if speedup > 1 else "slower"


def sentence(each: Comparison) -> str:
    times = f"{duration(each.translated)} translated, against {duration(each.plain)} plain"
    return f"{_times(each.speedup).capitalize()} than plain Python: {times}."


def verdict(report: Report) -> list[str]:
    """Did it help? The answer, and then what qualifies it."""
    if (whole := report.comparison) is None:
        unknown = "Not compared with plain Python, which takes a loop or a few calls."
        return [unknown] if report.graphs and not report.check else []
    lines = [sentence(whole)]
    if _times(whole.warm_speedup) != _times(whole.speedup):
        lines.append(
            f"Tracing took {duration(whole.tracing)} of that."
            f" Without it: {_times(whole.warm_speedup)}."
        )
    sampling = sum(line.seconds for line in report.lines if line.is_captured and not line.cause)
    if sampling > 5 * _SMALLEST_SHARE * whole.translated:
        lines.append(f"{duration(sampling)} of it went on plain runs, made for this comparison.")
    left_out = uncompared(report.functions)
    if left_out > _SMALLEST_SHARE * whole.translated:
        lines.append(f"Translated code that took {duration(left_out)} has no timing of its own.")
    return lines


def function_rows(report: Report) -> list[tuple[str, ...]]:
    """A table with its heading. The functions that made the most difference come first."""
    compared = [(each.name, each.comparison) for each in report.functions if each.comparison]
    compared.sort(key=lambda pair: -abs(pair[1].plain - pair[1].translated))
    least = _SMALLEST_SHARE * report.seconds.total
    compared[1:] = [
        pair for pair in compared[1:] if max(pair[1].plain, pair[1].translated) >= least
    ]
    rows = [
        (name, *map(duration, (x.plain, x.translated, x.tracing)), _times(x.speedup))
        for name, x in compared[:_MOST_LINES]
    ]
    return [("function", "plain", "translated", "of it tracing", ""), *rows] if rows else []


def own_functions(report: Report) -> tuple[list[Function], list[Function]]:
    """Those to show in full, and third parties', unless they are all that there is."""
    own = [each for each in report.functions if not each.package]
    return (
        (own, [each for each in report.functions if each.package])
        if own
        else (report.functions, [])
    )


def others_heading(others: list[Function]) -> str:
    packages = ", ".join(sorted({each.package for each in others}))
    return f"{counted(len(others), 'function')} of {packages}"


def slowest_lines(report: Report, verbose: bool = False) -> list[Line]:
    least = _SMALLEST_SHARE * report.seconds.total
    return (
        report.lines if verbose else [x for x in report.lines if x.seconds >= least][:_MOST_LINES]
    )


def python_heading(report: Report) -> str:
    # A callee's Python time can be counted with its caller's kernels, but the lines show it.
    python = max(report.seconds.python, sum(line.seconds for line in report.lines))
    return f"Time that is still Python's: {duration(python)} of {duration(report.seconds.total)}"


def _is_import(line: Line) -> bool:
    return line.location.source.startswith(("import ", "from "))


def _is_out_of_reach(line: Line) -> bool:
    return not (line.cause or line.is_captured or line.package or _is_import(line))


def _brief(location: Location) -> str:
    return f"{os.path.basename(location.file)}:{location.line}"


def why(line: Line) -> str:
    """In a few words."""
    if _is_import(line):
        return ""
    inside = f"inside {line.package}" if line.package else ""
    if cause := line.cause:
        at = _brief(cause.location)
        at = "" if at == _brief(line.location) else f" at {at}"
        return ", ".join(filter(None, [f"[{cause.topic}]{at}", inside]))
    return inside or ("translated, but timed plain too" if line.is_captured else "not translated")


def line_row(line: Line, report: Report) -> tuple[str, ...]:
    share = f"{line.seconds / report.seconds.total:.0%}"
    return share, duration(line.seconds), _brief(line.location), line.location.source, why(line)


def advice(report: Report) -> Advice | None:
    """For the cause behind the most time."""
    costs: dict[Break | None, float] = collections.defaultdict(float)
    for line in report.lines:
        if _is_out_of_reach(line) or (line.cause and not _is_import(line)):
            costs[line.cause] += line.seconds
    cause = max(costs, key=costs.__getitem__, default=None)
    if costs[cause] < 5 * _SMALLEST_SHARE * report.seconds.total or not costs[cause]:
        return None
    cost = f"which accounts for {duration(costs[cause])}"
    if cause is None:
        first = next(filter(_is_out_of_reach, report.lines))
        reason = reasons.NOT_TRANSLATED
        heading = f"Start with the code that is not translated, {cost}"
        return Advice(heading, reason.about(first.location.source), reason.hint)
    heading = f"Start with the {cause.title} at {cause.location}, {cost}"
    recompiles = [x for each in report.functions if cause in each.breaks for x in each.recompiles]
    if cause.topic != reasons.RECOMPILE_CAP.topic or not recompiles:
        return Advice(heading, cause.reason, cause.hint)
    hint = statistics.mode(each.hint for each in recompiles)
    example = next(each for each in reversed(recompiles) if each.hint == hint)
    return Advice(heading, f"{cause.reason}; for one, {example.differences[0]}", hint)
