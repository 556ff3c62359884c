"""The places where a function leaves translated code, read from its cache."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .. import _reasons as reasons
from .._events import Event
from ..opcode_executor.bytecode.origin import package_of
from ..opcode_executor.cache.sites import CodeCache, CodeSite
from ..opcode_executor.control.loops import loop_starts
from .graphs import locate
from .report import Break, Function

_KINDS = {"graph_breaks": "break", "fallbacks": "fallback"}


def runs_of(site: CodeSite) -> int:
    """How often the program came to this site, whether or not translated code then ran."""
    hits = sum(each.entry.hits for each in site.translations)
    hits += site.procedure.hits if site.procedure else 0
    return hits + site.refusals + site.rests + site.closed


def _stops(site: CodeSite) -> Iterator[tuple[str | None, Event | None, int]]:
    """The kind of each, its event and how often it ran."""
    procedure = site.procedure
    for event, call in procedure.python_calls if procedure else ():
        if event.counter != "routines":  # a graph would call it too
            yield "exit" if site.position else "break", event, call.calls if call else 1
    for each in site.translations:
        if each.runner is not each.entry:
            yield "loop", each.stop, 0 if procedure and procedure.hits else each.entry.hits
        elif each.stop:
            yield _KINDS.get(each.stop.counter), each.stop, each.entry.hits - each.entry.escapes
    for event, after in getattr(site, "gaps", {}).items():
        yield "exit", event, runs_of(after)
    yield "fallback", site.gave_up, site.refusals + site.closed
    yield "fallback", site.rest_event(), site.rests
    if site.pacer is not None:
        yield "fallback", site.rest_event(), site.pacer.rests


def _lines_left_to_python(site: CodeSite, kind: str) -> set[int]:
    if kind not in ("loop", "fallback"):
        return set()
    cache, position = site.cache, site.position
    around = (loop for loop in cache.flow.loops if position in loop)
    rest = range(position, len(cache.decoded.raw))
    extent = loop_starts(cache).get(position) or next(around, rest)
    units = (unit for unit in cache.flow.units if unit.position in extent)
    return {cache.decoded.line(unit.position) for unit in units} - {0}


def _describe(kind: str, event: Event) -> Break:
    reason, sentence = event.explain()
    if package_of(event.filename):  # so no hint to edit it would work
        reason = reasons.THIRD_PARTY
    return Break(kind, reason.topic, locate(event.where), sentence, reason.hint, 0, [])


def find(cache: CodeCache) -> list[Break]:
    """Those of every kind, the commonest first."""
    found: dict[tuple[str, Event], Break] = {}
    for site in sorted(cache.sites(), key=lambda site: site.position):
        for kind, event, runs in _stops(site):
            # One that never ran is on a path that the tracer wrongly guessed, such as an error's.
            if kind and event and runs:
                each = found[kind, event] = found.get((kind, event)) or _describe(kind, event)
                each.runs += runs
                each.lines = sorted({*each.lines, *_lines_left_to_python(site, kind)})
    return sorted(found.values(), key=lambda each: -each.runs)


def drop_repeated_breaks(functions: list[Function]) -> None:
    """A caller stops at a callee's break, and the callee may then stop there too."""
    owners: dict[tuple[Any, ...], Break] = {}
    for is_own in (True, False):
        for function in functions:
            for each in function.breaks[:]:
                if (each.location.function == function.name) == is_own:
                    first = owners.setdefault((each.location, each.reason), each)
                    if first is not each:
                        first.runs = max(first.runs, each.runs)
                        function.breaks.remove(each)
