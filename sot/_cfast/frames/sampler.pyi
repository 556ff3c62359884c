from collections.abc import Callable
from types import FunctionType
from typing import Any

def start(
    family: Any,
    assessor: Callable[[FunctionType, list[Any]], bool],
    calls_before_a_look: Callable[[str], int],
    tireless: bool,
) -> None: ...
def look_now() -> None: ...
def stop() -> None: ...
