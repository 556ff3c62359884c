"""What a node can do, and how each goes into a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy._core import umath

from .._cfast.kernels.kernels import Kernel
from .._cfast.kernels.neural import UFUNCS
from ..graph.arrays import Array, DType
from ..graph.symbolic import Int

# The links of a chain, for the accumulator as first and as second operand, and their cost.
_LINKS: dict[np.ufunc, tuple[str, str, int]] = {
    np.add: ("add", "add", 1),
    np.subtract: ("subtract", "subtract from", 1),
    np.multiply: ("multiply", "multiply", 1),
    np.divide: ("divide", "divide into", 8),
    np.negative: ("negate", "", 1),
    np.absolute: ("absolute", "", 1),
    np.square: ("square", "", 1),
    np.sqrt: ("sqrt", "", 12),
    UFUNCS["relu"]: ("relu", "", 1),
    UFUNCS["relu_gradient"]: ("gate", "gate of", 1),
}
_CHEAP_PREFIXES = (
    *("bitwise", "logical", "less", "greater", "equal", "not_", "max", "min", "is"),
    *("relu", "hard", "floor", "ceil", "rint", "trunc", "sign", "clip", "conj"),
)
# NumPy computes these one element at a time, so that even short arrays repay threads.
_SLOW_LOOPS = {np.sin, np.cos, np.hypot, np.logaddexp, np.floor_divide, np.fmod}


def is_ours(ufunc: np.ufunc) -> bool:
    return ufunc is UFUNCS.get(ufunc.__name__)


def is_numpys(ufunc: np.ufunc) -> bool:
    """Or one of ours, which is as safe on any thread."""
    return ufunc is getattr(umath, ufunc.__name__, None) or is_ours(ufunc)


class Elementwise:
    """Computes each output element from the input elements at the same index."""

    cost = 2  # of one element, in additions
    links: Sequence[str] = ()  # how it joins a chain, if it can
    dense_inputs: Sequence[int] = ()  # the inputs that its loop cannot take as one repeated value

    def add_to(self, kernel: Kernel, lanes: list[int], note: int) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return type(self).__name__.lower()


class Copy(Elementwise):
    def add_to(self, kernel: Kernel, lanes: list[int], note: int) -> None:
        kernel.add_copy(lanes)


class Cast(Elementwise):
    dense_inputs = (0,)

    def __init__(self, source: DType, target: DType) -> None:
        self.source, self.target = source, target

    def add_to(self, kernel: Kernel, lanes: list[int], note: int) -> None:
        kernel.add_cast(self.source, self.target, lanes, note)


class Where(Elementwise):
    dense_inputs = (0,)

    def __init__(self, dtype: DType) -> None:
        self.itemsize = dtype.itemsize

    def add_to(self, kernel: Kernel, lanes: list[int], note: int) -> None:
        kernel.add_where(self.itemsize, lanes)


class Loop(Elementwise):
    """One of a ufunc's inner loops. All but plain float arithmetic is borrowed, for its bits."""

    def __init__(
        self, ufunc: np.ufunc, index: int, dense_inputs: Sequence[int] = (), is_shared: bool = False
    ) -> None:
        self.ufunc, self.index, self.dense_inputs = ufunc, index, dense_inputs
        self.needs_caller = not (is_shared or is_numpys(ufunc))  # it may keep state in that thread
        chars = set(ufunc.types[index]) - set("->")
        if ufunc in _LINKS and chars in ({"f"}, {"d"}):
            first, second, self.cost = _LINKS[ufunc]
            self.links = (first, second)
        elif ufunc in (np.add, np.subtract, np.multiply, np.square):
            self.cost = 24 if "e" in chars else 4
        elif (
            (ufunc in _SLOW_LOOPS and "d" in chars)
            or (ufunc is np.exp and "D" in chars)
            or is_shared
        ):
            self.cost = 100
        elif not ufunc.__name__.startswith(_CHEAP_PREFIXES):
            self.cost = 24 if chars & set("efdFD") else 4

    def add_to(self, kernel: Kernel, lanes: list[int], note: int) -> None:
        kernel.add_loop(self.ufunc, self.index, lanes, note, self.needs_caller)

    def __repr__(self) -> str:
        return self.ufunc.__name__


class Roll:
    """Copies its input, rolled by a shift along each axis."""

    def __init__(self, shifts: Sequence[Int]) -> None:
        self.shifts = shifts

    def __repr__(self) -> str:
        return "roll"


class Take:
    """Reads its last input, the table, at the int64 indices that the others hold for its axes."""

    cost = 8
    links: Sequence[str] = ()

    def __init__(self, axes: int) -> None:
        self.dense_inputs = range(axes)

    def __repr__(self) -> str:
        return "take"


class Reduce:
    """Folds neighbouring axes of its input, which is visited in `order`."""

    cost = 2

    def __init__(self, loop: Loop, order: Sequence[int], axes: Sequence[int]) -> None:
        self.loop, self.order, self.axes = loop, order, axes

    def add_to(self, kernel: Kernel, dtype: DType, lane: int, buffer: int, note: int) -> None:
        ufunc, index = self.loop.ufunc, self.loop.index
        float_sum = ufunc is np.add and dtype.kind == "f"
        kernel.add_reduction(ufunc, index, dtype.itemsize, lane, buffer, note, float_sum)

    def __repr__(self) -> str:
        return f"{self.loop}.reduce"


class Result(NamedTuple):
    """What a call returns: an array of the graph, an object that the guards go on with, or both."""

    array: Array | None = None
    source: Any = None


class Call:
    """Calls a function, and checks its result or, if it returns a tuple, a list of them."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Array | Any],
        keywords: tuple[str, ...],
        results: Result | list[Result],
        guess: Any = None,
    ) -> None:
        self.function, self.args, self.keywords = function, args, keywords
        self.results, self.guess = results, guess
        self.name = getattr(function, "__name__", "call")

    def each_result(self) -> list[Result]:
        return self.results if isinstance(self.results, list) else [self.results]

    def __repr__(self) -> str:
        return self.name


class Reveal:
    """Hands its input, a scalar, to the guards as this source. Without one, they just run."""

    def __init__(self, source: Any = None) -> None:
        self.source = source

    def __repr__(self) -> str:
        return "reveal"


class Prebuilt:
    """What a pass puts in place of several nodes, and which makes its own work for the plan."""

    def build(self, memory: Any) -> Any:
        raise NotImplementedError


class Routine:
    """A C function of `c/routine.h`, which is given the node's inputs, then its outputs.

    `refusal` is the error to raise if it refuses its input.
    """

    def __init__(
        self,
        name: str,
        address: int,
        options: Sequence[Int] = (),
        refusal: tuple[type[Exception], str] | None = None,
    ) -> None:
        self.name, self.address, self.options, self.refusal = name, address, options, refusal

    def __repr__(self) -> str:
        return self.name


COPY = Copy()
