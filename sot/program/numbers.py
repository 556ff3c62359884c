"""Python numbers whose values are only known when the program runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..graph.symbolic import Int, SymInt, never_negative
from ..tensor.state import state
from ..tensor.tracing.symbols import Symbolic, kind_of
from .errors import is_asked_by_sot, refusal
from .functions import BINARY, BITWISE, COMPARISONS, UNARY
from .steps import Value

if TYPE_CHECKING:
    from .builder import Builder

_KINDS = (bool, int, float, complex)
_LIKE_PYTHONS = (np.bool_, np.int64, np.float64, np.complex128)
KINDS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}  # by a dtype's `kind`


class Number(Symbolic):
    """At run time it is a real bool, int or float, so tensors treat it just as eager code does.

    `hint` is only an example. An int also has a `size`, its spelling for the rules of shapes.
    """

    __slots__ = ("_hint", "builder", "origin", "shape", "size", "value")
    __array_ufunc__ = None

    def __init__(
        self,
        builder: Builder,
        value: Value,
        hint: Any,
        size: Int | None,
        origin: tuple[Any, ...] = (),
    ) -> None:
        self.origin = origin  # the function that computes it, and the operands
        self.shape: Any = None  # of the tensor, if this is its `size`
        self.builder, self.value, self._hint, self.size = builder, value, hint, size

    if TYPE_CHECKING:

        def __add__(self, other: Any) -> Number: ...
        def __radd__(self, other: Any) -> Number: ...
        def __sub__(self, other: Any) -> Number: ...
        def __xor__(self, other: Any) -> Number: ...
        def __lt__(self, other: Any) -> Number: ...

    @property
    def hint(self) -> Any:
        return self._hint

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` is right in code that is not rewritten, such as `np.isscalar`."""
        return Number if is_asked_by_sot() else type(self._hint)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._hint, name):
            raise AttributeError(f"{type(self._hint).__name__!r} object has no attribute {name!r}")
        self._refuse()

    def __bool__(self) -> bool:
        """Tensor functions test their arguments. They go by a guess, which the program verifies."""
        builder = self.builder
        if not is_asked_by_sot():
            builder.refuse_truth("a number that depends on a tensor")
        function, *operands = self.origin or ("ne", self, 0)
        sizes: list[Any] = [x.size if type(x) is Number else x for x in operands]
        guess = bool(self._hint)
        if function in ("eq", "ne") and all(type(size) in (int, SymInt) for size in sizes):
            gap = sizes[0] - sizes[1]
            is_remainder = any(type(x) is Number and x.origin[:1] == ("mod",) for x in operands)
            # Their cases for a size of 0 are short cuts: the operations do the same, or fail.
            if (
                type(gap) is int
                or (0 in sizes and not is_remainder)
                or never_negative(gap - 1)
                or never_negative(-gap - 1)
            ):
                return bool(gap == 0 if function == "eq" else gap != 0)
            if builder.has_goodwill and -1 not in sizes:
                guess = bool(function == "eq")
        return builder.guess(builder.truth(self), guess)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self.builder.data_refusals += 1
        raise refusal(
            "this needs a number that is only known when the program runs:",
            "Use it only in arithmetic, in tensor operations and as an index",
        )

    __index__ = __int__ = __float__ = __complex__ = __hash__ = __array__ = _refuse

    def __round__(self, digits: Any = None) -> Number:
        return self.builder.number("round", self, digits)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self.__floordiv__(other), self.__mod__(other)

    def __copy__(self) -> Number:
        return self

    def __deepcopy__(self, memo: Any) -> Number:
        return self

    def __repr__(self) -> str:
        is_traced = state.recorder is self.builder and not is_asked_by_sot()
        return self.builder.show(self, "repr") if is_traced else "?"

    def __call__(self, axis: int | None = None) -> Any:
        if self.shape is None:
            raise TypeError(f"{type(self._hint).__name__!r} object is not callable")
        return self.shape if axis is None else self.shape[axis]


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        others = tuple(x.item() if type(x) in _LIKE_PYTHONS else x for x in others)
        operands = (*others, self) if is_reflected else (self, *others)
        if any(isinstance(x, np.ndarray | np.generic) for x in others):
            return self.builder.numpy(f"operator.{name}", *operands)
        return (
            self.builder.number(name, *operands) if all(map(is_number, others)) else NotImplemented
        )

    return method


for _name in (*BINARY, *BITWISE, *COMPARISONS, *UNARY):
    setattr(Number, f"__{_name.rstrip('_')}__", _operator(_name))
for _name in (*BINARY, *BITWISE):
    setattr(Number, f"__r{_name.rstrip('_')}__", _operator(_name, is_reflected=True))


def is_number(value: Any) -> bool:
    return type(value) is Number or type(value) in _KINDS


def widest_kind(*numbers: Any) -> type:
    return max(map(kind_of, numbers), key=_KINDS.index)
