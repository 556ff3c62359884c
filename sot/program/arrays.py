"""NumPy arrays and scalars whose contents are only known when the program runs.

One comes from `Tensor.numpy`, or from giving NumPy a traced size. The program makes the same NumPy
calls between its blocks, so the results are NumPy's own.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..graph.symbolic import SymInt, hint
from ..tensor import dtypes
from ..tensor.core import Tensor
from . import numpy_calls
from .errors import is_asked_by_sot, refusal
from .numbers import KINDS, Number
from .placeholders import StandIn
from .shapes import unknown_size
from .steps import Value, leaves_of, substitute

if TYPE_CHECKING:
    from .builder import Builder

_MAX_LISTED = 64


class TracedArray(StandIn):
    """`example` has its type, dtype and rank, and its sizes too if those are `known`."""

    __array_ufunc__ = None  # so that `ndarray + traced` comes to us

    def __init__(self, builder: Builder, value: Value, example: Any, known: bool) -> None:
        self.builder, self.value = builder, value
        self.example, self.known = example, known or not example.ndim
        self.dtype, self.ndim = example.dtype, example.ndim

    @classmethod
    def of(cls, builder: Builder, tensor: Tensor) -> TracedArray:
        shape = builder.twin(tensor)._array.shape
        value = builder.compute("library", "Tensor.numpy", (tensor,), {}, None)
        example = np.broadcast_to(np.ones((), tensor._dtype), [hint(size) for size in shape])
        return cls(builder, value, example, SymInt not in map(type, shape))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return TracedArray if is_asked_by_sot() else type(self.example)

    @property
    def shape(self) -> tuple[Any, ...]:
        if self.known:
            return tuple(self.example.shape)
        builder, sizes = self.builder, enumerate(self.example.shape)
        return tuple(
            builder.sized(builder.compute("size", self, i), unknown_size(n)) for i, n in sizes
        )

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def T(self) -> Any:
        return numpy_call(self.builder, "ndarray.transpose", self)

    def item(self) -> Number:
        return self.builder.number("item", self, kind=KINDS[self.dtype.kind])

    def tolist(self) -> Any:
        if not self.known or self.size > _MAX_LISTED:
            self._refuse()
        return [row.tolist() for row in self] if self.ndim else self.item()

    def as_tensor(self) -> Tensor:
        builder, sizes = self.builder, self.example.shape
        shape = sizes if self.known else tuple(map(unknown_size, sizes))
        tensor = builder.placeholder(dtypes.numpy_dtype(self.dtype), shape, True)
        return builder.define_by_library(tensor, "sot.to_tensor", self)  # type: ignore[no-any-return]

    def as_operand(self) -> Any:
        """What tensor operations take it for: a NumPy scalar counts as a Python number."""
        return self.item() if isinstance(self.example, np.generic) else self.as_tensor()

    def __len__(self) -> int:
        return len(self.example) if self.known else self._refuse()

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))  # type: ignore[index]

    def __getattr__(self, name: str) -> Any:
        if f"ndarray.{name}" in numpy_calls.CALLS:
            return functools.partial(numpy_call, self.builder, f"ndarray.{name}", self)
        if name.startswith("_") or not hasattr(self.example, name):
            raise AttributeError(
                f"{type(self.example).__name__!r} object has no attribute {name!r}"
            )
        self._refuse()

    def __bool__(self) -> NoReturn:
        self.builder.refuse_truth("an array that depends on a tensor")

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise refusal(
            "this needs the contents of an array, which are unknown while tracing:",
            "Keep to arithmetic and NumPy's common functions, or to operations on tensors",
        )

    __index__ = __int__ = __float__ = __complex__ = __hash__ = __array__ = __round__ = _refuse

    def __repr__(self) -> str:
        return "?" if is_asked_by_sot() else self.builder.show(self, "repr")


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: TracedArray, *others: Any) -> Any:
        operands = (*others, self) if is_reflected else (self, *others)
        if others and isinstance(others[0], Tensor) and not name.endswith("item"):
            if name in numpy_calls.IN_PLACE:
                return NotImplemented  # so Python tries the plain operator
            operation = numpy_calls.CALLS[f"operator.{name}"]
            return operation(*(self.as_operand() if x is self else x for x in operands))
        return numpy_call(self.builder, f"operator.{name}", *operands)

    return method


for _name in (*numpy_calls.BINARY, *numpy_calls.IN_PLACE, *numpy_calls.OTHERS):
    setattr(TracedArray, f"__{_name.rstrip('_')}__", _operator(_name))
for _name in numpy_calls.BINARY:
    setattr(TracedArray, f"__r{_name.rstrip('_')}__", _operator(_name, is_reflected=True))


def is_traced(value: Any) -> bool:
    return type(value) is Number or type(value) is TracedArray


def numpy_call(builder: Builder, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Add one of `numpy_calls.CALLS` to the program."""
    args, kwargs = substitute((args, kwargs), _spelt_out)
    if "out" in kwargs or any(isinstance(leaf, Tensor) for leaf in leaves_of((args, kwargs))):
        raise refusal(
            "NumPy is given a traced value, and also a tensor or an array to write to:",
            "Call `numpy()` on the tensor, and assign the result",
        )
    tried = args
    if name.endswith("etitem"):  # the example of an index need not be in range
        key = args[1] if type(args[1]) is tuple else (args[1],)
        tried = (args[0], tuple(_first_index(part) for part in key), *args[2:])
    with np.errstate(all="ignore"):
        example = numpy_calls.call(name, *substitute((tried, kwargs), _example))
    operands = substitute((args, kwargs), lambda leaf: constant(builder, leaf))
    value = builder.compute("numpy", name, *operands)
    word = name.partition(".")[2]
    is_elementwise = isinstance(numpy_calls.CALLS[name], np.ufunc) or (
        name.startswith("operator.") and word != "getitem"
    )
    known = all(x.known for x in leaves_of(args) if type(x) is TracedArray) and (
        is_elementwise
        or not (
            word in numpy_calls.SIZED_BY_VALUES.split()
            or any(map(is_traced, leaves_of((args[1:], kwargs))))
        )
    )

    def stand_in(example: Any, value: Value) -> Any:
        if isinstance(example, list | tuple):
            parts = enumerate(example)
            return type(example)(
                stand_in(x, builder.compute("getitem", value, i)) for i, x in parts
            )
        if isinstance(example, np.ndarray | np.generic):
            return TracedArray(builder, value, example, known)
        return None if example is None else builder.new_number(type(example), value)

    return stand_in(example, value)


def constant(builder: Builder, value: Any) -> Any:
    """The operand for a real array or NumPy scalar. Each run gets a copy of its own."""
    is_array = type(value) is np.ndarray
    if not (is_array or issubclass(type(value), np.generic)) or value.dtype not in dtypes.BY_NUMPY:
        return value
    shape = value.shape if is_array else None
    return builder.compute("array", value.tobytes(), value.dtype.name, shape)


def _spelt_out(leaf: Any) -> Any:
    """As plain data, which can be saved."""
    if isinstance(leaf, list | tuple):  # such as a shape
        return substitute((list if isinstance(leaf, list) else tuple)(leaf), _spelt_out)
    return np.dtype(leaf).name if isinstance(leaf, type | np.dtype) else leaf


def _first_index(part: Any) -> Any:
    is_int = is_traced(part) and np.asarray(_example(part)).dtype.kind in "iu"
    return _example(part) * 0 if is_int else part


def _example(leaf: Any) -> Any:
    if type(leaf) is TracedArray:
        return leaf.example.copy()  # which the call may write to
    return leaf.hint if type(leaf) is Number else leaf
