"""Finance: the schedules and rates of return of a book of loans."""

import numpy as np
import numpy_financial as npf

from benchmarks.real.bits import show


def main():
    rng, figures = np.random.default_rng(0), []
    for _ in range(2000):
        rate, months, amount = rng.uniform(0.002, 0.01), rng.integers(12, 48), rng.uniform(1e3, 1e5)
        payment = npf.pmt(rate, months, amount)
        interest = npf.ipmt(rate, np.arange(1, months + 1), months, amount)
        flows = np.r_[-0.98 * amount, np.full(months, -payment)]
        implied = npf.rate(months, payment, amount, 0)
        figures.append((interest.sum(), npf.irr(flows), npf.npv(0.004, flows), implied))
    show(figures)


if __name__ == "__main__":
    main()
