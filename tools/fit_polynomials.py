"""Prints the coefficients in sot/_cfast/c/activations.inc, highest power first. Needs mpmath."""

import mpmath as mp

mp.mp.dps = 40


def exp_remainder(r):
    """exp(r) = 1 + r + r * r * this."""
    return (mp.expm1(r) - r) / r**2 if abs(r) > 1e-15 else mp.mpf(0.5)


def erf_remainder(square):
    """erf(x) = x + x * this, of x * x."""
    return mp.erf(mp.sqrt(square)) / mp.sqrt(square) - 1


def scaled_erfc(u):
    """erfc(x) = exp(-x * x) * t * this, of t - 1/2, where t = 2 / (2 + x)."""
    t = u + 0.5
    x = 2 / t - 2
    return mp.erfc(x) * mp.exp(x * x) / t


# The function, then its interval and number of terms for float32 and for float64.
FITS = [
    (exp_remainder, ([-0.347, 0.347], 5), ([-0.347, 0.347], 11)),
    (erf_remainder, ([0, 1], 7), ([0, 1], 13)),
    (scaled_erfc, ([-0.34, 0.5], 11), ([-0.44, 0.5], 26)),
]

for function, *cases in FITS:
    for digits, (interval, terms) in zip((9, 17), cases, strict=True):
        coefficients, error = mp.chebyfit(function, interval, terms, error=True)
        print(f"{function.__name__}, within {mp.nstr(error, 2)}:")
        print(", ".join(mp.nstr(value, digits) for value in coefficients))
