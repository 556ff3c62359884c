"""The process-wide switches that converted functions obey."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable


class _Switches:
    to_static = True
    static_mode = False
    full_graph = False  # for a `to_static` that names no mode; only tests change it
    # What is given the rewritten source, and the program, of each trace in AST mode.
    code_log: Callable[[str], None] | None = None
    program_log: Callable[[str], None] | None = None


switches = _Switches()


def enable_to_static(enable_to_static_bool: bool) -> None:
    """While this is off, converted functions run their original code."""
    if not isinstance(enable_to_static_bool, bool):
        kind = type(enable_to_static_bool).__name__
        raise TypeError(f"enable_to_static needs a bool, not {kind}")
    switches.to_static = enable_to_static_bool


def _show(also_to_stdout: bool, text: str) -> None:
    for stream in (sys.stderr, sys.stdout)[: 1 + also_to_stdout]:
        print(text, file=stream)


def _log_at(level: int | None, also_to_stdout: bool) -> Callable[[str], None] | None:
    if not isinstance(level, int | None):
        raise TypeError(f"the level must be an int or None, not {type(level).__name__}")
    return functools.partial(_show, bool(also_to_stdout)) if level and level > 0 else None


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """Above 0, AST mode writes each function that it traces to stderr, as it is rewritten."""
    switches.code_log = _log_at(level, also_to_stdout)


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Above 0, AST mode writes each program that it traces to stderr."""
    switches.program_log = _log_at(level, also_to_stdout)


def enable_static() -> None:
    """Enter the mode in which `static.load_inference_model` works."""
    switches.static_mode = True


def disable_static(place: object = None) -> None:
    switches.static_mode = False


def in_dynamic_mode() -> bool:
    return not switches.static_mode
