"""Functions that are long to trace, or that leave translated code very often."""

import io
import logging
import math

import numpy as np

from ...workloads.workload import Workload

_log = logging.Logger("progress", logging.INFO)
_log.addHandler(logging.StreamHandler(io.StringIO()))


def logged_array(u):
    for _ in range(20):
        u += 1
        _log.info("%s", u)
    return u


def _partition(keys, tags, low, high):
    pivot, edge = keys[high], low
    for k in range(low, high + 1):
        if keys[k] <= pivot:
            keys[edge], keys[k] = keys[k], keys[edge]
            tags[edge], tags[k] = tags[k], tags[edge]
            edge += 1
    return edge - 1


def _quicksort(keys, tags, low, high):
    if low < high:
        middle = _partition(keys, tags, low, high)
        _quicksort(keys, tags, low, middle - 1)
        _quicksort(keys, tags, middle + 1, high)


def recursive_sort(keys):
    tags = np.arange(len(keys))
    _quicksort(keys, tags, 0, len(keys) - 1)
    return keys, tags


def recursive_masks(x, y, depth=0):
    total = np.zeros(x.shape)
    for k in (1.0, 2.0, 3.0):
        for _ in range(4):
            x, y = np.where(x > y, x - y * 0.3, x + 0.1), np.sqrt(np.maximum(x * y + k, 0)) / 2
        hit = (x * 1000).astype(int) % 3 == int(k) - 1
        if depth < 3 and np.any(hit):
            np.place(total, hit, recursive_masks(np.extract(hit, x), np.extract(hit, y), depth + 1))
    return total + x


def _loop_of(lines):
    scope = {"math": math}
    body = "".join(f"        {line}\n" for line in lines)
    exec(f"def loop(x):\n    for i in range(100):\n{body}    return x", scope)
    return scope["loop"]


_BRANCHES = [f"if x[{i % 10}] > {i}: x[{(i + 1) % 10}] = x[{i % 7}] * 0.5" for i in range(1000)]
# Each of these variables is an int on some turns and a NumPy float on others.
_MIXED = [f"a{j} = max(0, x[i] - {j})" for j in range(12)]
_MIXED.append(f"x[i] = math.hypot({', '.join(f'a{j}' for j in range(12))})")

WORKLOADS = [
    Workload("logged_array", logged_array, lambda rng: (np.zeros(400_000),)),
    Workload("recursive_sort", recursive_sort, lambda rng: (rng.random(10_000),)),
    Workload("recursive_masks", recursive_masks, lambda rng: tuple(rng.random((2, 300_000)))),
    Workload("long_loop_body", _loop_of(_BRANCHES), lambda rng: (np.arange(100.0),)),
    Workload("mixed_arguments", _loop_of(_MIXED), lambda rng: (np.arange(100.0),)),
]
