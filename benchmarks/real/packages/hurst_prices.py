"""Finance: the Hurst exponents of simulated prices, by rescaled range."""

import numpy as np
from hurst import compute_Hc

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    for _ in range(3):
        prices = np.cumprod(1 + rng.normal(0, 0.001, 50_000))
        show(compute_Hc(prices, kind="price", simplified=False))


if __name__ == "__main__":
    main()
