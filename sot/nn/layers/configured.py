"""The base of the layers that have no parameters, only the settings of a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..layer import Layer

_NO_DEFAULT = inspect.Parameter.empty


class Configured(Layer):
    """Its arguments are those of `function` after the first `inputs`, which are tensors."""

    _defaults: tuple[tuple[str, Any], ...] = ()

    def __init_subclass__(
        cls, function: Callable[..., Any] | None = None, inputs: int = 1, **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if function is not None:
            settings = list(inspect.signature(function).parameters.values())[inputs:]
            cls._defaults = tuple((each.name, each.default) for each in settings)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for position, (name, default) in enumerate(self._defaults):
            value = args[position] if position < len(args) else kwargs.pop(name, default)
            if value is _NO_DEFAULT:
                raise TypeError(f"{type(self).__name__} needs the argument {name!r}")
            setattr(self, name, value)
        if kwargs or len(args) > len(self._defaults):
            takes = ", ".join(name for name, _ in self._defaults)
            extra = repr(next(iter(kwargs))) if kwargs else f"{len(args)} arguments"
            raise TypeError(
                f"{type(self).__name__} takes {takes}, each once, and was given {extra}"
            )

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def extra_repr(self) -> str:
        given = ((name, vars(self)[name], default) for name, default in self._defaults)
        return ", ".join(f"{name}={x}" for name, x, default in given if x is not default)
