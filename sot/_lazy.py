"""Loads the parts of `sot` on first use, so that a program waits only for what it needs."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

_HOMES = {
    **dict.fromkeys(("sot.get_flags", "sot.set_flags"), "sot._flags"),
    **dict.fromkeys(("sot.get_num_threads", "sot.set_num_threads"), "sot._threads"),
    "sot.symbolic_translate": "sot.jit.translate",
    "sot.DataParallel": "sot.distributed.parallel",
    "sot.Model": "sot.hapi",
    "sot.flops": "sot.hapi",
    "sot.summary": "sot.hapi",
    "sot.stats": "sot.jit.state",
    "sot.reset": "sot.jit.state",
    "sot.explain": "sot.debug.recording",
}


def find(name: str, namespace: dict[str, Any]) -> Any:
    """`namespace` is that of a package whose `_paddle` module lists its lazy names."""
    package = namespace["__name__"]
    keep_our_imports_eager()
    if home := _HOMES.get(f"{package}.{name}"):
        return namespace.setdefault(name, getattr(importlib.import_module(home), name))
    if name.isidentifier() and not name.startswith("_"):
        if importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        # All at once, so that no traced code has to import the rest.
        for each in dict.fromkeys(("sot", package)):
            names = importlib.import_module(f"{each}._paddle")
            deferred = getattr(names, "DEFERRED", {})
            own = vars(sys.modules[each])
            for word in names.__all__:
                # What the program has put in a function's place stays. A module is there by import.
                if word not in deferred and (word not in own or type(own[word]) is type(sys)):
                    own[word] = getattr(names, word)
        if home := deferred.get(name):
            namespace[name] = getattr(importlib.import_module(home, package), name)
        if name in namespace:
            return namespace[name]
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def on_first_use(package: dict[str, Any], homes: dict[str, str]) -> None:
    """Give a package names from its modules. `homes` has those of each, with spaces between."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def __getattr__(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        home = importlib.import_module(modules[name], package["__name__"])
        return package.setdefault(
            name, home if modules[name] == f".{name}" else getattr(home, name)
        )

    package["__getattr__"] = __getattr__


def is_ours_to_load(package: Any, name: str) -> bool:
    """Whether this is one of our packages, which will import that module when asked for it."""
    namespace = vars(package)
    path = f"{namespace.get('__name__')}.{name}"
    is_lazy = path.startswith("sot.") and {"__path__", "__getattr__"} <= namespace.keys()
    return is_lazy and name.isidentifier() and importlib.util.find_spec(path) is not None


def lazy_names(package: str) -> list[str]:
    homed = (path.rpartition(".") for path in _HOMES)
    listed = importlib.import_module(f"{package}._paddle").__all__
    return [*listed, *(name for owner, _, name in homed if owner == package)]


class _Module:
    """Shares the namespace of a module."""


class _DeferredModule:
    """Imports a module when one of its names is first used, and then stands for it."""

    def __init__(self, name: str) -> None:
        vars(self)["__name__"] = name

    def _load(self) -> Any:
        module = importlib.import_module(self.__name__)
        if not getattr(module.__spec__, "_initializing", False):
            object.__setattr__(self, "__dict__", vars(module))
            object.__setattr__(self, "__class__", _Module)
        return module

    def __getattr__(self, name: str) -> Any:
        return getattr(_DeferredModule._load(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_DeferredModule._load(self), name, value)


def defer_modules(package: dict[str, Any]) -> None:
    """Have `from package import module` put off the import until the module is used.

    Modules that import each other in this way also never hold one that is half loaded, even after
    Ctrl-C or a RecursionError has cut an import short.
    """
    for file in os.listdir(package["__path__"][0]):
        name, extension = os.path.splitext(file)
        if extension == ".py" and name != "__init__":
            package.setdefault(name, _DeferredModule(f"{package['__name__']}.{name}"))


class _EagerForUs:
    """A filter for lazy imports, which leaves other modules to the filter that was there."""

    def __init__(self, previous: Any) -> None:
        self.previous = previous

    def __call__(self, importer: str | None, *details: Any) -> Any:
        if f"{importer}.".startswith("sot."):
            return False
        return self.previous is None or self.previous(importer, *details)


def keep_our_imports_eager() -> None:
    """From Python 3.15 a program can make all imports lazy, but some of ours fill tables."""
    if sys.version_info >= (3, 15) and sys.get_lazy_imports() == "all":
        if type(previous := sys.get_lazy_imports_filter()) is not _EagerForUs:
            sys.set_lazy_imports_filter(_EagerForUs(previous))
