"""Stands for a NULL: an unbound local, an empty cell or stack slot, an absent key or attribute."""

from typing import Any


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


MISSING: Any = _Missing()
