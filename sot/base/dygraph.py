"""Eager execution, under its older name."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from ..jit.switches import switches
from ..tensor import methods as _methods  # noqa: F401
from ..tensor.autograd.modes import no_grad
from ..tensor.functions.conversion import to_tensor as to_variable
from ..tensor.places import CPU, check_place

__all__ = ["guard", "no_grad", "to_variable"]
__dir__ = __all__.copy


@contextlib.contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Run the block eagerly, and then restore the earlier mode."""
    check_place(place or CPU)
    before, switches.static_mode = switches.static_mode, False
    try:
        yield
    finally:
        switches.static_mode = before
