"""Lets `import paddle` find `sot`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The modules whose missing names get an error that says why.
_EXPLAINED = """
    sot sot.autograd sot.io sot.linalg sot.metric sot.nn sot.nn.functional sot.nn.initializer
    sot.optimizer sot.optimizer.lr sot.vision sot.vision.models
"""


def _lacking(name: str) -> str:
    return f"`paddle` stands for `sot` here, and sot does not have {name}"


def _ours(name: str) -> str:
    return "sot" + name.removeprefix("paddle")


class _Finder:
    """It is its own loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("paddle."):
            return None
        if importlib.util.find_spec(_ours(name)) is None:
            raise ModuleNotFoundError(_lacking(name), name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever it then finds here, and leaves that module's own names alone.
        sys.modules[module.__name__] = importlib.import_module(_ours(module.__name__))


def _explaining(path: str, find: Callable[[str], Any] | None) -> Callable[[str], Any]:
    def __getattr__(name: str) -> Any:
        try:
            if find is not None:
                return find(name)
        except AttributeError as error:
            if repr(name) not in str(error):
                raise
        raise AttributeError(_lacking(f"{path}.{name}"))

    return __getattr__


def install_as_paddle() -> None:
    """From now on `import paddle.x` gives the very module that `import sot.x` does."""
    if (present := sys.modules.get("paddle")) is sys.modules["sot"]:
        return
    if present is not None:
        raise RuntimeError("another `paddle` is already imported: call install_as_paddle() first")
    for name in _EXPLAINED.split():
        namespace, path = vars(importlib.import_module(name)), name.replace("sot", "paddle", 1)
        namespace["__getattr__"] = _explaining(path, namespace.get("__getattr__"))
    sys.modules["paddle"] = sys.modules["sot"]
    sys.meta_path.insert(0, _Finder())
