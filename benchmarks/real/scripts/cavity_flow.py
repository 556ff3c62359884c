"""Flow in a box under a sliding lid, by stream function and vorticity."""

import numpy as np

from benchmarks.real.bits import show

n = 65
h = 1 / (n - 1)
viscosity = 0.01
dt = 0.002
psi = np.zeros((n, n))
w = np.zeros((n, n))
residuals = []

for step in range(1, 1501):
    for _ in range(20):
        psi[1:-1, 1:-1] = 0.25 * (
            psi[2:, 1:-1] + psi[:-2, 1:-1] + psi[1:-1, 2:] + psi[1:-1, :-2] + h**2 * w[1:-1, 1:-1]
        )

    w[0, :] = -2 * psi[1, :] / h**2
    w[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
    w[:, 0] = -2 * psi[:, 1] / h**2
    w[:, -1] = -2 * psi[:, -2] / h**2

    u, v = np.gradient(psi, h)
    dw_dy, dw_dx = np.gradient(w, h)
    old = w.copy()
    diffusion = (
        old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] - 4 * old[1:-1, 1:-1]
    ) / h**2
    w[1:-1, 1:-1] += dt * (viscosity * diffusion - (u * dw_dx - v * dw_dy)[1:-1, 1:-1])

    residuals.append(np.abs(w - old).max())
    if step % 500 == 0:
        print(f"step {step}  residual {residuals[-1]:.3e}  vortex {psi.min():.5f}")
    if residuals[-1] < 1e-8:
        break
show(psi, residuals)
