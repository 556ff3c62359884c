"""The report as HTML, with no script and no other file."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from pathlib import Path

from . import overview, picture
from .listings import Listings
from .markup import Html, details, prose, table, tag
from .report import Break, Entry, Function, Graph, Recompile, Report, counted
from .terminal import check_lines, entry_title, finding_details, recompiles_by_cause

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _finding(style: str, *paragraphs: object, hint: str) -> Html:
    body = (tag("div", each) for each in paragraphs)
    return tag(
        "div", *body, tag("p", prose(f"Hint: {hint}"), class_="hint"), class_=f"finding {style}"
    )


def _break(each: Break) -> Html:
    place = finding_details(each)
    title, source = tag("span", tag("strong", each.title), place), tag("code", each.location.source)
    style = "break" if each.kind == "break" else "plain"
    return _finding(style, title, source, prose(each.reason), hint=each.hint)


def _recompile(heading: str, cause: str, each: Recompile) -> Html:
    guards = table((difference, difference.location) for difference in each.differences)
    return _finding("recompile", tag("span", tag("strong", heading), cause), guards, hint=each.hint)


def _graph(graph: Graph) -> Iterator[Html]:
    yield tag("h4", f"Graph and plan; tier: {graph.tier}")
    yield tag("p", ", ".join(graph.plan), class_="quiet")
    yield tag("div", Html(picture.draw(graph)), class_="scrolls picture")
    if len(graph.operations) > picture.MOST_OPERATIONS:
        yield tag("p", f"The picture has the first {picture.MOST_OPERATIONS}.", class_="quiet")
    rows = ((x.text, x.type, x.step or "unused", x.location) for x in graph.operations)
    yield details(counted(len(graph.operations), "operation"), table(rows))
    if graph.c_source:
        code = Html(escape(graph.c_source))
        yield details("generated C", tag("pre", code, class_="scrolls"))


def _entry(entry: Entry, is_open: bool) -> Html:
    chief, routine = (
        [(guard, guard.location) for guard in entry.guards if guard.routine == wanted]
        for wanted in (False, True)
    )
    return details(
        tag("span", tag("strong", f"entry {entry.number}"), f": {entry_title(entry)}"),
        tag("h4", "Guards"),
        table(chief),
        details(counted(len(routine), "routine guard"), table(routine)),
        *(_graph(entry.graph) if entry.graph else ()),
        is_open=is_open,
    )


def _function(function: Function, listings: Listings) -> Html:
    busiest = max(function.entries, key=lambda x: (bool(x.graph), x.hits), default=None)
    return tag(
        "section",
        tag("h2", function.name, tag("span", f" {function.location}", class_="quiet")),
        function.comparison and tag("p", overview.sentence(function.comparison)),
        tag("p", function.summary),
        tag("p", f"Time: {function.seconds}", class_="quiet"),
        *listings.of_function(function),
        *map(_break, function.findings),
        *(_recompile(*group) for group in recompiles_by_cause(function)),
        *(_entry(entry, entry is busiest) for entry in function.entries),
    )


def _verdict(report: Report) -> Html | None:
    if not (lines := overview.verdict(report)):
        return None
    style = overview.outcome(report.comparison) if report.comparison else "plain"
    rest = (tag("p", line) for line in lines[1:])
    rows = table(overview.function_rows(report))
    return tag("div", tag("h2", lines[0]), *rest, rows, class_=f"finding verdict {style}")


def _slowest_lines(report: Report, listings: Listings) -> Html | None:
    if not (lines := overview.slowest_lines(report)):
        return None
    advice = overview.advice(report)
    return tag(
        "section",
        tag("h2", overview.python_heading(report)),
        tag("div", table(overview.line_row(line, report) for line in lines), class_="ranking"),
        advice
        and _finding(
            "advice", tag("strong", advice.heading), prose(advice.reason), hint=advice.hint
        ),
        tag(
            "p", "The deeper a line's shade, the more of that time is spent on it.", class_="quiet"
        ),
        *listings.around(line.location for line in lines),
    )


def _others(functions: list[Function], listings: Listings) -> Html | None:
    sections = [_function(function, listings) for function in functions]
    return (
        tag("section", details(overview.others_heading(functions), *sections))
        if functions
        else None
    )


def fragment(report: Report) -> str:
    """Its styles apply only within it, so a notebook can show it."""
    listings, (shown, others) = Listings(report), overview.own_functions(report)
    checked = check_lines(report.check) if report.check else []
    return tag(
        "div",
        tag("style", Html(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))),
        tag("h1", "sot explain"),
        _verdict(report),
        tag("p", report.headline),
        tag("p", f"Time: {report.seconds}", class_="quiet"),
        *(tag("p", f"Check: {line}") for line in checked),
        table([line] for line in report.program.splitlines()) if report.program else "",
        _slowest_lines(report, listings),
        *(_function(function, listings) for function in shown),
        _others(others, listings),
        class_="sot-report",
    )


def whole_page(report: Report) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>sot explain</title></head><body>{fragment(report)}</body></html>\n"
    )
