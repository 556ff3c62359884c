"""Ints that vary between calls, as polynomials, so that equal sizes are usually spelt alike."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

_serials = itertools.count()


class Symbol:
    """An int that is read at the start of each call. `hint` is its value in the traced call."""

    __slots__ = ("hint", "is_size", "origin", "serial")

    def __init__(self, origin: Any, hint: int, is_size: bool) -> None:
        self.origin, self.hint, self.is_size = origin, hint, is_size
        self.serial = next(_serials)

    def __lt__(self, other: Symbol) -> bool:
        return self.serial < other.serial


Terms: TypeAlias = dict[tuple[Symbol, ...], int]


class SymInt:
    """A polynomial that is not a constant. `==` compares spellings and assumes nothing."""

    __slots__ = ("_hash", "hint", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.hint = sum(term_hints(terms))
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SymInt) and self.terms == other.terms

    def __add__(self, other: Int) -> Int:
        terms = dict(self.terms)
        for symbols, factor in _terms(other).items():
            terms[symbols] = terms.get(symbols, 0) + factor
        return _simplest(terms)

    def __mul__(self, other: Int) -> Int:
        terms: Terms = {}
        for (left, a), (right, b) in itertools.product(self.terms.items(), _terms(other).items()):
            symbols = tuple(sorted(left + right))
            terms[symbols] = terms.get(symbols, 0) + a * b
        return _simplest(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Int:
        return self * -1

    def __sub__(self, other: Int) -> Int:
        return self + -other

    def __rsub__(self, other: int) -> Int:
        return -self + other

    def __repr__(self) -> str:
        return " + ".join(
            "*".join(
                [str(factor)] * (factor != 1 or not symbols) + [str(s.origin) for s in symbols]
            )
            for symbols, factor in self.terms.items()
        )


Int: TypeAlias = "int | SymInt"
Shape: TypeAlias = "tuple[Int, ...]"


def _terms(value: Int) -> Terms:
    return value.terms if isinstance(value, SymInt) else {(): value}


def _simplest(terms: Terms) -> Int:
    terms = {symbols: factor for symbols, factor in terms.items() if factor}
    return SymInt(terms) if any(terms) else terms.get((), 0)


def term_hints(terms: Terms) -> Iterable[int]:
    for symbols, factor in terms.items():
        for symbol in symbols:
            factor *= symbol.hint
        yield factor


def new_symbol(origin: Any, value: int, is_size: bool = False) -> SymInt:
    return SymInt({(Symbol(origin, value, is_size),): 1})


def hint(value: Int) -> int:
    return value.hint if isinstance(value, SymInt) else value


def product(values: Iterable[Int]) -> Int:
    return math.prod(values)  # type: ignore[type-var, unused-ignore]


def never_negative(value: Int) -> bool:
    """Whether its form alone shows this."""
    if not isinstance(value, SymInt):
        return value >= 0
    return all(
        factor >= 0 and all(symbol.is_size for symbol in symbols)
        for symbols, factor in value.terms.items()
    )


def divide_exactly(dividend: Int, divisor: Int) -> Int | None:
    """The quotient, if the divisor is one term that divides every term of the dividend."""
    (common, common_factor), *others = _terms(divisor).items()
    if others or not common_factor:
        return None
    terms: Terms = {}
    for symbols, factor in _terms(dividend).items():
        rest = list(symbols)
        for symbol in common:
            if symbol not in rest:
                return None
            rest.remove(symbol)
        if factor % common_factor:
            return None
        terms[tuple(rest)] = factor // common_factor
    return _simplest(terms)
