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

from .._cfast import budget
from .._cfast.dispatch import Standing
from ..opcode_executor.sites import Family

HEADER = "sot hints 1"
_DOUBT = 20  # what did not pay must first run this many times as long as its tracing took
_MOST_NS = 10**10
_MOST_HINTS = 2000
Hints = dict[int, tuple[int, int]]  # by a checksum of the code: nanoseconds spent, and saved


def parse(stored: bytes) -> Hints:
    """Anything but this version's hints counts as none."""
    header, *lines = stored.decode("ascii", "replace").splitlines() or [""]
    try:
        rows = [tuple(map(int, line.split())) for line in lines] if header == HEADER else []
        return {key: (min(max(spent, 0), _MOST_NS), saved) for key, spent, saved in rows}
    except ValueError:
        return {}


def spell(hints: Hints) -> bytes:
    lines = [f"{key} {spent} {saved}" for key, (spent, saved) in hints.items()]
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
        spent, saved = self.hints.get(key, (0, 0))
        if saved > spent > 0:
            site.standing = Standing.FAVOURED
            budget.grant(min(saved, 2 * spent))
        else:
            site.spent_ns = _DOUBT * spent
        if len(self.advised) < _MOST_HINTS:
            self.advised[key] = code, site.spent_ns

    def save(self) -> None:
        from ..compiler.native import cache

        news = {}
        for key, (code, doubt) in self.advised.items():
            site = self.family.root_site(code)
            if site.spent_ns > doubt:
                news[key] = site.spent_ns - doubt, site.cache.saved_ns()
        if news and os.getpid() == self.process:
            cache.write(self._key, spell(self.hints | news), "hints")
