"""Paddle's tensor arrays, which stand for the lists that a loop appends to."""

from __future__ import annotations

from typing import Any

from ...program.builder import needed_builder
from ...program.numbers import Number
from ...program.steps import TensorType
from ...tensor.core import Tensor
from ..table import Int, Raw, rule
from ..values import Growing, Known, placeholder_of


def _with_free_sizes(declared: TensorType) -> Any:
    """Paddle declares the sizes of just one item."""
    return placeholder_of(declared._replace(shape=(None,) * len(declared.shape)))


def _length(items: Growing) -> Number:
    builder = needed_builder()
    length = builder.number("len", items.operand, kind=int)
    length.origin = "len", items.operand
    return length


rule("create_array")(lambda: Growing(()))


@rule("array_length")
def _(items: Raw) -> Known:
    return Known((_length(items),), "int64", 1)


@rule("array_write")
def _(items: Raw, x: Tensor, position: Int) -> Growing:
    compute, old = needed_builder().compute, items.operand
    if type(position) is Number and position.origin == ("len", old):
        return Growing(compute("concatenate", old, (x,)))
    position = needed_builder().number("position", position, _length(items) + 1, kind=int)
    head = compute("concatenate", compute("getitem", old, slice(position)), (x,))
    return Growing(compute("concatenate", head, compute("getitem", old, slice(position + 1, None))))


@rule("array_read slice_array_dense")
def _(items: Raw, position: Int, declared: Any) -> Any:
    builder, item = needed_builder(), _with_free_sizes(declared)
    builder.define(builder.value_of(item), items.operand, position, function="getitem")
    return item


@rule("array_to_tensor")
def _(items: Raw, axis: int, use_stack: bool, declared: Any) -> Any:
    name = "sot.stack" if use_stack else "sot.concat"
    return needed_builder().define_by_library(_with_free_sizes(declared), name, items.operand, axis)
