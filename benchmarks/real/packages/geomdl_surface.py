"""Geometry: a NURBS surface is fitted to a grid of points, and then evaluated."""

import numpy as np
from geomdl import fitting

from benchmarks.real.bits import show


def main():
    side = np.linspace(-2, 2, 16)
    points = [(float(x), float(y), float(np.sin(x * y))) for x in side for y in side]
    surface = fitting.approximate_surface(points, 16, 16, 3, 3)
    surface.sample_size = 200
    show(np.array(surface.evalpts))


if __name__ == "__main__":
    main()
