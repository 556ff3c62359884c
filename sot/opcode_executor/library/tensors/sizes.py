"""Follows the contents of small int tensors, so that reading `shape(x)[0]` breaks no graph."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ....ops.tensor import elementwise, joining, views, writes
from ....ops.tensor.op import Op
from ....tensor.tracing.recording import Recording, Traced
from ....tensor.tracing.symbols import Dim, replaced

_MAX_ELEMENTS = 16
_LIMIT = 2**31  # below which no int dtype that is followed wraps round

# What an operation does to arrays of Python objects, which are ints and their stand-ins.
_RULES: dict[Op, Callable[..., Any]] = {
    writes.constant: lambda data, shape, dtype: np.frombuffer(data, dtype).astype(object),
    writes.full: lambda value, shape, dtype: np.broadcast_to(value, shape),
    joining.concat: lambda *parts, axis: np.concatenate(parts, axis),
    elementwise.cast: lambda x, dtype: x,
    elementwise.add: operator.add,
    elementwise.subtract: operator.sub,
    elementwise.multiply: operator.mul,
    elementwise.floor_divide: operator.floordiv,
    elementwise.remainder: operator.mod,
    **{op: op.numpy for op in (views.index, views.reshape, views.detach) if op.numpy},
}
# These become guards, and so wait until they are read.
_COMPARISONS = {
    elementwise.equal: operator.eq,
    elementwise.not_equal: operator.ne,
    elementwise.less_than: operator.lt,
    elementwise.less_equal: operator.le,
    elementwise.greater_than: operator.gt,
    elementwise.greater_equal: operator.ge,
}


class SizeFollowing(Recording):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._known: dict[int, tuple[Traced, Any]] = {}  # by id: an array, or a comparison

    def _contents(self, value: Any) -> Any:
        if type(value) in (int, Dim):
            return np.array(value, object)
        if not isinstance(value, Traced):
            return None
        storage: Any = value._storage
        is_as_made = id(value) in self._known and not (storage.version or storage.is_written)
        return self._known[id(value)][1] if is_as_made else None

    def execute(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> tuple[Any, ...]:
        outputs = super().execute(op, inputs, attrs)
        if op in _RULES or op in _COMPARISONS:
            given = list(map(self._contents, inputs))
            if all(type(each) is np.ndarray for each in given):
                self._known[id(outputs[0])] = outputs[0], _result(op, given, attrs, outputs[0])
        return outputs

    def read(self, tensor: Any, how: str) -> Any:
        contents = self._contents(tensor)
        if callable(contents):
            if how == "__bool__":
                return contents()
        elif contents is not None:
            if how == "tolist":
                return contents.tolist()
            if contents.size == 1 and how in ("item", "__int__", "__index__", "__bool__"):
                return bool(contents.item()) if how == "__bool__" else contents.item()
        return super().read(tensor, how)


def _result(op: Op, given: list[Any], attrs: dict[str, Any], output: Traced) -> Any:
    shape, leaves = output._array.shape, list[Any]()
    replaced((shape, attrs), leaves.append)
    if not all(type(size) is int for size in shape) or Dim in map(type, leaves):
        return None
    if op in _COMPARISONS:
        is_single = all(each.size == 1 for each in given)
        return (
            functools.partial(_COMPARISONS[op], *(x.item() for x in given)) if is_single else None
        )
    if output._dtype.name not in ("int32", "int64") or output._array.size > _MAX_ELEMENTS:
        return None
    if op in (elementwise.floor_divide, elementwise.remainder) and not all(given[1].flat):
        return None
    result = np.array(_RULES[op](*given, **attrs), object).reshape(shape)
    return result if all(-_LIMIT <= each < _LIMIT for each in result.flat) else None
