"""Tensors that have a type and no data."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

from .._cfast.tensors.tape import Node
from .._cfast.tensors.tensors import Storage
from ..graph.arrays import Array
from ..graph.symbolic import SymInt
from ..ops.tensor import writes
from ..tensor.core import Size, Tensor
from ..tensor.functions.properties import ElementCount
from ..tensor.state import state
from .steps import Value

if TYPE_CHECKING:
    from .builder import Builder

_SOME_HISTORY = Node(())


class StandIn:
    """Whatever else has a value in a program."""

    builder: Builder
    value: Value


class _FreeSize(Size):
    """A shape with unknown sizes. Whether it equals another is for the program to find out."""

    __slots__ = ()

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, list | tuple) or len(other) != len(self):
            return False
        return functools.reduce(operator.and_, map(operator.eq, self, other))

    def __ne__(self, other: object) -> Any:
        return (self == other) ^ True


class Placeholder(Tensor):
    """Its `stop_gradient` is only what Python sees while tracing: real tensors keep the tape."""

    __slots__ = ("_builder", "_value")  # its `__dict__` is the user's

    def __init__(self, builder: Builder, array: Array, stop_gradient: bool) -> None:
        self._builder, self._value = builder, builder.new_value()
        self._array, self._storage = array, Storage()
        self._node, self._stop_gradient = _SOME_HISTORY, stop_gradient

    @property
    def _dims(self) -> tuple[Any, ...]:
        builder = self._builder
        return tuple(
            builder.sized(builder.compute("size", self, axis), size)
            if isinstance(size, SymInt)
            else size
            for axis, size in enumerate(self._array.shape)
        )

    @property
    def shape(self) -> Size:
        is_free = any(isinstance(size, SymInt) for size in self._array.shape)
        return (_FreeSize if is_free else Size)(self._dims)

    @property
    def size(self) -> Any:
        shape = self.shape
        size = math.prod(shape)
        size = ElementCount(size) if isinstance(size, int) else size
        size.shape = shape
        return size

    @property
    def stop_gradient(self) -> bool:
        self._builder.has_read_stop_gradient = True
        return self._stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        writes.set_stop_gradient(self, stop=bool(stop))

    @property
    def inplace_version(self) -> Any:
        return self._builder.number("version", self, kind=int)

    def _read(self, how: str, convert: Any) -> Any:
        self._builder.operand(self)
        return self._builder.read(self, how)

    def __repr__(self) -> str:
        if state.recorder is self._builder:
            return self._builder.show(self, "repr")
        return f"<placeholder for {self._builder.type_of(self)}>"
