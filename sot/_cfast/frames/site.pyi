from enum import IntEnum

from .pacing import Pacer, Score
from .runner import Runner

class Standing(IntEnum):
    FOUND = ...
    FAVOURED = ...
    DECORATED = ...

class Site(Score):
    entries: list[Runner]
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
    latest_ns: int
    patience: int
    works_in_bulk: bool
    has_large_arrays: bool
    is_called_by_blocks: bool
    is_unfinished: bool
    earned_ns: int
    sightings: int
    is_installed: bool
    def clear(self) -> None: ...

def is_overdue() -> bool: ...

LONGEST_BRIEF_CALL: int
SMALLEST_LARGE_ARRAY: int
