"""Calls, objects and generators: the Python that a frame hook slows most. It times itself."""

import sys
import time
from collections import Counter


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    @property
    def norm(self):
        return abs(self.x) + abs(self.y)


def collatz(n):
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        yield n


def walk(steps):
    here = Point(0, 0)
    for step in range(steps):
        here += Point(step % 3 - 1, step % 5 - 2)
    return here.norm


began = time.perf_counter()
print(fib(32))
lengths = Counter()
for start in range(1, 20_000):
    lengths[sum(1 for _ in collatz(start))] += 1
print(lengths.most_common(1), sum(walk(500) for _ in range(1500)))
print(time.perf_counter() - began, file=sys.stderr)
