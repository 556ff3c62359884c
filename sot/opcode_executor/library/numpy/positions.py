"""`for index in np.ndindex(...)`, as a loop over a sequence.

NumPy's own iterator can neither say how far it has got nor start in the middle, and a loop region
needs both. So one that goes straight into a `for`, where nobody can see it, is replaced.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...._cfast.kernels.kernels import MAX_DIMS
from ...._missing import MISSING
from ....graph.symbolic import Int, Shape, SymInt, product
from ...interpreter.values import Iterator, Value
from ...protocols import containers, operators

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


class Positions:
    """The indices of an array of this shape, in C order. It is quickest within one row."""

    __slots__ = ("_leading", "_row", "_width", "shape")

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self._width, self._row = shape, shape[-1] or 1, -1
        self._leading: tuple[int, ...] = ()

    def __getitem__(self, place: int) -> tuple[int, ...]:
        row, last = divmod(place, self._width)
        if row != self._row:
            if place >= product(self.shape):  # type: ignore[operator]
                raise IndexError
            leading, rest = [], row
            for size in reversed(self.shape[:-1]):
                rest, index = divmod(rest, size)
                leading.append(index)
            self._row, self._leading = row, tuple(reversed(leading))
        return self._leading + (last,)  # noqa: RUF005, as this is faster


def _from_place(shape: tuple[int, ...], place: int) -> Any:
    iterator: Any = iter(Positions(shape))
    iterator.__setstate__(place)
    return iterator


class _Counting(Iterator):
    cls = type(_from_place((0,), 0))

    def __init__(self, shape: Shape) -> None:
        self.shape, self.place = shape, 0

    def remaining(self, t: Tracer) -> Int:
        return product(self.shape) - self.place

    def next(self, t: Tracer) -> Value:
        try:
            index = Positions(tuple(map(t.inputs.specialise, self.shape)))[self.place]
        except IndexError:
            return MISSING
        t.journal.set(self, "place", self.place + 1)
        return index

    def recipe(self) -> tuple[Value, ...]:
        return _from_place, self.shape, self.place


def ndindex(t: Tracer, args: list[Value]) -> Iterator | None:
    """None if the arguments are anything but Python's ints that can be sizes."""
    if len(args) == 1 and type(first := t.resolve(args[0])) is tuple:
        args = list(containers.items(t, first))
    shape = tuple(map(t.resolve, args))
    is_plain = 0 < len(shape) <= MAX_DIMS and all(
        type(size) in (int, SymInt) and operators.truth(t, operators.binary(t, ">=", size, 0))
        for size in shape
    )
    return _Counting(shape) if is_plain else None
