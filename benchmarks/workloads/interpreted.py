"""Code that spends its time in the interpreter. What cannot be sped up must not be slowed down."""

import numpy as np

from .workload import Workload


def interpolate(start, end, fraction):
    return start + (end - start) * fraction


def longest_collatz_run(limit):
    longest = 0
    for start in range(1, limit):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


def moving_average(signal, weight):
    smoothed = np.empty_like(signal)
    smoothed[0] = signal[0]
    for i in range(1, len(signal)):
        smoothed[i] = weight * signal[i] + (1.0 - weight) * smoothed[i - 1]
    return smoothed


WORKLOADS = [
    Workload("python_tiny", interpolate, lambda rng: (1.0, 3.0, 0.25)),
    Workload("python_loop", longest_collatz_run, lambda rng: (500,), True),
    Workload("scalar_loop", moving_average, lambda rng: (rng.random(10_000), 0.1), True),
]
