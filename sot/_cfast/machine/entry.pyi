from collections.abc import Sequence

from ..frames.runner import Runner
from .guards import GuardProgram
from .plan import Plan

class Exit:
    def __init__(self, plan: Plan, result: int, returns: bool) -> None: ...

class Entry(Runner):
    is_counted: bool
    hits: int
    escapes: int
    guard_ns: int
    plan_ns: int
    def __init__(
        self,
        guards: GuardProgram,
        plan: Plan | None,
        exits: Sequence[Exit | None],
        *,
        roots: int,
        constants: Sequence[object],
        int_constants: Sequence[int],
        objects: int,
        ints: int,
        buffers: int,
        notes: int,
        arena_bytes: int,
        gain: int,
    ) -> None: ...
    def probe(self, state: list[object]) -> list[object]: ...

def set_clocked(on: bool) -> None: ...
def graph_runs() -> int: ...
def aborted_runs() -> int: ...
def clear_graph_runs() -> None: ...
