"""Finance: prices, implied volatilities and deltas over a surface of options."""

import numpy as np
from vollib.black_scholes import black_scholes
from vollib.black_scholes.greeks.analytical import delta
from vollib.black_scholes.implied_volatility import implied_volatility

from benchmarks.real.bits import show


def main():
    surface = []
    for years in np.linspace(0.25, 2, 120):
        for strike in np.linspace(80, 125, 200):
            price = black_scholes("c", 100, strike, years, 0.02, 0.2 + np.log(strike / 100) ** 2)
            volatility = implied_volatility(price, 100, strike, years, 0.02, "c")
            surface.append((volatility, delta("c", 100, strike, years, 0.02, volatility)))
    show(np.array(surface))


if __name__ == "__main__":
    main()
