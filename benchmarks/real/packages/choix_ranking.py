"""Statistics: the strengths of players from their games, by two of choix's methods."""

import choix
import numpy as np

from benchmarks.real.bits import show


def main():
    np.random.seed(0)
    players = 50
    strength = np.random.normal(size=players)
    pairs = [np.random.choice(players, 2, replace=False) for _ in range(7500)]
    games = [tuple(choix.compare(pair, strength, rank=True)) for pair in pairs]
    show(choix.ilsr_pairwise(players, games, alpha=0.01), choix.mm_pairwise(players, games))


if __name__ == "__main__":
    main()
