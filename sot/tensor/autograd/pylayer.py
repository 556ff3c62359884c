"""Operations whose forward and backward the user writes.

The tracer simulates this file, since it calls the user's code. `custom.py` has its node.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._cfast.tensors.tensors import TensorBase
from . import custom, history, packing
from .errors import check_version
from .modes import is_grad_enabled, no_grad


class PyLayerContext:
    """What `forward` leaves for `backward`. Any attribute may be set on it."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._versions: list[tuple[Any, int]] = []
        self._without_gradient: tuple[Any, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Any) -> None:
        if packing.is_packing():
            packed = [packing.Packed(x, history.edge(x)) for x in tensors_in(tensors)]
            self._saved, self._versions = _with_tensors(tensors, iter(packed)), []
        else:
            self._saved = tensors
            self._versions = [(x, x.inplace_version) for x in tensors_in(tensors)]

    def saved_tensor(self) -> tuple[Any, ...]:
        for tensor, version in self._versions:
            check_version(tensor.inplace_version, version)
        return self._saved if self._versions else _unpacked(self._saved)

    def mark_non_differentiable(self, *outputs: Any) -> None:
        self._without_gradient += outputs

    def mark_not_inplace(self, *outputs: Any) -> None:
        """An input that `forward` returns always keeps its own history, as this asks."""

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an output that got no gradient is given zeros, rather than None."""
        self._materialize = value


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, TensorBase) else []


def _like(sequence: Any, items: list[Any]) -> Any:
    return type(sequence)(*items) if hasattr(sequence, "_fields") else type(sequence)(items)


def _with_tensors(value: Any, tensors: Iterator[Any]) -> Any:
    if isinstance(value, (list, tuple)):
        return _like(value, [_with_tensors(item, tensors) for item in value])
    return next(tensors) if isinstance(value, TensorBase) else value


def _unpacked(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return _like(value, [_unpacked(item) for item in value])
    if not isinstance(value, packing.Packed):
        return value
    tensor = value.unpack()
    tensor._node, tensor._stop_gradient = value.node, value.node is None
    return tensor


class PyLayer:
    """Subclass it with static methods `forward(ctx, ...)` and `backward(ctx, *grads)`."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *grads: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        context = PyLayerContext()
        with no_grad():
            result = cls.forward(context, *args, **kwargs)
        if not is_grad_enabled():
            return result
        inputs, outputs = tensors_in([args, list(kwargs.values())]), tensors_in(result)
        options = cls.__name__, context._without_gradient, context._materialize
        attached = custom.attach(cls, context, inputs, outputs, *options)
        return _with_tensors(result, iter(attached))
