"""Agents: the equilibria of a game for two, by enumeration and by fictitious play."""

import nashpy
import numpy as np

from benchmarks.real.bits import show


def main():
    np.random.seed(0)
    game = nashpy.Game(*np.random.rand(2, 6, 6))
    show(list(game.support_enumeration()))
    show(list(game.fictitious_play(iterations=14_000))[-1])


if __name__ == "__main__":
    main()
