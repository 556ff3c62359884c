"""The base of the layers that have no parameters, only the settings of a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..layer import Layer


class Configured(Layer):
    """Its arguments are those of `function` after the first `inputs`, which are tensors."""

    _signature: inspect.Signature

    def __init_subclass__(
        cls, function: Callable[..., Any] | None = None, inputs: int = 1, **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if function is not None:
            settings = list(inspect.signature(function).parameters.values())[inputs:]
            cls._signature = inspect.Signature(settings)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        try:
            settings = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        settings.apply_defaults()
        vars(self).update(settings.arguments)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def extra_repr(self) -> str:
        given = ((each, vars(self)[name]) for name, each in self._signature.parameters.items())
        return ", ".join(f"{each.name}={x}" for each, x in given if x is not each.default)
