"""Results in Paddle's form, for programs that import sot as `paddle`."""

from __future__ import annotations

import sys
from typing import Any

from ..program.steps import substitute
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor


def stands_for_paddle() -> bool:
    return sys.modules.get("paddle") is sys.modules["sot"]


class _AlsoATensor:
    """A number that a program computed. Paddle gives a tensor, so callers use its methods."""

    __slots__ = ()

    def item(self) -> Any:
        return self.real

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(to_tensor(self.item()), name)


class _Int(_AlsoATensor, int):
    __slots__ = ()


class _Float(_AlsoATensor, float):
    __slots__ = ()


def with_tensor_methods(result: Any) -> Any:
    kinds: dict[type, Any] = {int: _Int, float: _Float}
    return substitute(result, lambda leaf: kinds[type(leaf)](leaf) if type(leaf) in kinds else leaf)


def flat(leaves: list[Any]) -> Any:
    """What Paddle's loaded layer returns: a list of tensors, or the only one."""
    kept = (leaf for leaf in leaves if isinstance(leaf, Tensor | int | float))
    tensors = [leaf if isinstance(leaf, Tensor) else to_tensor(leaf) for leaf in kept]
    return tensors[0] if len(tensors) == 1 else tensors
