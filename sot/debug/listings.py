"""The user's source for the page, with each line shaded by the time that Python spent on it."""

from __future__ import annotations

import ast
import collections
import functools
import linecache
from collections.abc import Iterable, Iterator

from .._wording import parse_file
from .markup import Html, tag
from .report import Function, Location, Report, duration

_DEEPEST_SHADE = 0.6  # an opacity that text can still be read through


def _spans(file: str) -> list[range]:
    """The lines of each function and top-level statement, the shortest first."""
    module, spans = parse_file(file), []
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    for node in (*module.body, *(x for x in ast.walk(module) if isinstance(x, kinds))):
        first = min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))
        spans.append(range(first, (node.end_lineno or first) + 1))
    return sorted(spans, key=len)


def _states(functions: list[Function]) -> dict[tuple[str, int], str]:
    """A later state wins a line."""
    states = {line: "captured" for function in functions for line in function.captured_lines}
    for function in functions:
        for each in function.findings:
            states |= {(function.location.file, line): "plain" for line in each.lines}
    for function in functions:
        for each in function.findings:
            state = "plain" if each.kind == "fallback" else "break"
            states[each.location.file, each.location.line] = state
    return states


class Listings:
    """Lists each function once, where it is first asked for."""

    def __init__(self, report: Report) -> None:
        self._spans, self._states = functools.cache(_spans), _states(report.functions)
        self._listed: set[tuple[str, range]] = set()
        self._total = report.seconds.total
        self._seconds: dict[tuple[str, int], float] = collections.defaultdict(float)
        for line in report.lines:
            self._seconds[line.location.file, line.location.line] += line.seconds

    def _line(self, file: str, number: int) -> Html:
        seconds, state = self._seconds.get((file, number), 0), self._states.get((file, number), "")
        # The root keeps a line with a few percent of the time visible.
        shade = seconds and _DEEPEST_SHADE * min(seconds / self._total, 1) ** 0.5
        return tag(
            "div",
            tag("span", seconds and duration(seconds), class_="time"),
            tag("span", number, class_="number"),
            tag("span", state, class_="state"),
            linecache.getline(file, number).expandtabs().rstrip(),
            class_=state,
            style=f"--shade: {shade:.2f}",
        )

    def around(self, locations: Iterable[Location]) -> Iterator[Html]:
        for at in locations:
            spans = (span for span in self._spans(at.file) if at.line in span)
            span = next(spans, range(at.line, at.line + 1))
            if at.source and (at.file, span) not in self._listed:
                self._listed.add((at.file, span))
                lines = (self._line(at.file, number) for number in span)
                yield tag("p", f"{at.function} in {at.file}", class_="quiet")
                yield tag("div", tag("div", *lines), class_="source scrolls")

    def of_function(self, function: Function) -> Iterator[Html]:
        """Its own source, then that of each function that was traced into it."""
        work = [x for graph in function.graphs for x in graph.operations] + function.guards
        places = (each.location for each in (*work, *function.findings))
        return self.around([function.location, *filter(None, places)])
