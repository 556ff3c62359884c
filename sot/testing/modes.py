"""The modes in which a test runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

from ..jit.switches import switches

T = TypeVar("T")

MODES = ("ast", "sot")
DEFAULT = "default"  # whatever `to_static` does when no test interferes


@contextlib.contextmanager
def _setting(name: str, value: bool) -> Iterator[None]:
    before = getattr(switches, name)
    setattr(switches, name, value)
    try:
        yield
    finally:
        setattr(switches, name, before)


def in_mode(mode: str) -> contextlib.AbstractContextManager[None]:
    """Makes this the mode of each `to_static` that is not given `full_graph`."""
    return contextlib.nullcontext() if mode == DEFAULT else _setting("full_graph", mode == "ast")


def enable_to_static_guard(flag: bool) -> contextlib.AbstractContextManager[None]:
    """`sot.jit.enable_to_static(flag)` for a block, or as a decorator for a function."""
    if not isinstance(flag, bool):
        raise TypeError(f"enable_to_static_guard needs True or False, not {flag!r}")
    return _setting("to_static", flag)


def modes_of(test: Any, owner: type | None) -> tuple[str, ...]:
    return getattr(test, "_sot_modes", None) or getattr(owner, "_sot_modes", MODES)


def _limit(test: Any, mode: str) -> Any:
    test._sot_modes = (mode,)
    if isinstance(test, type) and hasattr(test, "_make_tests"):
        test._make_tests()  # type: ignore[attr-defined, unused-ignore]
    return test


def test_ast_only(test: T) -> T:
    """Run this test, or the tests of this class, in AST mode alone."""
    return _limit(test, "ast")  # type: ignore[no-any-return]


def test_sot_only(test: T) -> T:
    """Run this test, or the tests of this class, in SOT mode alone."""
    return _limit(test, "sot")  # type: ignore[no-any-return]


def test_default_mode_only(test: T) -> T:
    """Run this test, or the tests of this class, once, and choose no mode for it."""
    return _limit(test, DEFAULT)  # type: ignore[no-any-return]


for _decorator in (test_ast_only, test_sot_only, test_default_mode_only):
    vars(_decorator)["__test__"] = False  # or pytest would collect it wherever it is imported
