"""Waits for the program to import a module, so that `sot run` need not import it first.

That would cost a script that has no use for it, and would come before the script has set the
environment variables that the module reads as it loads.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watch:
    """A finder that only wraps the loaders which the other finders give."""

    def __init__(self, name: str, callback: Callable[[], None], used: tuple[str, ...]) -> None:
        self.name, self.callback, self.used = name, callback, used
        self.unfinished = 0

    def find_spec(self, name: str, *details: Any) -> ModuleSpec | None:
        if name != self.name and not name.startswith(self.used):
            return None
        for finder in sys.meta_path:
            is_asked = type(finder) is not _Watch and hasattr(finder, "find_spec")
            if spec := is_asked and finder.find_spec(name, *details):
                spec.loader = spec.loader and _Loader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None

    def finish_if_loaded(self) -> None:
        if not self.unfinished and self.name in sys.modules and self in sys.meta_path:
            sys.meta_path = [x for x in sys.meta_path if x is not self]  # others may be iterating
            self.callback()


class _Loader:
    def __init__(self, loader: Any, watch: _Watch) -> None:
        self._loader, self._watch = loader, watch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = module.__loader__ = self._loader
        self._watch.unfinished += 1
        try:
            self._loader.exec_module(module)
        finally:
            self._watch.unfinished -= 1
        self._watch.finish_if_loaded()


def when_imported(name: str, callback: Callable[[], None], used: tuple[str, ...] = ()) -> None:
    """`used` are prefixes of the modules that the callback needs, so none may be half loaded."""
    if name in sys.modules:
        callback()
    else:
        sys.meta_path.insert(0, _Watch(name, callback, used))
