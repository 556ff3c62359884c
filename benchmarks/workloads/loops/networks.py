"""Convolution and pooling, written as loops over windows."""

import numpy as np

from .sizes import sized


def convolve_windows(image, kernel):
    size = kernel.shape[0]
    out = np.empty((image.shape[0] - size + 1, image.shape[1] - size + 1))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = np.sum(image[i : i + size, j : j + size] * kernel)
    return out


def convolve_channels(images, weights):
    size = weights.shape[0]
    count, height, width, _ = images.shape
    out = np.empty((count, height - size + 1, width - size + 1, weights.shape[3]), np.float32)
    for i in range(out.shape[1]):
        for j in range(out.shape[2]):
            patch = images[:, i : i + size, j : j + size, :, np.newaxis]
            out[:, i, j, :] = np.sum(patch * weights[np.newaxis], axis=(1, 2, 3))
    return out


def max_pool(images):
    count, height, width, channels = images.shape
    out = np.empty((count, height // 2, width // 2, channels), images.dtype)
    for i in range(height // 2):
        for j in range(width // 2):
            out[:, i, j, :] = np.max(
                images[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2, :], axis=(1, 2)
            )
    return out


def batch(rng, size):
    return rng.random((4, size, size, 8), np.float32)


WORKLOADS = [
    *sized(
        convolve_windows, lambda rng, size: (rng.random((size, size)), rng.random((5, 5))), 16, 120
    ),
    *sized(
        convolve_channels,
        lambda rng, size: (batch(rng, size), rng.random((3, 3, 8, 16), np.float32)),
        12,
        48,
    ),
    *sized(max_pool, lambda rng, size: (batch(rng, size),), 24, 160),
]
