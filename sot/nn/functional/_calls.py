"""What every public function does around its own work."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...tensor.core import Tensor
from ..synonyms import rename, synonyms_for


def _check_tensors(function: Callable[..., Any], name: str, given: dict[str, Any]) -> None:
    for parameter, value in given.items():
        wanted = function.__annotations__.get(parameter)
        is_needed = wanted == "Tensor" or (wanted == "Tensor | None" and value is not None)
        if is_needed and not isinstance(value, Tensor):
            kind = type(value).__name__
            raise ValueError(f"{name}: {parameter} must be a Tensor, not {kind}") from None


def published(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Takes synonyms, and makes errors name it. Arguments are examined only after a failure."""
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    synonyms = synonyms_for(parameters)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            rename(kwargs, synonyms)
        try:
            return function(*args, **kwargs)
        except (AttributeError, TypeError, ValueError) as error:
            _check_tensors(function, name, dict(zip(parameters, args, strict=False), **kwargs))
            if type(error) in (TypeError, ValueError) and name not in str(error):
                error.args = (f"{name}: {error}",)
            raise

    call.__module__, call.__name__, call.__qualname__ = __package__, name, name
    return call
