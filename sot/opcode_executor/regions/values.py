"""The values of a loop that is being translated. They hold registers, and never change.

Beside these there are tuples of values, MISSING, and the tracer's values for what is the same on
every turn. A `Source` is one of those that nothing has looked at yet.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...compiler.regions.language import Register
from ...compiler.scalars.values import Exact, Scalar, is_python
from ...graph.arrays import DTYPES, DType

Value: TypeAlias = Any
OBJECTS = np.dtype(object)  # only of the array that brings the items of a tuple from a call


class Window(NamedTuple):
    """An array. `ranks` orders its strides by size, with their signs; 0 is a repeated axis.

    `origin` and `blocks` say whose memory it is, as a `Recipe` takes them. With `items` it stands
    for a list or another sequence of Python's, whose items are of that class.
    """

    char: str
    address: Register
    shape: tuple[Register, ...]
    strides: tuple[Register, ...]
    ranks: tuple[int, ...]
    origin: Register
    blocks: Register
    is_readonly: bool = False
    items: type | None = None

    @property
    def dtype(self) -> DType:
        return DTYPES.get(self.char, OBJECTS)


class Formula:
    """An elementwise result that has no memory yet, and may never need any."""

    def __init__(
        self,
        op: Any,
        operands: Sequence[Formula | Window | Scalar],
        dtype: DType,
        shape: tuple[Register, ...],
        ranks: tuple[int, ...],
        can_warn: bool = False,
    ) -> None:
        self.op, self.operands, self.dtype, self.can_warn = op, operands, dtype, can_warn
        self.shape, self.ranks = shape, ranks
        self.size: int = 1 + sum(x.size for x in operands if type(x) is Formula)
        self.window: Window | None = None


class Either(NamedTuple):
    """A value whose type depends on the path taken. `tag` holds the code of the member it is.

    One number among the members may be `primary`: its registers always hold the value, converted.
    """

    tag: Register
    members: tuple[Value, ...]


class Slice(NamedTuple):
    start: Value
    stop: Value
    step: Value = None


class Display(NamedTuple):
    """A list that is written out where it is used, and so has no identity."""

    items: tuple[Value, ...]


class BoundMethod(NamedTuple):
    name: str
    receiver: Value


class Span(NamedTuple):
    """A range."""

    start: Register
    stop: Register
    step: Register


class Stepping(NamedTuple):
    """An iterator over a span, a window or a tuple, that has given `taken` of its `length`.

    The tuple may hold the items of a list, which Python must go on with itself.
    """

    over: Value
    taken: Register
    length: Register
    backwards: bool = False
    listed: Value = None


class Enumerating(NamedTuple):
    inner: Value
    number: Register


class Zipping(NamedTuple):
    inners: tuple[Value, ...]


ARRAYS = (Window, Formula)
ITERATORS = (Stepping, Enumerating, Zipping)
_COMPOUNDS = frozenset(
    (tuple, Scalar, Exact, Window, Either, Slice, Display, BoundMethod, Span, *ITERATORS)
)


def is_compound(value: Value) -> bool:
    return type(value) in _COMPOUNDS


def skeleton(value: Value) -> Any:
    """All of a value but which registers it has, as a key."""
    cls = type(value)
    if cls is Register:
        return value.kind
    if cls in _COMPOUNDS:
        return cls, *map(skeleton, value)
    return (cls, value) if cls in (int, str, bool) else id(value)


def walk(value: Value) -> Iterator[Value]:
    yield value
    if type(value) in _COMPOUNDS:
        for part in value:
            yield from walk(part)


def registers(value: Value) -> list[Register]:
    if type(value) in _COMPOUNDS:
        found = []
        for part in value:
            if type(part) is Register:
                found.append(part)
            elif type(part) in _COMPOUNDS:
                found += registers(part)
        return found
    return [value] if type(value) is Register else []


def rebuild(value: Value, parts: Any) -> Value:
    return tuple(parts) if type(value) is tuple else type(value)(*parts)


def with_registers(value: Value, fresh: Iterator[Register]) -> Value:
    if type(value) is Register:
        return next(fresh)
    if type(value) in _COMPOUNDS:
        return rebuild(value, [with_registers(part, fresh) for part in value])
    return value


def is_same(a: Value, b: Value) -> bool:
    return a is b or (skeleton(a) == skeleton(b) and registers(a) == registers(b))


def members(value: Value) -> tuple[Value, ...]:
    return value.members if type(value) is Either else (value,)


def is_number(value: Value) -> bool:
    return type(value) is Exact or all(type(member) is Scalar for member in members(value))


def _category(scalar: Scalar) -> tuple[int, bool]:
    return "bifc".index(scalar.dtype.kind.replace("u", "i")), not is_python(scalar.cls)


def primary(value: Value) -> Scalar | None:
    """The member that all the other numbers are converted to when they meet it."""
    numbers = [member for member in members(value) if type(member) is Scalar]
    if not numbers:
        return None
    top = max(numbers, key=_category)
    others = [number for number in numbers if number is not top]
    is_word = others and any(x.dtype == np.uint64 for x in numbers)
    return top if all(is_python(other.cls) for other in others) and not is_word else None


def canonical_ranks(strides: Sequence[int]) -> tuple[int, ...]:
    sizes = sorted({0, *map(abs, strides)})
    return tuple(sizes.index(abs(stride)) * (-1 if stride < 0 else 1) for stride in strides)
