"""Switching the tape on and off. The tracer simulates this file, unlike the rest of its folder."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from ..state import state

F = TypeVar("F", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    return state.grad_enabled


def switch(enabled: bool) -> bool:
    """Returns the earlier setting."""
    before, state.grad_enabled = state.grad_enabled, enabled
    return before


class _Mode:
    """A context manager, and a decorator with or without parentheses."""

    enabled: bool

    def __new__(cls, function: Any = None) -> Any:
        mode = object.__new__(cls)
        mode._before = []
        return mode(function) if callable(function) else mode

    _before: list[bool]

    def __enter__(self) -> None:
        self._before.append(switch(self.enabled))

    def __exit__(self, *exception: object) -> None:
        switch(self._before.pop())

    def __call__(self, function: F) -> F:
        enabled = self.enabled

        def call(*args: Any, **kwargs: Any) -> Any:
            with set_grad_enabled(enabled):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator = function(*args, **kwargs)
            advance, sent = generator.send, None
            while True:
                try:
                    with set_grad_enabled(enabled):
                        item = advance(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    advance, sent = generator.send, (yield item)
                except BaseException as error:
                    advance, sent = generator.throw, error

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(F, functools.wraps(function)(wrapper))


class no_grad(_Mode):
    """Results stop gradients, and nothing is saved for backward."""

    enabled = False


class enable_grad(_Mode):
    enabled = True


class set_grad_enabled(_Mode):
    """Takes effect at once. As a context manager it restores the earlier setting afterwards."""

    def __init__(self, mode: bool) -> None:
        self.enabled = bool(mode)
        self._before.append(switch(self.enabled))

    def __enter__(self) -> None:
        pass

    def __call__(self, function: F) -> F:
        self.__exit__()
        return super().__call__(function)
