"""A moving-average trading rule, tried day by day for several pairs of windows."""

import math
from dataclasses import dataclass, field

import numpy as np

from benchmarks.real.bits import show


@dataclass
class Account:
    cash: float = 10_000.0
    shares: int = 0
    trades: list = field(default_factory=list)

    def trade(self, day, count, price):
        self.cash -= count * price + 1.0
        self.shares += count
        self.trades.append({"day": day, "count": count, "price": price})


def run(prices, short, long):
    account, worth = Account(), []
    for day in range(long, len(prices)):
        fast = np.mean(prices[day - short : day])
        slow = np.mean(prices[day - long : day])
        if fast > slow and account.shares == 0:
            account.trade(day, math.floor(account.cash / prices[day]), prices[day])
        elif fast < slow and account.shares > 0:
            account.trade(day, -account.shares, prices[day])
        worth.append(account.cash + account.shares * prices[day])
    returns = np.diff(worth) / worth[:-1]
    drawdown = np.max(1 - worth / np.maximum.accumulate(worth))
    return {
        "sharpe": returns.mean() / returns.std() * math.sqrt(252),
        "drawdown": drawdown,
        "trades": len(account.trades),
    }


def main():
    np.random.seed(42)
    prices = [100.0]
    for _ in range(5000):
        prices.append(prices[-1] * math.exp(np.random.normal(0.0003, 0.012)))
    prices = np.array(prices)
    results = {
        (short, long): run(prices, short, long)
        for short in (5, 10, 15, 20, 30)
        for long in (50, 80, 100, 150, 200)
    }
    for windows, result in sorted(results.items(), key=lambda item: -item[1]["sharpe"])[:3]:
        print(windows, ", ".join(f"{name} {value:.3g}" for name, value in result.items()))
    show(results)


if __name__ == "__main__":
    main()
