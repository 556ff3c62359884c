"""Remembers which functions of a program paid for their tracing, so that its next run starts right.

These are only hints on when to trace. The clock still decides, and results never depend on them.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
import zlib
from types import CodeType
from typing import NamedTuple

from .._cfast.frames import budget
from .._cfast.frames.site import Standing
from ..opcode_executor.cache.sites import Family

HEADER = "sot hints 1"
_DOUBT = 10  # what did not pay waits as if its tracing had taken this many times as long
_PATIENCE = 4  # tracing may grow to one part in this many of a function's time, to find out
_NOISE = 1.5  # by which runs of a program may differ anyway
_MOST_NS = 10**10
_MOST_HINTS = 2000


class Hint(NamedTuple):
    """In nanoseconds."""

    spent: int = 0  # on tracing
    saved: int = 0  # 0 if that is not known yet, and -1 if it did not pay
    longest: int = 0  # that the function has run for in all, and so about its plain time


Hints = dict[int, Hint]  # by a checksum of the code


def parse(stored: bytes) -> Hints:
    """Anything but this version's hints counts as none."""
    header, *lines = stored.decode("ascii", "replace").splitlines() or [""]
    try:
        rows = [tuple(map(int, line.split())) for line in lines] if header == HEADER else []
        return {
            key: Hint(min(max(spent, 0), _MOST_NS), saved, time) for key, spent, saved, time in rows
        }
    except ValueError:
        return {}


def spell(hints: Hints) -> bytes:
    lines = [" ".join(map(str, (key, *hint))) for key, hint in hints.items()]
    return "\n".join([HEADER, *lines[-_MOST_HINTS:], ""]).encode()


def _checksum(code: CodeType) -> int:
    """It leaves lines and constants out, so that small edits keep the hints."""
    name = f"{code.co_filename} {code.co_qualname}".encode(errors="replace")
    return zlib.crc32(code.co_code, zlib.crc32(name))


class Experience:
    def __init__(self, family: Family) -> None:
        self.family, self.process = family, os.getpid()
        self.advised: dict[int, tuple[CodeType, int]] = {}  # with the doubt that each began with

    @functools.cached_property
    def _key(self) -> str:
        from ..compiler.native import cache

        return cache.key_of(HEADER, sys.version, os.path.abspath(sys.argv[0] if sys.argv else ""))

    @functools.cached_property
    def hints(self) -> Hints:
        from ..compiler.native import cache

        atexit.register(self.save)
        return parse(cache.read(self._key, "hints") or b"")

    def advise(self, code: CodeType) -> None:
        site, key = self.family.root_site(code), _checksum(code)
        spent, saved, _ = self.hints.get(key, Hint())
        if saved < 0:
            site.spent_ns += _DOUBT * spent
        elif spent:  # it paid, or else the budget ran out before that could be told
            site.standing = Standing.FAVOURED
            budget.grant(min(max(saved, spent), 2 * spent))
        if len(self.advised) < _MOST_HINTS:
            self.advised[key] = code, site.spent_ns

    def save(self) -> None:
        from ..compiler.native import cache

        news = {}
        for key, (code, doubt) in self.advised.items():
            site = self.family.root_site(code)
            if (spent := site.spent_ns - doubt) > 0:
                # What is translated from the start may never be timed plain.
                longest = max(self.hints.get(key, Hint()).longest, site.seen_ns)
                saved = max(site.earned_ns, int(longest - site.seen_ns * _NOISE))
                has_lost = site.cache.has_lost() and not site.is_unfinished
                had_its_chance = has_lost or spent > site.seen_ns // _PATIENCE
                if saved <= spent:
                    saved = -1 if had_its_chance and saved < spent // 4 else 0
                news[key] = Hint(spent, saved, longest)
        if news and os.getpid() == self.process:
            cache.write(self._key, spell(self.hints | news), "hints")
