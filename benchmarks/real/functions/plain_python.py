"""Numerics with no array in sight. Run as a script, it times them on any Python, such as PyPy."""

import cmath
import math
import time


def bodies_on_lists(count, steps):
    places = [[math.cos(i), math.sin(2 * i), 0.1 * i] for i in range(count)]
    speeds = [[0.0, 0.0, 0.0] for _ in range(count)]
    for _ in range(steps):
        for i in range(count):
            here, speed = places[i], speeds[i]
            for j in range(i + 1, count):
                there, other = places[j], speeds[j]
                dx, dy, dz = there[0] - here[0], there[1] - here[1], there[2] - here[2]
                square = dx * dx + dy * dy + dz * dz + 0.01
                pull = 0.001 / (square * math.sqrt(square))
                speed[0] += pull * dx
                speed[1] += pull * dy
                speed[2] += pull * dz
                other[0] -= pull * dx
                other[1] -= pull * dy
                other[2] -= pull * dz
        for here, speed in zip(places, speeds):  # noqa: B905, since PyPy may be Python 3.9
            for axis in range(3):
                here[axis] += 0.01 * speed[axis]
    return places


def _entry(i, j):
    return 1.0 / ((i + j) * (i + j + 1) // 2 + i + 1)


def spectral_norm(size, rounds):
    u = [1.0] * size
    for _ in range(rounds):
        half = [sum(_entry(i, j) * x for j, x in enumerate(u)) for i in range(size)]
        before = u
        u = [sum(_entry(j, i) * x for j, x in enumerate(half)) for i in range(size)]
    return math.sqrt(u[0] / before[0])


def fft_on_lists(bits, rounds):
    size = 1 << bits
    values = [complex(math.sin(i * i), 0) for i in range(size)]
    for _ in range(rounds):
        span = size
        while span > 1:
            half, step = span // 2, cmath.exp(-2j * math.pi / span)
            for start in range(0, size, span):
                twiddle = 1 + 0j
                for k in range(start, start + half):
                    a, b = values[k], values[k + half]
                    values[k], values[k + half] = (a + b) * 0.7, (a - b) * twiddle * 0.7
                    twiddle *= step
            span = half
    return values[:8]


CASES = {bodies_on_lists: (20, 600), spectral_norm: (200, 5), fft_on_lists: (12, 10)}

if __name__ == "__main__":
    for function, arguments in CASES.items():
        times = []
        for _ in range(8):
            began = time.perf_counter()
            function(*arguments)
            times.append(time.perf_counter() - began)
        print(f"{function.__name__}: {1e3 * min(times):.1f} ms")
else:
    from ...workloads.workload import Workload

    WORKLOADS = [Workload(f.__name__, f, lambda _, given=x: given) for f, x in CASES.items()]
