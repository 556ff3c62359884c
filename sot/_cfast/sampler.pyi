from collections.abc import Callable
from types import FunctionType
from typing import Any

HOT: int

def start(
    family: Any, assessor: Callable[[FunctionType, list[Any]], int], tireless: bool
) -> None: ...
def look_now() -> None: ...
def stop() -> None: ...
