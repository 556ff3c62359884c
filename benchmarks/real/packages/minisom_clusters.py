"""Learning: a self-organising map of points in clusters."""

import numpy as np
from minisom import MiniSom

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(10, 16))[rng.integers(10, size=2000)] + rng.normal(0, 0.3, (2000, 16))
    som = MiniSom(20, 20, 16, sigma=3.0, learning_rate=0.5, random_seed=0)
    som.train(data, 17_000)
    show(som.get_weights(), som.distance_map())


if __name__ == "__main__":
    main()
