from collections.abc import Callable
from enum import IntEnum
from types import CodeType
from typing import Any

from .entry import Entry
from .pacing import Pacer, Score

class Standing(IntEnum):
    FOUND = ...
    FAVOURED = ...
    DECORATED = ...

class Site(Score):
    entries: list[Entry]
    closed: bool
    strict: bool
    position: int
    pacer: Pacer | None
    price: int
    refusals: int
    standing: Standing
    warm_up: int
    spent_ns: int
    seen_ns: int
    sightings: int
    is_installed: bool
    def clear(self) -> None: ...

class Resume:
    code: CodeType | None
    stops: list[Site | None]
    pacers: tuple[Pacer, ...]
    position: int
    skips_site: bool
    leads_to: Site | None
    calls_out: bool
    awaits_callee: bool
    python_ns: int

class Restore: ...
class Release: ...

class Suspend:
    def __init__(self, stop: int, locals: int, depth: int) -> None: ...

def is_overdue() -> bool: ...
def set_disabled(disabled: bool) -> None: ...
def observe(clocked: bool, callback: Callable[[Any, list[Any]], None] | None) -> None: ...
