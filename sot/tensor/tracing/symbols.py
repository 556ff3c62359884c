"""Stand-ins for Python numbers that change between the calls of one graph."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from ...graph.symbolic import Int, SymInt
from ...guards.recorder import Guards
from ...guards.sources import Source


class Symbolic:
    """Tensor functions hand one to `apply` untouched, as an input or within an attribute."""

    __slots__ = ()

    @property
    def hint(self) -> Any:
        """Its value in the call that is being traced."""
        raise NotImplementedError


def kind_of(value: Any) -> type:
    """The type of a value, or of the number that it stands for."""
    return type(value.hint if isinstance(value, Symbolic) else value)


class Scalar(Symbolic):
    """A float or complex number. It can only be an operation's input."""

    __slots__ = ("source",)

    def __init__(self, source: Source) -> None:
        self.source = source

    @property
    def hint(self) -> Any:
        return self.source.value


class Real(Scalar):
    """A float that is computed from sizes. Arithmetic on it is done by the guard program."""

    __slots__ = ("guards",)

    def __init__(self, source: Source, guards: Guards) -> None:
        self.source, self.guards = source, guards

    def __float__(self) -> float:
        return float(self.guards.pin_equal(self.source))

    def __int__(self) -> int:
        return int(computed(self.guards, int, self))

    def __hash__(self) -> int:
        return hash(float(self))

    def __round__(self, digits: Any = None) -> Any:
        return computed(self.guards, round, self, digits)

    def __repr__(self) -> str:
        return repr(self.hint)


def _by_guards(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: Real | Dim, *others: Any) -> Any:
        if not all(isinstance(other, int | float | Dim | Scalar) for other in others):
            return NotImplemented
        operands = (*others, self) if is_reflected else (self, *others)
        return computed(self.guards, function, *operands)

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Real, f"__{_name}__", _by_guards(getattr(operator, _name)))
    setattr(Real, f"__r{_name}__", _by_guards(getattr(operator, _name), is_reflected=True))
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "abs"):
    setattr(Real, f"__{_name}__", _by_guards(getattr(operator, _name)))
for _name, _function in (("bool", bool), ("floor", math.floor), ("ceil", math.ceil)):
    setattr(Real, f"__{_name}__", _by_guards(_function))


def computed(guards: Guards, function: Callable[..., Any], *operands: Any) -> Any:
    """A pure function of numbers, which each call of the graph applies anew. A truth is assumed."""

    def source(operand: Any) -> Source:
        if isinstance(operand, Dim):
            return guards.boxed(operand.value)
        if type(operand) is tuple:
            return guards.pack(list(map(source, operand)))
        return operand.source if isinstance(operand, Scalar) else guards.constant(operand)

    result = guards.call(function, *map(source, operands))
    if type(result.value) is int and abs(result.value) < 2**62:
        return Dim(guards.symbol(guards.unboxed(result)), guards)
    if type(result.value) is float:
        guards.pin_type(result)
        return Real(result, guards)
    return guards.pin_equal(result)


def _arithmetic(compute: Callable[[Guards, Int, Int], Any], name: str) -> tuple[Any, Any]:
    """A method and its reflection."""

    def method(self: Dim, other: Any, swap: bool = False) -> Any:
        if isinstance(other, float):
            return _by_guards(getattr(operator, name), swap)(self, other)
        if not isinstance(other, int | Dim):
            return NotImplemented
        pair = (self.value, other.value if isinstance(other, Dim) else other)[:: -1 if swap else 1]
        result = compute(self.guards, *pair)
        return Dim(result, self.guards) if isinstance(result, SymInt) else result

    return method, lambda self, other: method(self, other, swap=True)


class Dim(Symbolic):
    """An int. Whatever is concluded from it becomes a guard."""

    __slots__ = ("guards", "value")

    def __init__(self, value: SymInt, guards: Guards) -> None:
        self.value, self.guards = value, guards

    @property
    def hint(self) -> int:
        return self.value.hint

    def __index__(self) -> int:
        self.guards.equal(self.value, self.hint)
        return self.hint

    def __bool__(self) -> bool:
        return not self.guards.equal(self.value, 0)

    def __hash__(self) -> int:
        return hash(int(self))

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __round__(self, digits: Any = None) -> Any:
        return self if digits is None else computed(self.guards, round, self, digits)

    __truediv__ = _by_guards(operator.truediv)
    __rtruediv__ = _by_guards(operator.truediv, is_reflected=True)
    __pow__ = _by_guards(operator.pow)

    def __repr__(self) -> str:
        return str(self.hint)

    __add__, __radd__ = _arithmetic(lambda _, a, b: a + b, "add")
    __sub__, __rsub__ = _arithmetic(lambda _, a, b: a - b, "sub")
    __mul__, __rmul__ = _arithmetic(lambda _, a, b: a * b, "mul")
    __floordiv__, __rfloordiv__ = _arithmetic(Guards.floor_divide, "floordiv")
    __mod__, __rmod__ = _arithmetic(Guards.modulo, "mod")
    __ge__, __le__ = _arithmetic(Guards.at_least, "ge")
    __lt__, __gt__ = _arithmetic(lambda guards, a, b: not guards.at_least(a, b), "lt")
    __eq__ = _arithmetic(Guards.equal, "eq")[0]


def replaced(structure: Any, replace: Callable[[Any], Any]) -> Any:
    """Nested tuples, lists and dicts, with `replace` applied to all else."""
    if type(structure) is dict:
        return {key: replaced(item, replace) for key, item in structure.items()}
    if type(structure) in (tuple, list):
        return type(structure)([replaced(item, replace) for item in structure])
    return replace(structure)
