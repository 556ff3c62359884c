"""What is called before and after a layer's `forward`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Entry = tuple[Callable[..., Any], bool]  # a hook, and whether it takes the keyword arguments too


class Hooks:
    def __init__(self) -> None:
        self.before: list[Entry] = []
        self.after: list[Entry] = []

    def call(self, layer: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for hook, with_kwargs in tuple(self.before):  # a hook may remove itself
            if with_kwargs:
                inputs, kwargs = hook(layer, inputs, kwargs) or (inputs, kwargs)
            elif (result := hook(layer, inputs)) is not None:
                inputs = result if isinstance(result, tuple) else (result,)
        output = layer.forward(*inputs, **kwargs)
        for hook, with_kwargs in tuple(self.after):
            given = (inputs, kwargs) if with_kwargs else (inputs,)
            if (result := hook(layer, *given, output)) is not None:
                output = result
        return output


class HookHandle:
    def __init__(
        self, entries: list[Entry], hook: Callable[..., Any], prepend: bool, with_kwargs: bool
    ) -> None:
        if not callable(hook):
            raise TypeError(f"a hook must be callable, not {type(hook).__name__}")
        self._entries, self._entry = entries, (hook, with_kwargs)
        entries.insert(0 if prepend else len(entries), self._entry)

    def remove(self) -> None:
        self._entries[:] = [entry for entry in self._entries if entry is not self._entry]
