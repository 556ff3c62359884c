"""Padding, as layers. `padding` is one number, or a pair for each spatial axis from the last."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from .ranked import Ranked


class _PadnD(Ranked):
    def __init__(
        self,
        padding: Any,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.padding = [padding] * 2 * self._sot_rank if isinstance(padding, int) else padding
        self._mode, self.value, self._data_format, self._name = mode, value, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        has_batch = x.ndim != self._sot_rank + 1
        batch = x if has_batch else x.unsqueeze(0)
        batch = F.pad(batch, self.padding, self._mode, self.value, self._data_format)
        return batch if has_batch else batch.squeeze(0)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, mode={self._mode}, value={self.value}"


class _Constant(_PadnD):
    def __init__(
        self, padding: Any, value: float, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        _PadnD.__init__(self, padding, "constant", value, data_format, name)


class _Zero(_PadnD):
    _sot_mode = "constant"

    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        _PadnD.__init__(self, padding, self._sot_mode, 0.0, data_format, name)


class _Reflection(_Zero):
    _sot_mode = "reflect"


class _Replication(_Zero):
    _sot_mode = "replicate"


class _Circular(_Zero):
    _sot_mode = "circular"


class Pad1D(_PadnD, rank=1):
    pass


class Pad2D(_PadnD, rank=2):
    pass


class Pad3D(_PadnD, rank=3):
    pass


class ConstantPad1D(_Constant, Pad1D, rank=1):
    pass


class ConstantPad2D(_Constant, Pad2D, rank=2):
    pass


class ConstantPad3D(_Constant, Pad3D, rank=3):
    pass


class ZeroPad1D(_Zero, Pad1D, rank=1):
    pass


class ZeroPad2D(_Zero, Pad2D, rank=2):
    pass


class ZeroPad3D(_Zero, Pad3D, rank=3):
    pass


class ReflectionPad1D(_Reflection, Pad1D, rank=1):
    pass


class ReflectionPad2D(_Reflection, Pad2D, rank=2):
    pass


class ReflectionPad3D(_Reflection, Pad3D, rank=3):
    pass


class ReplicationPad1D(_Replication, Pad1D, rank=1):
    pass


class ReplicationPad2D(_Replication, Pad2D, rank=2):
    pass


class ReplicationPad3D(_Replication, Pad3D, rank=3):
    pass


class CircularPad1D(_Circular, Pad1D, rank=1):
    pass


class CircularPad2D(_Circular, Pad2D, rank=2):
    pass


class CircularPad3D(_Circular, Pad3D, rank=3):
    pass
