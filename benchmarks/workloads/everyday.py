"""Images, finance, networks and particles: gathers, rolls, running sums and short axes."""

import numpy as np

from .learning import normal_arrays
from .workload import Workload


def periodic_laplacian(z):
    return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1) - 4 * z


def allen_cahn(u, dt):
    return u + dt * (periodic_laplacian(u) + u - u**3)


def warp_image(image, rows, columns):
    top, left = np.floor(rows).astype(int), np.floor(columns).astype(int)
    down, right = rows - top, columns - left
    upper = image[top, left] * (1 - right) + image[top, left + 1] * right
    lower = image[top + 1, left] * (1 - right) + image[top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


def asian_option(noise):
    paths = 100 * np.exp(np.cumsum(0.0006 + 0.028 * noise, axis=1))
    payoffs = np.maximum(paths.mean(axis=1) - 100, 0)
    return payoffs.mean(), payoffs.std()


def norm_and_pool(x):
    mean, variance = x.mean(axis=(0, 2, 3), keepdims=True), x.var(axis=(0, 2, 3), keepdims=True)
    y = np.maximum((x - mean) / np.sqrt(variance + 1e-5), 0)
    batch, channels, height, width = y.shape
    return y.reshape(batch, channels, height // 2, 2, width // 2, 2).max(axis=(3, 5))


def warping_problem(rng, size=700):
    rows, columns = np.indices((size, size)) * 0.9 + 5 * rng.random((2, size, size))
    return rng.random((size, size)), rows, columns


WORKLOADS = [
    Workload("allen_cahn", allen_cahn, lambda rng: (rng.uniform(-1, 1, (512, 512)), 0.1)),
    Workload("warp_image", warp_image, warping_problem),
    Workload("asian_option", asian_option, normal_arrays((20_000, 50))),
    Workload("norm_and_pool", norm_and_pool, normal_arrays((16, 32, 56, 56), dtype=np.float32)),
]
