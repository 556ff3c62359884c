"""Geometry: a plane and a sphere are found in a cloud of points."""

import random

import numpy as np
import pyransac3d

from benchmarks.real.bits import show


def main():
    random.seed(0)
    rng = np.random.default_rng(0)
    ball = rng.normal(size=(2000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    floor = rng.uniform(-3, 3, (3000, 3)) * [1, 1, 0.005] - [0, 0, 1]
    cloud = np.vstack([ball, floor])
    show(tuple(pyransac3d.Plane().fit(cloud, thresh=0.02, maxIteration=4500)))
    show(tuple(pyransac3d.Sphere().fit(cloud, thresh=0.02, maxIteration=3000)))


if __name__ == "__main__":
    main()
