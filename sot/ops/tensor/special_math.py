"""The special functions that NumPy lacks, on float64 vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._cfast.kernels.neural import UFUNCS

_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6  # B2, B4 and so on
_EPSILON = 2.0**-53


def _each(function: Callable[[float], float], x: Any) -> Any:
    return np.fromiter(map(function, x.tolist()), float, x.size)


def _is_pole(x: Any) -> Any:
    return (x <= 0) & (x == np.floor(x))


def log_gamma(x: Any) -> Any:
    is_infinite = _is_pole(x) | (x > 2.5e305)  # where `math.lgamma` raises
    return np.where(is_infinite, np.inf, _each(math.lgamma, np.where(is_infinite, 1, x)))


def polygamma(x: Any, n: int) -> Any:
    """By the asymptotic series, once the recurrence has moved the argument to where that holds."""
    is_negative, shift = x < 0, 12 + n
    start = np.where(is_negative, 1 - x, x)
    y, factorial = start + shift, float(math.factorial(n))
    total = (factorial / n / y**n if n else -np.log(y)) + factorial / 2 / y ** (n + 1)
    for k, bernoulli in enumerate(_BERNOULLI, 1):
        total += (
            bernoulli * math.factorial(2 * k + n - 1) / math.factorial(2 * k) / y ** (2 * k + n)
        )
    for step in reversed(range(shift)):
        total += factorial / (start + step) ** (n + 1)
    total *= (-1) ** (n + 1)
    if is_negative.any():
        total[is_negative] = _reflected(total[is_negative], x[is_negative], n)
    return total


def _reflected(at_one_minus_x: Any, x: Any, n: int) -> Any:
    """By the reflection formula, in which each derivative of a cotangent is a polynomial of it."""
    derivative = np.polynomial.Polynomial([0, 1])
    for _ in range(n):
        derivative = derivative.deriv() * np.polynomial.Polynomial([-np.pi, 0, -np.pi])
    result = (-1) ** n * at_one_minus_x - np.pi * derivative(1 / np.tan(np.pi * (x - np.rint(x))))
    return np.where(_is_pole(x), np.inf if n % 2 else np.nan, result)


def inverse_erf(x: Any) -> Any:
    """Winitzki's approximation, which is good to three digits, then steps of Halley's method."""
    size = np.abs(x)
    logarithm = np.log1p(-size) + np.log1p(size)
    middle = 2 / (np.pi * 0.147) + logarithm / 2
    guess = np.sqrt(np.sqrt(middle * middle - logarithm / 0.147) - middle)
    y = np.where(size < 0.01, size * (math.sqrt(math.pi) / 2), guess)
    is_tail = size > 0.999  # where `erf` is too near to 1 to tell the error
    for _ in range(3):
        error = UFUNCS["erf"](y) - size
        error[is_tail] = (1 - size[is_tail]) - _each(math.erfc, y[is_tail])
        step = error * np.exp(y * y) * (math.sqrt(math.pi) / 2)
        y -= step / (1 + y * step)
    return np.copysign(np.where(size == 1, np.inf, y), x)


def bessel(x: Any, order: int, scaled: bool) -> Any:
    """The modified function of the first kind, or that times `exp(-abs(x))`."""
    size = np.abs(x)
    near, far = np.minimum(size, 20), np.maximum(size, 20)
    power_series = asymptotic_series = 1.0
    for k in range(40, 0, -1):
        power_series = 1 + power_series * (near * near) / (4 * k * (k + order))
        asymptotic_series = (
            1 + asymptotic_series * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) / far
        )
    small = power_series * (near / 2) ** order / math.factorial(order)
    large = asymptotic_series / np.sqrt(2 * np.pi * far)
    if scaled:
        small *= np.exp(-near)
    else:
        large = np.where(far == np.inf, np.inf, large * np.exp(far))
    result = np.where(size <= 20, small, large)
    return np.copysign(result, x) if order % 2 else result


def _lower_series(a: Any, x: Any) -> Any:
    total = term = 1 / a
    while (term > total * _EPSILON).any():
        term = term * x / (a := a + 1)
        total = total + term
    return total


def _upper_fraction(a: Any, x: Any) -> Any:
    """Legendre's continued fraction, by Lentz's method."""
    b = x + 1 - a
    c, d = np.full_like(b, np.inf), 1 / b
    total, is_moving, k = d, np.ones(b.shape, bool), 0
    while is_moving.any():
        k += 1
        numerator, b = k * (a - k), b + 2
        c, d = b + numerator / c, 1 / (b + numerator * d)
        total = np.where(is_moving, total * c * d, total)
        is_moving &= np.abs(c * d - 1) > 4 * _EPSILON
    return total


def incomplete_gamma(a: Any, x: Any, upper: bool) -> Any:
    """Regularised. Each method finds the smaller of the two tails, and so keeps its digits."""
    is_lower, is_huge = x < a + 1, a > 1e6
    tail = np.exp(a * np.log(x) - x - log_gamma(a))
    for method, is_used in (_lower_series, is_lower), (_upper_fraction, ~is_lower):
        chosen = is_used & ~is_huge & (tail > 0)
        tail[chosen] *= method(a[chosen], x[chosen])
    # Those would take thousands of steps, where Wilson and Hilferty's cube root is all but normal.
    score = (np.cbrt(x / a) - 1 + 1 / (9 * a)) * np.sqrt(4.5 * a)
    tail[is_huge] = _each(math.erfc, np.where(is_lower, -score, score)[is_huge]) / 2
    tail[(x == np.inf) & np.isfinite(a)] = 0
    return np.where((a < 0) | (x < 0), np.nan, np.where(is_lower == upper, 1 - tail, tail))
