"""The base of the layers that come in a version for sequences, for images and for volumes."""

from __future__ import annotations

import types
from typing import Any

from ..layer import Layer

_FORMATS = "NCL", "NCHW", "NCDHW"


class Ranked(Layer):
    """`class Pad1D(_Pad, rank=1)` has the constructor of `_Pad`, with "NCL" as the default."""

    _sot_rank = 2

    def __init_subclass__(cls, rank: int | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if rank is not None:
            cls._sot_rank, old = rank, cls.__init__
            defaults = tuple(
                _FORMATS[rank - 1] if x in _FORMATS else x for x in old.__defaults__ or ()
            )
            new = types.FunctionType(old.__code__, old.__globals__, None, defaults, old.__closure__)
            new.__kwdefaults__, new.__annotations__ = old.__kwdefaults__, old.__annotations__
            cls.__init__ = new  # type: ignore[method-assign]
