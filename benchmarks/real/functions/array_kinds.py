"""Uncommon kinds of array, and array code that gains less than the hardware allows."""

import numpy as np

from ...workloads.workload import Workload


def half_precision(table, indices, offsets):
    pooled = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
    for bag in range(len(offsets) - 1):
        for k in range(offsets[bag], offsets[bag + 1]):
            pooled[bag] += table[indices[k]]
    return pooled


def record_fields(orders):
    stock = 0
    for i in range(len(orders)):
        if orders[i]["amount"] + stock >= 0:
            stock += orders[i]["amount"]
            orders[i]["paid"] = orders[i]["amount"] * orders[i]["price"]
    return orders["paid"], stock


def zero_dim_array(y, tolerance):
    for _ in range(15_000):
        step = 1e-4 * y * (1 - y)
        if np.max(np.abs(step) / (tolerance + np.abs(y))) < 1:
            y = y + step
    return y


def masked_update_in_loop(x):
    for _ in range(1000):
        gap = np.abs(x[:, None] - x)
        gap[gap > 0] = 1.0 / gap[gap > 0]
        x = x + 1e-9 * np.triu(gap, 1).sum(axis=1)
    return x


def int_chain(a, b):
    return np.clip(a, 2, 10) * 4 + b * 3 + 9


def masked_means(values, radius):
    means = np.zeros(200)
    for i in range(200):
        means[i] = values[(radius >= i / 200) & (radius < (i + 1) / 200)].mean()
    return means


def weighted_histogram(values, weights):
    return np.histogram(values, 500, weights=weights)[0]


def column_sweep(a, b, c):
    for k in range(1, a.shape[2]):
        c[:, :, k] = c[:, :, k] * (1.0 / (b[:, :, k] - c[:, :, k - 1] * a[:, :, k]))
    return c


def large_sweeps(a, b):
    for _ in range(5):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[1:-1, 1:-1] = 0.25 * (b[:-2, 1:-1] + b[2:, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:])
    return a[::50]


def pixels(n):
    escapes = np.zeros((n, n), np.int64)
    for i in range(n):
        for j in range(n):
            x, y, k = 0.0, 0.0, 0
            while k < 100 and x * x + y * y < 4:
                x, y, k = x * x - y * y + i * 3 / n - 2, 2 * x * y + j * 2 / n - 1, k + 1
            escapes[i, j] = k
    return escapes


def small_einsum(matrices, vectors):
    return np.einsum("nij,nj->ni", matrices, vectors)


def stack_last(a, b):
    return np.stack([a * 2, b + 1, a - b], axis=-1)


def _bags(rng):
    offsets = np.r_[0, rng.integers(1, 12, 6000).cumsum()]
    table = rng.normal(size=(5000, 16)).astype(np.float16)
    return table, rng.integers(0, 5000, offsets[-1]), offsets


def _orders(rng):
    orders = np.zeros(30_000, [("amount", "i8"), ("price", "f8"), ("paid", "f8")])
    orders["amount"], orders["price"] = rng.integers(-9, 10, len(orders)), rng.random(len(orders))
    return (orders,)


WORKLOADS = [
    Workload("half_precision", half_precision, _bags),
    Workload("record_fields", record_fields, _orders),
    Workload("zero_dim_array", zero_dim_array, lambda rng: (np.full(3, 0.1), np.asarray(1e-6))),
    Workload("masked_update_in_loop", masked_update_in_loop, lambda rng: (rng.random(100),)),
    Workload("int_chain", int_chain, lambda rng: tuple(rng.integers(0, 1000, (2, 1000, 1000)))),
    Workload("masked_means", masked_means, lambda rng: tuple(rng.random((2, 100_000)))),
    Workload("weighted_histogram", weighted_histogram, lambda rng: tuple(rng.random((2, 400_000)))),
    Workload("column_sweep", column_sweep, lambda rng: tuple(rng.random((3, 64, 64, 60)) + 2)),
    Workload("large_sweeps", large_sweeps, lambda rng: tuple(rng.random((2, 2500, 2500)))),
    Workload("pixels", pixels, lambda rng: (150,)),
    Workload(
        "small_einsum",
        small_einsum,
        lambda rng: (rng.random((200_000, 3, 3)), rng.random((200_000, 3))),
    ),
    Workload("stack_last", stack_last, lambda rng: tuple(rng.random((2, 500_000)))),
]
