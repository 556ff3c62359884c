from collections.abc import Callable
from types import CodeType
from typing import Any

from .entry import Entry

class Site:
    entries: list[Entry]
    closed: bool
    strict: bool
    warm_up: int
    refusals: int
    rests: int
    def clear(self) -> None: ...
    def forgive(self) -> None: ...

class Resume:
    code: CodeType | None
    stops: tuple[Site, ...]
    leads_to: Site | None
    calls_out: bool
    awaits_callee: bool
    python_ns: int

class Restore: ...
class Release: ...

class Suspend:
    def __init__(self, stop: int, locals: int, depth: int) -> None: ...

def set_disabled(disabled: bool) -> None: ...
def observe(clocked: bool, callback: Callable[[Any, list[Any]], None] | None) -> None: ...
