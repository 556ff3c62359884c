"""Issues the floating-point warnings that kernels noted, as NumPy would have."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from ..graph.graph import Note

_ERRORS = ("divide by zero", "overflow", "underflow", "invalid value")  # in the order of their bits


def tabulate(notes: Sequence[Note]) -> tuple[list[tuple[Any, ...]], list[Any]]:
    """The table for `warn`, and the sources of its scopes, which the table must not keep alive."""
    scopes: dict[Any, int] = {}
    table = [
        (operation, errors, filename, line, scopes.setdefault(scope, len(scopes)))
        for _, operation, errors, (filename, line, scope) in notes
    ]
    return table, list(scopes)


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
