"""Machine learning and statistics: broadcasting, reductions and matrix products."""

import numpy as np

from .workload import Workload


def softmax(x):
    exponentials = np.exp(x - x.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def layer_norm(x, gain, bias):
    mean = x.mean(axis=-1, keepdims=True)
    variance = ((x - mean) ** 2).mean(axis=-1, keepdims=True)
    return gain * (x - mean) / np.sqrt(variance + 1e-5) + bias


def pairwise_distances(x, y):
    return np.sqrt(((x[:, None, :] - y[None, :, :]) ** 2).sum(axis=-1))


def kmeans(points, centres, iterations):
    for _ in range(iterations):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(len(centres))])
    return centres, labels


def blas_network(x, hidden_weights, output_weights):
    """Nearly all the time goes to BLAS, so there is nothing to gain and something to lose."""
    return np.maximum(x @ hidden_weights, 0.0) @ output_weights


def normal_arrays(*shapes, dtype=np.float64):
    return lambda rng: tuple(rng.standard_normal(shape, dtype=dtype) for shape in shapes)


def clustering_problem(rng):
    points = rng.standard_normal((10_000, 8))
    return points, points[:10].copy(), 5


WORKLOADS = [
    Workload("softmax", softmax, normal_arrays((2048, 1000), dtype=np.float32)),
    Workload("layer_norm", layer_norm, normal_arrays((2048, 768), 768, 768, dtype=np.float32)),
    Workload("pairwise_distances", pairwise_distances, normal_arrays((500, 16), (500, 16))),
    Workload("kmeans", kmeans, clustering_problem),
    Workload("blas_network", blas_network, normal_arrays((512, 768), (768, 768), (768, 512))),
]
