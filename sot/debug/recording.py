"""Notes what the caches do while something runs, and makes the report."""

from __future__ import annotations

import contextlib
import operator
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from .._cfast.frames import dispatch, hook
from .._cfast.frames.profiler import Profiler
from .._cfast.machine import entry
from .._flags import get_flags
from ..jit.translate import Translated, symbolic_translate
from ..opcode_executor.bytecode.origin import package_of
from ..opcode_executor.cache import sites
from ..opcode_executor.cache.records import Translation
from . import comparisons, findings, hints
from .graphs import describe_graph, describe_procedure, in_users_terms, locate, maybe_locate
from .lines import rank_lines
from .report import Difference, Entry, Function, Guard, Recompile, Report, Seconds

_RUNS_PER_RECOMPILE = 1000  # a trace takes about as long as this many breaks
Observer = Callable[[sites.CodeSite, list[Any]], None]


def _translations(cache: sites.CodeCache) -> Iterator[tuple[sites.CodeSite, Translation]]:
    for site in sorted(cache.sites(), key=lambda site: site.position):
        for translation in site.translations:
            yield site, translation


class _Totals(NamedTuple):
    """A cache's counters. They only grow, until it is cleared."""

    runs: int = 0
    tracing: float = 0
    guards: float = 0
    kernels: float = 0
    python: float = 0
    compared: float = 0  # the time of the runs whose other side has been timed too
    saved: float = 0  # by those; it can shrink

    @classmethod
    def of(cls, cache: sites.CodeCache) -> _Totals:
        made = [translation for _, translation in _translations(cache)]
        procedures = [site.procedure for site in cache.sites() if site.procedure]
        entries = [*(each.entry for each in made), *procedures]
        in_calls = sum(x.python_ns for each in procedures for _, x in each.python_calls if x)
        return cls(
            sum(map(findings.runs_of, cache.sites())),
            sum(site.seconds for site in cache.sites()),
            sum(each.entry.guard_ns for each in made) / 1e9,
            (sum(each.plan_ns for each in entries) - in_calls) / 1e9,
            (cache.python_ns() + in_calls) / 1e9,
            sum(score.compared_ns for score in (cache.site(0), *cache.pacers.values())) / 1e9,
            cache.saved_ns() / 1e9,
        )


def _ending(translation: Translation) -> str:
    if (stop := translation.stop) is None:
        return "returns" if translation.loop is None else "runs the loop"
    ending = {"graph_breaks": "breaks", "fallbacks": "falls back"}.get(stop.counter)
    return f"{ending or 'hands over'} at {locate(stop.where)}"


def _entry(number: int, site: sites.CodeSite, translation: Translation) -> Entry:
    claims, counts = translation.guards.claims, translation.entry
    is_loop = translation.runner is not translation.entry  # whose iterator is on the stack
    return Entry(
        number,
        locate(site.where()),
        site.position > 0,
        counts.hits,
        counts.escapes,
        _ending(translation),
        [
            Guard(
                in_users_terms(str(x), site),
                maybe_locate(x.where),
                x.routine or (is_loop and "stack[" in x.subject),
            )
            for x in claims
        ],
        describe_graph(site, translation),
    )


def _recompile(number: int, site: sites.CodeSite, translation: Translation) -> Recompile | None:
    # The two outcomes of a test, such as a loop's, with no work after either, are no news.
    is_idle = not (translation.operations or translation.loop) and len(site.translations) <= 2
    if translation.miss is None or is_idle:
        return None
    closest, failures = translation.miss.closest(translation.guards)
    if not failures:  # two threads traced the same call
        return None
    differences = [
        Difference(
            in_users_terms(str(claim), site), claim.expected, actual, maybe_locate(claim.where)
        )
        for claim, actual, _ in failures
    ]
    first_of_site = number - site.translations.index(translation)
    hint = hints.for_recompile(failures[0]).hint
    caller = maybe_locate(translation.miss.caller)
    return Recompile(number, first_of_site + closest, caller, differences, hint)


def _function(cache: sites.CodeCache, seconds: Seconds) -> Function:
    numbered = [(number, *pair) for number, pair in enumerate(_translations(cache), 1)]
    recompiles = [recompile for each in numbered if (recompile := _recompile(*each))]
    entries = [_entry(*each) for each in numbered]
    for site in cache.sites():
        if not (hits := site.procedure.hits if site.procedure else 0):
            continue
        where = locate(site.where())
        ending, graph = "runs the loop" if site.position else "returns", describe_procedure(site)
        entries.append(
            Entry(len(entries) + 1, where, site.position > 0, hits, 0, ending, [], graph)
        )
    location = locate(cache.site(0).where())
    if cache.is_library:  # such as the function that stands for a callable object
        lines = (guard.location for each in entries for guard in each.guards if guard.location)
        location = next(lines, location)
    found = findings.find(cache)
    breaks, loops, exits = (
        [each for each in found if each.kind in kinds]
        for kinds in (("break", "fallback"), ("loop",), ("exit",))
    )
    package = package_of(location.file)
    return Function(
        cache.name, location, package, breaks, recompiles, loops, exits, entries, seconds
    )


