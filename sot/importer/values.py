"""What stands for one of Paddle's values during translation, besides a placeholder.

Paddle computes sizes with small tensors. We follow those by value, so that they become arithmetic
on numbers, and do not cut the program's blocks in two.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..graph.symbolic import SymInt
from ..ops.tensor import writes
from ..program.builder import needed_builder
from ..program.numbers import Number, widest_kind
from ..program.shapes import unknown_size
from ..program.steps import TensorType
from ..tensor.core import Tensor
from ..tensor.dtypes import numpy_dtype
from ..tensor.functions.arguments import shape_of
from ..tensor.functions.conversion import to_tensor

LONGEST_KNOWN = 16
EXAMPLE_SIZE = 960  # stands for a free size: it has many factors, and room for many poolings


class Known(NamedTuple):
    """A tensor of one axis or none, as numbers. Only ints and bools may be the program's."""

    items: tuple[Any, ...]
    dtype: str
    ndim: int


class Growing(NamedTuple):
    """A list of tensors whose length is only known when the program runs, and is then a tuple."""

    operand: Any


def known(items: Sequence[Any], dtype: str, ndim: int) -> Known:
    """Constants are converted to the dtype."""
    if not any(type(item) is Number for item in items):
        items = [_converted(item, dtype) for item in items]
    return Known(tuple(items), dtype, ndim)


def _converted(number: Any, dtype: str) -> Any:
    kind = numpy_dtype(dtype)
    if kind.kind == "i" and kind.itemsize == 8:  # the largest, read as a float, is one too large
        number = min(int(number), 2**63 - 1)
    return kind.type(number).item()


def as_tensor(value: Any) -> Any:
    if type(value) is list:
        return list(map(as_tensor, value))
    if type(value) is not Known:
        return value
    if not value.ndim:
        return writes.full(value.items[0], shape=(), dtype=numpy_dtype(value.dtype))
    return to_tensor(list(value.items), value.dtype)


def as_ints(value: Any) -> Any:
    """Of a tensor, a list of tensors or an attribute."""
    if type(value) is list:
        return tuple(item for part in value for item in as_ints(part))
    if type(value) is Known:
        return tuple(item if type(item) is Number else int(item) for item in value.items)
    return None if value is None else shape_of(value)


def as_int(value: Any) -> Any:
    (item,) = as_ints(value)
    return item


def as_scalar(value: Any) -> Any:
    """A number if it is known, and otherwise a tensor without axes."""
    if type(value) is Known:
        (value,) = value.items
    return value.reshape([]) if isinstance(value, Tensor) else value


def placeholder_of(kind: TensorType, stop_gradient: bool = True) -> Any:
    shape = tuple(unknown_size(EXAMPLE_SIZE) if size is None else size for size in kind.shape)
    return needed_builder().placeholder(numpy_dtype(kind.dtype), shape, stop_gradient)


def _type_of(value: Any) -> TensorType:
    if type(value) is Known:
        return TensorType(value.dtype, (len(value.items),) * value.ndim)
    return needed_builder().type_of(value)


def _is_followed(a: Any, b: Any) -> bool:
    are_known = type(a) is Known and type(b) is Known
    return are_known and _type_of(a) == _type_of(b) and numpy_dtype(a.dtype).kind in "biu"


def either(a: Any, b: Any) -> Any:
    """A new stand-in for a value that is one of two, as after a branch."""
    builder = needed_builder()
    if type(a) is Growing and type(b) is Growing:
        return Growing(builder.new_value())
    if _is_followed(a, b):
        kinds = map(widest_kind, a.items, b.items)
        return a._replace(items=tuple(builder.new_number(kind) for kind in kinds))
    first, second = _type_of(a), _type_of(b)
    if (first.dtype, len(first.shape)) != (second.dtype, len(second.shape)):
        raise ValueError(f"one value is {first} on one path and {second} on another")
    return builder.either(*(placeholder_of(_type_of(x)) if type(x) is Known else x for x in (a, b)))


def covers(stand_in: Any, value: Any) -> bool:
    """Whether what later steps assume of the stand-in is true of the value."""
    if type(stand_in) is Growing or type(value) is Growing:
        return type(stand_in) is type(value)
    if type(stand_in) is Known:
        return _is_followed(stand_in, value)
    kind, sizes = _type_of(value), stand_in._array.shape
    return (
        kind.dtype == stand_in._dtype.name
        and len(kind.shape) == len(sizes)
        and all(type(a) is SymInt or a == b for a, b in zip(sizes, kind.shape, strict=True))
    )


def operands(values: Sequence[Any], stand_ins: Sequence[Any]) -> tuple[Any, ...]:
    """The values as a region hands them on, each in the form of its stand-in."""
    parts: list[Any] = []
    for value, stand_in in zip(values, stand_ins, strict=True):
        if type(stand_in) is Known:
            parts += value.items
        else:
            parts.append(value.operand if type(value) is Growing else as_tensor(value))
    return needed_builder().operand(tuple(parts))  # type: ignore[no-any-return]
