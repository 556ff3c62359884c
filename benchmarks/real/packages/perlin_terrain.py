"""Images: a height map of Perlin noise at two scales."""

import numpy as np
from perlin_noise import PerlinNoise

from benchmarks.real.bits import show


def main():
    hills, rocks, side = PerlinNoise(octaves=4, seed=1), PerlinNoise(octaves=16, seed=2), 180
    places = [[i / side, j / side] for i in range(side) for j in range(side)]
    show(np.array([hills(place) + 0.25 * rocks(place) for place in places]))


if __name__ == "__main__":
    main()
