"""Lets `import paddle` find `sot`.

`paddle.x` is the very module `sot.x` where there is one. `paths.py` lists Paddle's other modules,
and the names that our modules have only under the alias.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._lazy import lazy_names
from .._unavailable import unavailable
from ..version import full_version
from .paths import BORROWED, PATHS, UNAVAILABLE


def _lacking(name: str) -> str:
    return f"`paddle` stands for `sot` here, and sot does not have {name}"


def _ours(path: str) -> str:
    return "sot" + path.removeprefix("paddle")


def _is_ours(path: str) -> bool:
    try:
        return importlib.util.find_spec(_ours(path)) is not None
    except ModuleNotFoundError:  # what it would be in is not ours either
        return False


def _find(path: str, name: str) -> Any:
    if f"{path}.{name}" in PATHS:
        return _module(f"{path}.{name}")
    if reason := UNAVAILABLE.get(f"{path}.{name}"):
        return unavailable(f"{path}.{name}", reason)
    for source, names in BORROWED.get(path, {}).items():
        if name in names.split() or (names == "*" and name in _public_names(source)):
            return getattr(importlib.import_module(source), name)
    raise AttributeError(_lacking(f"{path}.{name}"))


def _public_names(source: str) -> list[str]:
    return [name for name in dir(importlib.import_module(source)) if not name.startswith("_")]


def _complete(module: ModuleType, path: str) -> None:
    """Give a module the names that it lacks, and an error that says why for any other."""
    namespace = vars(module)
    find_own = namespace.get("__getattr__")

    def __getattr__(name: str) -> Any:
        try:
            if find_own is not None:
                return find_own(name)
        except AttributeError as error:
            if repr(name) not in str(error):
                raise
        return namespace.setdefault(name, _find(path, name))

    namespace["__getattr__"] = __getattr__
    if any(each.startswith(f"{path}.") for each in PATHS):
        namespace.setdefault("__path__", [])  # only a package can have modules imported from it


@functools.cache
def _module(path: str) -> ModuleType:
    if _is_ours(path):
        return importlib.import_module(_ours(path))
    module = ModuleType(path)
    _complete(module, path)
    # Programs also use `import *`, and look through a module's `__dict__`.
    for source, names in BORROWED.get(path, {}).items():
        for name in _public_names(source) if names == "*" else names.split():
            getattr(module, name)
    return module


class _Finder:
    """It is its own loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("paddle."):
            return None
        if name not in PATHS and not _is_ours(name):
            raise ModuleNotFoundError(_lacking(name), name=name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever it then finds here, and leaves that module's own names alone.
        sys.modules[module.__name__] = _module(module.__name__)


def install_as_paddle() -> None:
    """From now on `import paddle.x` gives the very module that `import sot.x` does."""
    package = sys.modules["sot"]
    if (present := sys.modules.get("paddle")) is package:
        return
    if present is not None:
        raise RuntimeError("another `paddle` is already imported: call install_as_paddle() first")
    for path in filter(_is_ours, sorted(PATHS)):
        _complete(_module(path), path)
    # Programs choose what to call by the version.
    vars(package).update(__version__=full_version, __git_commit__="", paddle=package)
    # As Paddle's, `import *` gives the functions and classes, and leaves Python's `int` alone.
    modules = (name for name, value in vars(package).items() if isinstance(value, ModuleType))
    names = {*package.__all__, *lazy_names("sot")} - {"int", *modules}
    vars(package)["__all__"] = sorted(names)
    sys.modules["paddle"] = package
    sys.meta_path.insert(0, _Finder())
