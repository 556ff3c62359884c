"""A damped wave on a membrane, written as such scripts are: the time loop is at module level."""

import numpy as np

n, steps = 600, 750
dx, dt, speed, damping = 1 / n, 0.5 / n, 1.0, 0.3
x, y = np.meshgrid(np.linspace(0, 1, n), np.linspace(0, 1, n))
u = np.exp(-300 * ((x - 0.4) ** 2 + (y - 0.5) ** 2))
v = np.zeros_like(u)

t = 0.0
for step in range(steps):
    laplacian = (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    ) / dx**2
    v[1:-1, 1:-1] += dt * (speed**2 * laplacian - damping * v[1:-1, 1:-1])
    u += dt * v
    t += dt
    if step % 250 == 0:
        print(f"t = {t:.3f}  energy = {np.sum(v**2)!r}")

print(repr(u.sum()))
