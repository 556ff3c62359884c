"""What the harness needs from an engine."""

from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, ClassVar

Function = Callable[..., Any]


class Engine:
    """Plain NumPy, and the defaults for the others."""

    # What runs in place of a program that the engine cannot take as it is written.
    rewrites: ClassVar[Mapping[Function, Function]] = {}
    # Whether bits and mutated arguments must match NumPy's, rather than results being close.
    exact: ClassVar[bool] = False

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def supports(self, function: Function) -> bool:
        return True

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        """A callable that has finished its work when it returns."""
        return function

    def adopt(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """Convert arguments to the engine's own arrays. This is not timed."""
        return arguments

    def settle(self) -> None:
        """Wait for what it is compiling in the background."""

    def counters(self) -> dict[str, int]:
        return {}


def with_globals(function: Function, **replacements: Any) -> Function:
    """A copy of `function` that sees other values for some global names."""
    return FunctionType(function.__code__, {**function.__globals__, **replacements})


def helpers_of(function: Function) -> dict[str, Function]:
    """The Python functions that `function` calls by a global name."""
    values = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: value for name, value in values.items() if isinstance(value, FunctionType)}