def _badness(function: Function) -> tuple[int, int]:
    """By counts and not by times, so that the order is the same on every run."""
    runs = sum(each.runs for each in function.breaks)
    hits = sum(each.hits for each in function.entries)
    return runs + _RUNS_PER_RECOMPILE * len(function.recompiles), hits


class Recording:
    """While one is open the dispatcher keeps time, and tells an `observer` of each call."""

    _open: list[Recording] = []  # noqa: RUF012
    _lock = threading.Lock()

    def __init__(self, observer: Observer | None = None) -> None:
        self.observer = observer

    def _switch(self, on: bool) -> None:
        with self._lock:
            (self._open.append if on else self._open.remove)(self)
            observer = next((each.observer for each in self._open if each.observer), None)
            entry.set_clocked(bool(self._open))
            dispatch.observe(bool(self._open), observer)

    def __enter__(self) -> Recording:
        self._before = {cache: _Totals.of(cache) for cache in sites.all_caches()}
        self._switch(True)
        self._profiler = Profiler().__enter__()
        self.elapsed = -time.perf_counter()
        return self

    def __exit__(self, *error: object) -> None:
        self.elapsed += time.perf_counter()
        self._profiler.__exit__()
        self._switch(False)
        is_disabled = get_flags()["FLAGS_sot_disable"]
        self._obstacle = "FLAGS_sot_disable is set" if is_disabled else hook.obstacle()

    def report(self, *scripts: CodeType, overhead: float = 0) -> Report:
        """`scripts` are the modules' code that was run. `overhead` is the observer's time."""
        functions = []
        for cache in sites.all_caches():
            before, after = self._before.get(cache, _Totals()), _Totals.of(cache)
            if after != before and after.runs:
                *spent, compared, saved = map(operator.sub, after[1:], before[1:])
                function = _function(cache, Seconds(*(max(part, 0.0) for part in spent)))
                if self.observer is None:  # or its time would be in the timings
                    function.comparison = comparisons.of_function(function, compared, saved)
                functions.append(function)
        findings.drop_repeated_breaks(functions)
        functions.sort(key=_badness, reverse=True)
        parts = [each.seconds for each in functions]
        total = Seconds(*(sum(getattr(x, name) for x in parts) for name in _Totals._fields[1:4]))
        total.python = max(
            self.elapsed - overhead - total.tracing - total.guards - total.kernels, 0.0
        )
        lines = rank_lines(self._profiler.stacks(), self.elapsed, functions, scripts)
        report = Report(functions, total, lines)
        report.obstacle = self._obstacle
        report.comparison = comparisons.of_program(functions, total)
        return report


def _translates_itself(fn: Any) -> bool:
    """Such a function, or converted layer, has options and caches that a new wrapper would lack."""
    kinds: tuple[type, ...] = (Translated,)
    if static := sys.modules.get("sot.jit.static_function"):
        kinds += (static.StaticFunction,)
    return isinstance(getattr(fn, "__func__", fn), kinds) or isinstance(
        getattr(fn, "forward", None), kinds[1:]
    )


def _program_text(fn: Any) -> str:
    """Of the latest call of a function or a layer in AST mode."""
    if ast_mode := sys.modules.get("sot.jit.ast_function"):
        for each in (fn, getattr(fn, "forward", None)):
            if isinstance(each, ast_mode.ASTStaticFunction):
                with contextlib.suppress(ValueError):  # conversion is switched off
                    return str(each.concrete_program.main_program)
    return ""


def explain(fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Report:
    """Call `fn(*args, **kwargs)` translated, and report on every function that the call used.

    The report has all their cache entries, those of earlier calls too, and this call's times.
    """
    if not callable(fn):
        raise TypeError(f"explain needs a callable, not {type(fn).__name__}")
    translated = fn if _translates_itself(fn) else symbolic_translate(fn)
    with Recording() as recording:
        result = translated(*args, **kwargs)
    report = recording.report()
    report.result, report.program = result, _program_text(fn)
    comparisons.complete(report, lambda: translated(*args, **kwargs))
    return report
