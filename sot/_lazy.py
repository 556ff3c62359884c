"""Finds the names of `sot` that are loaded on first use."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import Any

_HOMES = {
    "sot.symbolic_translate": "sot.jit.translate",
    "sot.DataParallel": "sot.distributed.parallel",
    "sot.stats": "sot.jit.state",
    "sot.reset": "sot.jit.state",
    "sot.explain": "sot.debug.recording",
}


def find(name: str, namespace: dict[str, Any]) -> Any:
    """`namespace` is that of a package whose `_paddle` module lists its lazy names."""
    package = namespace["__name__"]
    if home := _HOMES.get(f"{package}.{name}"):
        return namespace.setdefault(name, getattr(importlib.import_module(home), name))
    if name.isidentifier() and not name.startswith("_"):
        if importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        # All at once, so that no traced code has to import the rest.
        for each in dict.fromkeys(("sot", package)):
            names = importlib.import_module(f"{each}._paddle")
            vars(sys.modules[each]).update({name: getattr(names, name) for name in names.__all__})
        if name in namespace:
            return namespace[name]
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def lazy_names(package: str) -> list[str]:
    return list(importlib.import_module(f"{package}._paddle").__all__)
