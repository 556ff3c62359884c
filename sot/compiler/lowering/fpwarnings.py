"""Issues the floating-point warnings that kernels noted, as NumPy would have."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from ...graph.graph import Note

_ERRORS = ("divide by zero", "overflow", "underflow", "invalid value")  # in the order of their bits


def tabulate(notes: Sequence[Note]) -> tuple[list[tuple[Any, ...]], list[Any]]:
    """The table for `warn`, and the sources of its scopes, which the table must not keep alive."""
    scopes: dict[Any, int] = {}
    table = [
        (operation, errors, filename, line, scopes.setdefault(scope, len(scopes)))
        for _, operation, errors, (filename, line, scope), _ in notes
    ]
    return table, list(scopes)


def policies(notes: Sequence[Note], callers: int | None) -> bytes | None:
    """Each note's policy, if the graph has any of its own."""
    if callers is None:
        return None
    return bytes(callers if note.policy is None else note.policy for note in notes)


def after(table: list[tuple[Any, ...]], done: int) -> list[tuple[Any, ...]]:
    """The table for when the first notes have had their warnings."""
    return [(row[0], 0, *row[2:]) for row in table[:done]] + table[done:] if done else table


def warn(table: list[tuple[Any, ...]], raised: bytes, *scopes: dict[str, Any]) -> None:
    for (operation, reported, filename, line, scope), errors in zip(table, raised, strict=False):
        for bit, error in enumerate(_ERRORS):
            if (errors & reported) >> bit & 1:
                warnings.warn_explicit(
                    f"{error} encountered in {operation}",
                    RuntimeWarning,
                    filename,
                    line,
                    module=scopes[scope].get("__name__", "<string>"),
                    registry=scopes[scope].setdefault("__warningregistry__", {}),
                )
