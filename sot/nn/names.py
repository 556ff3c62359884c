"""Numbers the names of layers and parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

_counts: dict[str, int] = {}


def next_number(key: str) -> int:
    number = _counts.get(key, 0)
    _counts[key] = number + 1
    return number


def generate(key: str) -> str:
    return f"{key}_{next_number(key)}"


@contextlib.contextmanager
def guard() -> Iterator[None]:
    """Count from 0 again, so that a model built twice has the same names twice."""
    before = _counts.copy()
    _counts.clear()
    try:
        yield
    finally:
        _counts.clear()
        _counts.update(before)
