"""What earlier traces at one site saw, which decides what the next treats as constant."""

from __future__ import annotations

from typing import Any

from .. import _reasons as reasons
from .._errors import Unsupported

_LIKELY_FIXED = 4  # ranks, axes and numbers of coordinates


class Retrace(Exception):
    """The history has changed in a way that affects what was already traced."""


class History:
    most_specialisations = 6

    def __init__(self, has_free_sizes: bool = False) -> None:
        self.has_free_sizes = has_free_sizes  # the user has said that a width or a length varies
        self.traces = 0
        self.guesses: dict[Any, Any] = {}  # about results that depend on data, by place in the code
        self._first: dict[str, int] = {}
        self._varying: set[str] = set()
        self._first_change: int | None = None
        self._everything_varies = False
        self._specialised: dict[str, set[Any]] = {}

    def has_varied(self, name: str) -> bool:
        return name in self._varying

    def expect(self, name: str) -> None:
        """Take this int to vary from the first trace on."""
        self._varying.add(name)

    def varies(self, name: str, value: int, is_steady: bool = False) -> bool:
        """An int is constant until it changes. If another changes later, most are taken to.

        One that `is_steady` is not among those.
        """
        is_likely = self._everything_varies and abs(value) > _LIKELY_FIXED and not is_steady
        if name in self._varying or is_likely:
            return True
        if self._first.setdefault(name, value) == value:
            return False
        self._varying.add(name)
        if self._first_change is None:
            self._first_change = self.traces
        elif self._first_change != self.traces and not self._everything_varies:
            self._everything_varies = True
            raise Retrace
        return True

    def specialise(self, name: str, value: Any) -> None:
        """Permit a translation for this one value, unless there have been too many."""
        seen = self._specialised.setdefault(name, set())
        if value not in seen and len(seen) >= self.most_specialisations:
            raise Unsupported(reasons.CHANGING_CONSTANT)
        seen.add(value)
