from collections.abc import Callable
from typing import Any

class WithoutWarnings:
    __name__: str
    __wrapped__: Callable[..., Any]
    def __init__(self, function: Callable[..., Any]) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
