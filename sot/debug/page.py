"""The report as HTML, with no script and no other file."""

from __future__ import annotations

import ast
import dataclasses
import linecache
import warnings
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from . import picture
from .report import Break, Entry, Function, Graph, Location, Recompile, Report, counted
from .terminal import check_lines, entry_title, printable, recompiles_by_cause

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STATES = ("captured", "plain", "break")  # a later one wins a line


class _Html(str):
    """Markup. Any other text is escaped as it goes into an element."""


def _tag(name: str, *children: object, **attributes: str) -> _Html:
    written = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    texts = (x if isinstance(x, _Html) else escape(printable(str(x))) for x in children if x)
    return _Html(f"<{name}{written}>{''.join(texts)}</{name}>")


def _table(rows: Iterable[Iterable[object]]) -> _Html:
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("div", _tag("table", *body), class_="scrolls")


def _details(summary: object, *children: object, is_open: bool = False) -> _Html:
    return _tag("details", _tag("summary", summary), *children, **({"open": ""} if is_open else {}))


class _Sources:
    """Finds the lines of the function, or the top-level statement, that a location is in."""

    def __init__(self) -> None:
        self._spans: dict[str, list[range]] = {}

    def _parse(self, file: str) -> Iterator[range]:
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse("".join(linecache.getlines(file)))
        except (SyntaxError, ValueError):
            return
        kinds = ast.FunctionDef | ast.AsyncFunctionDef
        for node in (*module.body, *(x for x in ast.walk(module) if isinstance(x, kinds))):
            first = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
            yield range(first, (node.end_lineno or first) + 1)

    def span(self, location: Location) -> range:
        if location.file not in self._spans:
            self._spans[location.file] = sorted(self._parse(location.file), key=len)
        around = (span for span in self._spans[location.file] if location.line in span)
        return next(around, range(location.line, location.line + 1))

    def listings(self, function: Function) -> Iterator[_Html]:
        """Its own source, then that of each function that was traced into it."""
        work = [x for graph in function.graphs for x in graph.operations] + function.guards
        marks = [(each.location, "captured") for each in work if each.location]
        marks += [
            (dataclasses.replace(function.location, line=line), "captured")
            for graph in function.graphs
            for line in graph.loop_lines
        ]
        marks += [(each.location, "plain") for each in function.fallbacks]
        marks += [(each.location, "break") for each in function.breaks if each.kind == "break"]
        listed = {(function.location.file, self.span(function.location)): function.location}
        states: dict[tuple[str, int], str] = {}
        for location, state in marks:
            span = self.span(location)
            listed.setdefault((location.file, span), location)
            states[location.file, location.line] = state
            for line in range(location.line, span.stop) if state == "plain" else ():
                states.setdefault((location.file, line), state)
        for (file, span), location in listed.items():
            lines = [
                _tag(
                    "div",
                    _tag("span", number, class_="number"),
                    _tag("span", states.get((file, number)), class_="state"),
                    linecache.getline(file, number).expandtabs().rstrip(),
                    class_=states.get((file, number), ""),
                )
                for number in span
            ]
            if location.source:
                yield _tag("p", f"{location.function} in {location.file}", class_="quiet")
                yield _tag("div", _tag("div", *lines), class_="source scrolls")


def _break(each: Break) -> _Html:
    details = f" at {each.location} in {each.location.function}, ran {counted(each.runs, 'time')}"
    return _tag(
        "div",
        _tag("p", _tag("strong", each.title), details),
        _tag("p", _tag("code", each.location.source)),
        _tag("p", each.reason),
        _tag("p", f"Hint: {each.hint}", class_="hint"),
        class_="finding break" if each.kind == "break" else "finding plain",
    )


def _recompile(heading: str, details: str, each: Recompile) -> _Html:
    return _tag(
        "div",
        _tag("p", _tag("strong", heading), details),
        _table((difference, difference.location) for difference in each.differences),
        _tag("p", f"Hint: {each.hint}", class_="hint"),
        class_="finding recompile",
    )


def _graph(graph: Graph) -> Iterator[_Html]:
    yield _tag("h4", f"Graph and plan; tier: {graph.tier}")
    yield _tag("p", ", ".join(graph.plan), class_="quiet")
    yield _tag("div", _Html(picture.draw(graph)), class_="scrolls picture")
    if len(graph.operations) > picture.MOST_OPERATIONS:
        yield _tag("p", f"The picture has the first {picture.MOST_OPERATIONS}.", class_="quiet")
    rows = ((x.text, x.type, x.step or "unused", x.location) for x in graph.operations)
    yield _details(counted(len(graph.operations), "operation"), _table(rows))
    if graph.c_source:
        code = _Html(escape(graph.c_source))
        yield _details("generated C", _tag("pre", code, class_="scrolls"))


def _entry(entry: Entry, is_open: bool) -> _Html:
    chief, routine = (
        [(guard, guard.location) for guard in entry.guards if guard.routine == wanted]
        for wanted in (False, True)
    )
    return _details(
        _tag("span", _tag("strong", f"entry {entry.number}"), f": {entry_title(entry)}"),
        _tag("h4", "Guards"),
        _table(chief),
        _details(counted(len(routine), "routine guard"), _table(routine)),
        *(_graph(entry.graph) if entry.graph else ()),
        is_open=is_open,
    )


def _function(function: Function, sources: _Sources) -> _Html:
    busiest = max(function.entries, key=lambda x: (bool(x.graph), x.hits), default=None)
    return _tag(
        "section",
        _tag("h2", function.name, _tag("span", f" {function.location}", class_="quiet")),
        _tag("p", function.summary),
        _tag("p", f"Time: {function.seconds}", class_="quiet"),
        *sources.listings(function),
        *map(_break, function.findings),
        *(_recompile(*group) for group in recompiles_by_cause(function)),
        *(_entry(entry, entry is busiest) for entry in function.entries),
    )


def fragment(report: Report) -> str:
    """Its styles apply only within it, so a notebook can show it."""
    sources = _Sources()
    checked = check_lines(report.check) if report.check else []
    return _tag(
        "div",
        _tag("style", _Html(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))),
        _tag("h1", "sot explain"),
        _tag("p", report.headline),
        _tag("p", f"Time: {report.seconds}", class_="quiet"),
        *(_tag("p", f"Check: {line}") for line in checked),
        _table([line] for line in report.program.splitlines()) if report.program else "",
        _tag("p", "Lines: ", *(_tag("span", x, class_=f"key {x}") for x in _STATES)),
        *(_function(function, sources) for function in report.functions),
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
