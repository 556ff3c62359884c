"""Lists that grow within a region, and whose length is therefore only known at run time.

Such a list stays the user's own object. One `Items` in it stands for any number of items.
"""

from __future__ import annotations

from typing import Any, NoReturn

from ..program.builder import Builder, needed_builder
from ..program.errors import refusal
from ..program.numbers import Number
from ..program.placeholders import StandIn


def refuse_list_use(*_: Any) -> NoReturn:
    raise refusal(
        "the length of this list depends on a tensor, and one program cannot use it this way:",
        "Use append, pop, len, an index, `for`, sum, sot.stack or sot.concat",
    )


class Items(StandIn):
    """At run time, a tuple of tensors, numbers or tuples that are like `element`."""

    def __init__(self, builder: Builder, element: Any) -> None:
        self.builder, self.value, self.element = builder, builder.new_value(), element

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        refuse_list_use()

    __bool__ = __getitem__ = __neg__ = __lt__ = __gt__ = __matmul__ = __pow__ = refuse_list_use
    __add__ = __sub__ = __mul__ = __truediv__ = refuse_list_use
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = refuse_list_use


def has_items(value: Any) -> bool:
    return type(value) is list and any(type(item) is Items for item in value)


def element_of(item: Any) -> Any:
    return item.element if isinstance(item, Items) else item


def pack(builder: Builder, items: list[Any]) -> Any:
    """The operand for all that the list holds, as a tuple."""
    parts: list[Any] = []
    for item in items:
        if isinstance(item, Items):
            parts.append(item)
        elif parts and isinstance(parts[-1], tuple):
            parts[-1] += (item,)
        else:
            parts.append((item,))
    packed = builder.operand(parts[0] if parts else ())
    for part in parts[1:]:
        packed = builder.compute("concatenate", packed, part)
    return packed


def length_of(items: list[Any]) -> Number:
    builder = needed_builder()
    return builder.number("len", pack(builder, items), kind=int)
