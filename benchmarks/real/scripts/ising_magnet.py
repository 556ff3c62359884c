"""The Ising model by the Metropolis rule, over a range of temperatures."""

import numpy as np

from benchmarks.real.bits import show

np.random.seed(1)
N = 20
sweeps = 80


def energy(spins):
    return -np.sum(spins * (np.roll(spins, 1, 0) + np.roll(spins, 1, 1)))


results = {}
for T in [1.5, 2.0, 2.3, 2.6, 3.5]:
    spins = np.random.choice([-1, 1], size=(N, N))
    energies, magnets = [], []
    for sweep in range(sweeps):
        for _ in range(N * N):
            i = np.random.randint(N)
            j = np.random.randint(N)
            around = (
                spins[(i + 1) % N, j] + spins[i - 1, j] + spins[i, (j + 1) % N] + spins[i, j - 1]
            )
            change = 2 * spins[i, j] * around
            if change <= 0 or np.random.rand() < np.exp(-change / T):
                spins[i, j] *= -1
        if sweep > sweeps // 3:
            energies.append(energy(spins) / N**2)
            magnets.append(abs(spins.mean()))
    results[T] = (np.mean(energies), np.mean(magnets))
    print(f"T = {T:.1f}   E = {results[T][0]:.4f}   M = {results[T][1]:.4f}")
show(results)
