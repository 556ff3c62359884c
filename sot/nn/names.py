"""Numbers the names of layers and parameters."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Iterator

_scopes: list[dict[str, Iterator[int]]] = [collections.defaultdict(itertools.count)]


def generate(key: str) -> str:
    return f"{key}_{next(_scopes[-1][key])}"


@contextlib.contextmanager
def guard() -> Iterator[None]:
    """Count from 0 again, so that a model built twice has the same names twice."""
    _scopes.append(collections.defaultdict(itertools.count))
    try:
        yield
    finally:
        _scopes.pop()
