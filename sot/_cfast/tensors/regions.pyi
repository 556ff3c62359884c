from collections.abc import Iterable
from enum import IntEnum
from typing import Any

class Action(IntEnum):
    CALL = ...
    BLOCK = ...
    TUPLE = ...
    MOVE = ...
    JUMP = ...
    JUMP_UNLESS = ...

class Instruction:
    action: Action
    function: Any
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    drops: tuple[int, ...]
    target: int
    def __init__(
        self, action: Action, function: Any, inputs: tuple[int, ...], outputs: tuple[int, ...]
    ) -> None: ...

class Driver:
    instructions: tuple[Instruction, ...]
    def __init__(
        self,
        instructions: Iterable[Instruction],
        slots: Iterable[Any],
        inputs: Iterable[int],
        result: int,
    ) -> None: ...
    def run(self, inputs: tuple[Any, ...]) -> Any: ...

class Dispatcher:
    function: Any
    programs: tuple[tuple[Any, ...], ...]
    misses: int
    latest: tuple[Any, ...] | None
    def __init__(self, function: Any) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
