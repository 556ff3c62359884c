"""The report as text, styled for `rich`."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from rich.text import Text

from . import overview
from .report import Break, Check, Entry, Function, Graph, Recompile, Report, counted

_WIDTH = 100
_MOST_ROWS = 30
_MOST_ENTRIES = 6  # more would bury the advice
_COLOURS = {"faster": "green", "even": "yellow", "slower": "red"}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text must not be able to command the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def entry_title(entry: Entry) -> str:
    start = f"continues at {entry.start}, " * entry.is_continuation
    early = f" ({entry.side_exits:,} left early)" * bool(entry.side_exits)
    return f"{counted(entry.hits, 'hit')}{early}, {start}{entry.ending}"


def finding_details(each: Break) -> str:
    place = f"{each.location} in {each.location.function}"
    return f" [{each.topic}] at {place}, ran {counted(each.runs, 'time')}"


def recompiles_by_cause(function: Function) -> Iterator[tuple[str, str, Recompile]]:
    """A heading, its details and the first recompile, for each group of like ones."""
    groups: dict[object, list[Recompile]] = {}
    for each in function.recompiles:
        groups.setdefault((str(each), each.caller), []).append(each)
    for first, *others in groups.values():
        caller = first.caller
        called = f", called at {caller} in {caller.function}" if caller else ""
        more = f", and {len(others)} more likewise" * bool(others)
        made = f": entry {first.entry} was made beside entry {first.closest}{more}{called}"
        yield counted(len(others) + 1, "recompile"), made, first


def check_lines(check: Check) -> list[str]:
    verdict = check.difference or "no difference"
    lines = [f"compared {check.compared:,} of {counted(check.calls, 'call')}: {verdict}"]
    return lines + [f"not compared ({count:,}): {why}" for why, count in check.skipped.items()]


class _Writer:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.lines: list[Text] = []

    def line(self, depth: int, *parts: str | tuple[str, str]) -> None:
        styled = (part if isinstance(part, tuple) else (part, "") for part in parts)
        text = Text.assemble("  " * depth, *((printable(words), style) for words, style in styled))
        text.rstrip()
        self.lines.append(text)

    def prose(self, depth: int, words: str, style: str = "") -> None:
        width = _WIDTH - 2 * depth
        for line in textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False):
            self.line(depth, (line, style))

    def table(self, depth: int, rows: Sequence[Sequence[object]]) -> None:
        shown = rows if self.verbose else rows[:_MOST_ROWS]
        cells = [[str(cell or "") for cell in row] for row in shown]
        widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
        for row in cells:
            first, *rest = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            self.line(depth, first, *((f"  {cell}", "dim") for cell in rest))
        if len(rows) > len(shown):
            self.line(depth, (f"and {len(rows) - len(shown):,} more", "dim"))

    def verdict(self, report: Report) -> None:
        colour = _COLOURS[overview.outcome(report.comparison)] if report.comparison else ""
        for number, line in enumerate(lines := overview.verdict(report)):
            self.prose(0, line, "" if number else f"bold {colour}")
        self.table(1, overview.function_rows(report))
        if lines:
            self.line(0)

    def slowest_lines(self, report: Report) -> None:
        if not (lines := overview.slowest_lines(report, self.verbose)):
            return
        self.line(0)
        self.line(0, (overview.python_heading(report), "bold"))
        rows = [overview.line_row(line, report) for line in lines]
        width = max(len(row[2]) for row in rows)
        code_width = min(max(len(row[3]) for row in rows), _WIDTH // 2)
        for share, seconds, location, source, why in rows:
            code = source if len(source) <= code_width else f"{source[: code_width - 3]}..."
            self.line(
                1,
                f"{share:>4}{seconds:>9}  {location:{width}}  ",
                (code.ljust(code_width), "cyan"),
                (f"  {why}", "dim"),
            )
        if advice := overview.advice(report):
            self.line(0)
            self.line(0, (advice.heading, "bold"))
            self.prose(1, advice.reason)
            self.prose(1, f"hint: {advice.hint}", "green")

    def function(self, function: Function, with_entries: bool) -> None:
        self.line(0)
        self.line(0, (function.name, "bold"), f" at {function.location}: {function.summary}")
        self.line(1, (f"time: {function.seconds}", "dim"))
        if function.comparison:
            self.line(1, overview.sentence(function.comparison))
        for each in function.findings:
            self.graph_break(each)
        if function.recompiles:
            self.line(0)
        for heading, details, recompile in recompiles_by_cause(function):
            self.line(1, (heading, "bold yellow"), details)
            self.table(2, [(each, each.location) for each in recompile.differences])
        for hint in dict.fromkeys(recompile.hint for recompile in function.recompiles):
            self.prose(1, f"hint: {hint}", "green")
        shown: dict[tuple[object, ...], int] = {}
        for entry in function.entries if with_entries else ():
            self.entry(entry, shown)

    def graph_break(self, each: Break) -> None:
        details = finding_details(each)
        self.line(0)
        self.line(
            1, (each.title, "bold yellow" if each.kind in ("loop", "exit") else "bold red"), details
        )
        if each.location.source and not each.location.source.startswith("@"):
            self.line(3, (each.location.source, "cyan"))
        self.prose(2, each.reason)
        self.prose(2, f"hint: {each.hint}", "green")

    def entry(self, entry: Entry, shown: dict[tuple[object, ...], int]) -> None:
        title = (f"entry {entry.number}", "bold"), f": {entry_title(entry)}"
        whole = tuple(map(str, (entry.start, *entry.guards, entry.graph)))
        if (twin := shown.setdefault(whole, entry.number)) != entry.number and not self.verbose:
            self.line(1, *title, f"; reads like entry {twin}")
            return
        self.line(0)
        self.line(1, *title)
        guards = [guard for guard in entry.guards if self.verbose or not guard.routine]
        if guards:
            self.line(2, "guards")
            self.table(3, [(guard, guard.location) for guard in guards])
        if graph := entry.graph:
            outline = tuple((each.name, each.location, each.step) for each in graph.operations)
            like = shown.setdefault(outline, entry.number)
            if like == entry.number or self.verbose:
                self.graph(graph)
            else:
                self.line(2, f"graph and plan like entry {like}'s; tier: {graph.tier}")

    def graph(self, graph: Graph) -> None:
        rows = [(x.text, x.type, x.step or "unused", x.location) for x in graph.operations]
        if self.verbose or not graph.loop_lines:
            self.line(2, "graph")
            self.table(3, rows)
        steps = graph.plan if self.verbose else graph.plan[:_MOST_ROWS]
        self.prose(2, f"plan: {', '.join(steps)}" + ", ..." * (len(steps) < len(graph.plan)))
        self.prose(2, f"tier: {graph.tier}")
        if graph.c_source:
            code = graph.c_source.expandtabs().splitlines()
            self.line(
                2,
                f"generated C: {counted(len(code), 'line')}"
                + ", which --verbose shows" * (not self.verbose),
            )
            for line in code if self.verbose else ():
                self.line(3, (line, "cyan"))


def render(report: Report, verbose: bool) -> Text:
    writer = _Writer(verbose)
    writer.verdict(report)
    writer.line(0, (report.headline, "bold"))
    writer.line(0, (f"time: {report.seconds}", "dim"))
    if report.check:
        for line in check_lines(report.check):
            writer.prose(0, f"check: {line}", "bold red" if report.check.difference else "")
    for line in report.program.splitlines():
        writer.line(1, line)
    writer.slowest_lines(report)
    shown, others = (report.functions, []) if verbose else overview.own_functions(report)
    entries = sum(len(function.entries) for function in shown)
    with_entries = verbose or len(shown) == 1 or entries <= _MOST_ENTRIES
    for function in shown:
        writer.function(function, with_entries)
    if not with_entries:
        writer.line(0)
        writer.prose(0, f"--verbose shows the guards and graphs of {entries} translations", "dim")
    if others:
        writer.line(0)
        writer.prose(0, f"{overview.others_heading(others)}, which --verbose shows", "dim")
    return Text("\n").join(writer.lines)
