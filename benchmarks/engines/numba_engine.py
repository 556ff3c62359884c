"""Numba: the program as written where it compiles, and explicit loops where it does not."""

from typing import Any, ClassVar

import numba
import numpy as np
from numba import prange

from ..workloads import learning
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


class Numba(Engine):
    rewrites: ClassVar = {
        learning.softmax: softmax,
        learning.layer_norm: layer_norm,
        learning.kmeans: kmeans,
    }
    parallel: ClassVar[bool] = False

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        helpers = {name: self.compile(helper, ()) for name, helper in helpers_of(function).items()}
        return numba.njit(with_globals(function, **helpers), parallel=self.parallel)


ENGINE = Numba
