"""The process-wide switches that converted functions obey."""

from __future__ import annotations


class _Switches:
    to_static = True
    static_mode = False
    full_graph = False  # for a `to_static` that names no mode; only tests change it


switches = _Switches()


def enable_to_static(enable_to_static_bool: bool) -> None:
    """While this is off, converted functions run their original code."""
    if not isinstance(enable_to_static_bool, bool):
        kind = type(enable_to_static_bool).__name__
        raise TypeError(f"enable_to_static needs a bool, not {kind}")
    switches.to_static = enable_to_static_bool


def enable_static() -> None:
    """Enter the mode in which `static.load_inference_model` works."""
    switches.static_mode = True


def disable_static(place: object = None) -> None:
    switches.static_mode = False


def in_dynamic_mode() -> bool:
    return not switches.static_mode
