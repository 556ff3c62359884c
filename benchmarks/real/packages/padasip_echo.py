"""Estimation: adaptive filters learn an echo path, one sample at a time."""

import numpy as np
import padasip

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    history = padasip.input_from_history(rng.normal(size=50_000), 16)
    heard = history @ rng.normal(size=16) + 0.05 * rng.normal(size=len(history))
    show(padasip.filters.FilterNLMS(16, mu=0.5, w="zeros").run(heard, history))
    show(padasip.filters.FilterRLS(16, mu=0.999, w="zeros").run(heard, history))


if __name__ == "__main__":
    main()
