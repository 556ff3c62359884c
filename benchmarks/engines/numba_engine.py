"""Numba: the program as written where it compiles, and explicit loops where it does not."""

from typing import Any, ClassVar

import numba
import numpy as np
from numba import prange

from ..workloads import everyday, learning
from ..workloads.loops import networks, sequences, tables
from .engine import Engine, Function, helpers_of, with_globals


def softmax(x):
    out = np.empty_like(x)
    for row in prange(len(x)):
        exponentials = np.exp(x[row] - x[row].max())
        out[row] = exponentials / exponentials.sum()
    return out


def layer_norm(x, gain, bias):
    out = np.empty_like(x)
    for row in prange(len(x)):
        mean = np.float32(x[row].mean())
        deviation = np.float32(np.sqrt(x[row].var() + 1e-5))
        for column in range(x.shape[1]):
            out[row, column] = gain[column] * (x[row, column] - mean) / deviation + bias[column]
    return out


def kmeans(points, centres, iterations):
    labels = np.empty(len(points), np.intp)
    for _ in range(iterations):
        for i in prange(len(points)):
            nearest = np.inf
            for k in range(len(centres)):
                distance = 0.0
                for axis in range(points.shape[1]):
                    distance += (points[i, axis] - centres[k, axis]) ** 2
                if distance < nearest:
                    nearest = distance
                    labels[i] = k
        sums, counts = np.zeros_like(centres), np.zeros((len(centres), 1))
        for i in range(len(points)):
            counts[labels[i], 0] += 1
            for axis in range(points.shape[1]):
                sums[labels[i], axis] += points[i, axis]
        centres = sums / counts
    return centres, labels


def allen_cahn(u, dt):
    out, (height, width) = np.empty_like(u), u.shape
    for i in prange(height):
        above, below = (i + height - 1) % height, (i + 1) % height
        for j in range(width):
            around = u[above, j] + u[below, j] + u[i, j - 1] + u[i, j + 1 - width]
            out[i, j] = u[i, j] + dt * (around - 4 * u[i, j] + u[i, j] - u[i, j] ** 3)
    return out


def warp_image(image, rows, columns):
    out = np.empty_like(rows)
    for i in prange(len(rows)):
        for j in range(rows.shape[1]):
            top, left = int(np.floor(rows[i, j])), int(np.floor(columns[i, j]))
            down, right = rows[i, j] - top, columns[i, j] - left
            upper = image[top, left] * (1 - right) + image[top, left + 1] * right
            lower = image[top + 1, left] * (1 - right) + image[top + 1, left + 1] * right
            out[i, j] = upper * (1 - down) + lower * down
    return out


def asian_option(noise):
    payoffs = np.empty(len(noise))
    for path in prange(len(noise)):
        prices = 100 * np.exp(np.cumsum(0.0006 + 0.028 * noise[path]))
        payoffs[path] = max(prices.mean() - 100, 0)
    return payoffs.mean(), payoffs.std()


def norm_and_pool(x):
    batch, channels, height, width = x.shape
    out = np.empty((batch, channels, height // 2, width // 2), x.dtype)
    for k in prange(channels):
        mean, deviation = x[:, k].mean(), np.sqrt(x[:, k].var() + 1e-5)
        for image, i, j in np.ndindex(batch, height // 2, width // 2):
            largest = x[image, k, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].max()
            out[image, k, i, j] = max((largest - mean) / deviation, 0)
    return out


def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for item in range(len(weights)):
        weight, value = weights[item], values[item]
        for room in range(capacity, weight - 1, -1):
            if best[room - weight] + value > best[room]:
                best[room] = best[room - weight] + value
    return best


def fnv_hash(data):
    digest = np.uint64(0xCBF29CE484222325)
    for byte in data:
        digest = (digest ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    return digest


def convolve_channels(images, weights):
    size, _, channels, filters = weights.shape
    count, height, width, _ = images.shape
    out = np.zeros((count, height - size + 1, width - size + 1, filters), np.float32)
    for image in prange(count):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                for row, column, channel in np.ndindex(size, size, channels):
                    pixel = images[image, i + row, j + column, channel]
                    for k in range(filters):
                        out[image, i, j, k] += pixel * weights[row, column, channel, k]
    return out


def max_pool(images):
    count, height, width, channels = images.shape
    out = np.empty((count, height // 2, width // 2, channels), images.dtype)
    for i in prange(height // 2):
        for j in range(width // 2):
            for image in range(count):
                for k in range(channels):
                    out[image, i, j, k] = images[
                        image, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2, k
                    ].max()
    return out


class Numba(Engine):
    rewrites: ClassVar = {
        learning.softmax: softmax,
        learning.layer_norm: layer_norm,
        learning.kmeans: kmeans,
        everyday.allen_cahn: allen_cahn,
        everyday.warp_image: warp_image,
        everyday.asian_option: asian_option,
        everyday.norm_and_pool: norm_and_pool,
        tables.knapsack: knapsack,
        sequences.fnv_hash: fnv_hash,
        networks.convolve_channels: convolve_channels,
        networks.max_pool: max_pool,
    }
    parallel: ClassVar[bool] = False

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        helpers = {name: self.compile(helper, ()) for name, helper in helpers_of(function).items()}
        return numba.njit(with_globals(function, **helpers), parallel=self.parallel)


ENGINE = Numba
