"""Ranks the user's lines by the time that is still Python's, and finds the cause for each."""

from __future__ import annotations

import collections
import gc
import inspect
import math
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import NamedTuple

from .. import _reasons as reasons
from .._events import Where
from ..opcode_executor.bytecode.origin import EXCLUDED, is_users, package_of
from ..opcode_executor.cache import sites
from ..opcode_executor.cache.resumptions import Resumption
from .graphs import locate
from .report import Break, Function, Line

Stack = tuple[tuple[int, int], ...]  # as the profiler gives it
_FEWEST_SAMPLES = 3  # for a line; fewer would be chance


def _live_code(scripts: Iterable[CodeType]) -> dict[int, CodeType]:
    """By id. An imported module's own code is gone by now, so its time goes to the `import`."""
    pending = [*scripts, *(cache.code for cache in sites.all_caches())]
    pending += [entry.frame.f_code for entry in inspect.stack(0)]
    for each in gc.get_objects():
        if type(each) is FunctionType:
            pending.append(each.__code__)
        elif issubclass(type(each), Resumption) and each.code is not None:
            pending.append(each.code)
    found = {}
    while pending:
        if id(code := pending.pop()) not in found:
            found[id(code)] = code
            pending += [constant for constant in code.co_consts if type(constant) is CodeType]
    return found


def _places(stack: Stack, codes: dict[int, CodeType]) -> Iterator[Where]:
    """Without the frames of Python's library, NumPy and sot, whose time is their caller's."""
    for identity, offset in stack:
        if (code := codes.get(identity)) is not None and (is_users(code) or code in EXCLUDED):
            lines = (line for start, end, line in code.co_lines() if start <= offset < end)
            if line := next(lines, None):
                yield code.co_filename, line, code.co_qualname


class _Scope(NamedTuple):
    finding: Break
    size: float  # in lines


class _Causes:
    """For a stack, the finding that is most likely to be why Python is running it."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._scopes: dict[tuple[str, int | str], list[_Scope]] = collections.defaultdict(list)
        for function in functions:
            for each in function.findings:
                at = each.location
                self._scopes[at.file, at.line].append(_Scope(each, 0 if each.lines else 0.5))
                for line in each.lines:
                    self._scopes[function.location.file, line].append(_Scope(each, len(each.lines)))
                if at.function not in (function.name, "<module>"):  # so it was called as it is
                    self._scopes[at.file, at.function].append(_Scope(each, math.inf))

    def of(self, places: Sequence[Where]) -> Break | None:
        """That translation does not pay is the last resort, as it mostly follows from another."""
        ranked = [
            ((finding.topic == reasons.DOES_NOT_PAY.topic, outwards, size), finding)
            for outwards, (file, line, function) in enumerate(places)
            for key in (line, function)
            for finding, size in self._scopes.get((file, key), ())
        ]
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


class _Tally:
    def __init__(self) -> None:
        self.packages: collections.Counter[str] = collections.Counter()
        self.causes: collections.Counter[Break | None] = collections.Counter()


def rank_lines(
    stacks: Sequence[Stack],
    elapsed: float,
    functions: Sequence[Function],
    scripts: Iterable[CodeType],
) -> list[Line]:
    if sum(map(bool, stacks)) < _FEWEST_SAMPLES:
        return []
    codes, causes = _live_code(scripts), _Causes(functions)
    # A package's lines count as the user's only if it is the package that is being explained.
    skips_packages = not functions or not all(each.package for each in functions)
    tallies: dict[Where, _Tally] = collections.defaultdict(_Tally)
    named: dict[tuple[str, int], Where] = {}  # a line may be in a comprehension too
    for stack, count in collections.Counter(stacks).items():
        places = list(_places(stack, codes))
        own = [place for place in places if not (skips_packages and package_of(place[0]))]
        if shown := own or places:
            called = places[: places.index(shown[0])]
            tally = tallies[named.setdefault(shown[0][:2], shown[0])]
            tally.packages[package_of(called[-1][0]) if called else ""] += count
            tally.causes[causes.of(shown)] += count
    captured = {line for function in functions for line in function.captured_lines}
    lines = [
        Line(
            locate(where),
            elapsed * tally.causes.total() / len(stacks),
            tally.packages.most_common(1)[0][0],
            tally.causes.most_common(1)[0][0],
            where[:2] in captured,
        )
        for where, tally in tallies.items()
        if tally.causes.total() >= _FEWEST_SAMPLES
    ]
    return sorted(lines, key=lambda line: -line.seconds)
