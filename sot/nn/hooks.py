"""What is called before and after a layer's `forward`, and on its state dict."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Table = dict[int, Callable[..., Any]]  # by number, in the order of calling


class Hooks:
    def __init__(self) -> None:
        self.before: Table = {}
        self.after: Table = {}
        self.of_state: Table = {}
        self.taking_kwargs: set[int] = set()
        self.always_called: set[int] = set()

    def add(
        self,
        table: Table,
        hook: Callable[..., Any],
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookHandle:
        if not callable(hook):
            raise TypeError(f"a hook must be callable, not {type(hook).__name__}")
        number = max([-1, *self.before, *self.after, *self.of_state]) + 1
        later = list(table) if prepend else []
        table[number] = hook
        for each in later:
            table[each] = table.pop(each)
        for numbers, is_in in (self.taking_kwargs, with_kwargs), (self.always_called, always_call):
            (numbers.add if is_in else numbers.discard)(number)
        return HookHandle(table, number)

    def call(self, layer: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        output, waiting = None, list(self.after.items())
        try:
            for number, hook in list(self.before.items()):  # a hook may remove itself
                if number in self.taking_kwargs:
                    inputs, kwargs = hook(layer, inputs, kwargs) or (inputs, kwargs)
                elif (result := hook(layer, inputs)) is not None:
                    inputs = result if isinstance(result, tuple) else (result,)
            output = layer.forward(*inputs, **kwargs)
            waiting = list(self.after.items())
            while waiting:
                number, hook = waiting.pop(0)
                given = (inputs, kwargs) if number in self.taking_kwargs else (inputs,)
                if (result := hook(layer, *given, output)) is not None:
                    output = result
        except Exception:
            for number, hook in waiting:
                if number in self.always_called:
                    hook(layer, inputs, *[kwargs] * (number in self.taking_kwargs), output)
            raise
        return output


class HookHandle:
    def __init__(self, table: Table, number: int) -> None:
        self._table, self._hook_id, self._hook = table, number, table.get(number)

    def remove(self) -> None:
        if self._hook is not None and self._table.get(self._hook_id) is self._hook:
            del self._table[self._hook_id]
        self._hook = None  # a later hook may get the number
