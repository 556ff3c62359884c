"""Finds the names of `sot` that are loaded on first use."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any


def find(name: str, namespace: dict[str, Any]) -> Any:
    if not name.startswith("_"):
        # All at once, so that no traced code has to import the rest.
        paddle = importlib.import_module("sot._paddle")
        namespace.update({each: getattr(paddle, each) for each in paddle.__all__})
        if name in namespace:
            return namespace[name]
        if importlib.util.find_spec(f"sot.{name}"):
            return importlib.import_module(f"sot.{name}")
    raise AttributeError(f"module 'sot' has no attribute {name!r}")
