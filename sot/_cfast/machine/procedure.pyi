import enum
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any

from ..frames.site import Site
from .entry import Entry
from .machine import Machine, Program

MAX_OPERANDS: int
MAX_FRAMES: int
SIMPLE_ITERATORS: tuple[type, ...]
PRICE_OF_A_STEP: int
TURNS_UNTIL_HOT: int
CAN_HASH_INTS: bool
SEQUENCES: tuple[type, ...]

class StubKind(enum.IntEnum):
    MISS = ...
    POLL = ...
    ENTER = ...
    LEAVE = ...
    THROW = ...
    RETURN = ...
    HAND_OVER = ...

def polls_eagerly() -> bool: ...
def poll_eagerly(is_eager: bool) -> None: ...
def is_found_simply(container: object, key: object) -> bool: ...
def class_version(cls: type) -> int: ...
def manages_attributes(cls: type) -> bool: ...
def copy_attributes(instance: object) -> dict[str, Any] | None: ...
def find_attribute(cls: type, name: str) -> tuple[int, int]: ...

class Stub:
    kind: StubKind
    start: int
    target: int
    exit: int
    heat: int
    price: int
    next_look: int
    unit: Any
    top: Any

class Unit(Machine):
    is_flat: bool
    misses: int
    most_misses: int
    def connect(self, inputs: bytes, exits: Iterable[tuple[bytes, int, bool]]) -> None: ...
    def missed_exits(self) -> list[int]: ...

class Activation:
    def cell(self, index: int) -> Any: ...
    def slot(self, index: int) -> bytes: ...

class Service: ...

class Callee:
    def __init__(self, site: Site, code: CodeType, order: Sequence[int]) -> None: ...

class PythonCall(Service):
    calls: int
    python_ns: int
    def __init__(
        self,
        function: Any,
        operands: Sequence[int],
        keywords: tuple[str, ...],
        result: int,
        frames: Sequence[tuple[CodeType, int, int, bool]],
        takes_truth: bool = False,
        callee: Callee | None = None,
        is_draw: bool = False,
    ) -> None: ...

class PlanCall(Service):
    def __init__(
        self, entry: Entry, objects: bytes, ints: bytes, result: int, runs_python: bool
    ) -> None: ...

class Driver(Entry):
    program: Program
    stubs: list[Any]
    services: list[Service]
    cells: int
    is_given_up: bool
    spent_ns: int
    turns: int
    def __init__(self, count: int, iterator: int, owns_roots: bool) -> None: ...
    def add(self, more: Program, patches: Iterable[tuple[int, bytes]]) -> None: ...
