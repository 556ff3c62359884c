from collections.abc import Callable
from types import CodeType
from typing import Any

from .pacing import Pacer
from .site import Site

class Resume:
    code: CodeType | None
    stops: list[Site | None]
    pacers: tuple[Pacer, ...]
    position: int
    skips_site: bool
    leads_to: Site | None
    calls_out: bool
    awaits_callee: bool
    has_instance: bool
    attribute: str | None
    python_ns: int

class Restore: ...
class Release: ...

class Suspend:
    def __init__(self, stop: int, locals: int, depth: int) -> None: ...

def set_disabled(disabled: bool) -> None: ...
def observe(clocked: bool, callback: Callable[[Any, list[Any]], None] | None) -> None: ...
