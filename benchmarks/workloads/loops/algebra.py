"""Factorisations, triangular solves, rank updates and sparse products."""

import numpy as np

from .sizes import sized


def forward_substitution(lower, b):
    x = np.empty_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


def cholesky(matrix):
    a = matrix.copy()
    for i in range(a.shape[0]):
        for j in range(i):
            a[i, j] -= a[i, :j] @ a[j, :j]
            a[i, j] /= a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
    return np.tril(a)


def lu_pivoting(matrix):
    a = matrix.copy()
    n = len(a)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            row = a[k].copy()
            a[k] = a[pivot]
            a[pivot] = row
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            a[i, k + 1 :] -= a[i, k] * a[k, k + 1 :]
    return a


def gram_schmidt(vectors):
    q = vectors.copy()
    for i in range(len(q)):
        q[i] /= np.linalg.norm(q[i])
        for j in range(i + 1, len(q)):
            q[j] -= np.dot(q[i], q[j]) * q[i]
    return q


def rank_update(c, a, alpha, beta):
    c = c.copy()
    for i in range(a.shape[0]):
        c[i, : i + 1] *= beta
        for k in range(a.shape[1]):
            c[i, : i + 1] += alpha * a[i, k] * a[: i + 1, k]
    return c


def triple_loop(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = 0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total
    return c


def thomas(below, diagonal, above, rhs):
    n = len(rhs)
    c, d = np.zeros(n), np.zeros(n)
    c[0], d[0] = above[0] / diagonal[0], rhs[0] / diagonal[0]
    for i in range(1, n):
        scale = diagonal[i] - below[i] * c[i - 1]
        c[i] = above[i] / scale
        d[i] = (rhs[i] - below[i] * d[i - 1]) / scale
    for i in range(n - 2, -1, -1):
        d[i] -= c[i] * d[i + 1]
    return d


def sparse_slices(row, column, value, x):
    y = np.empty(len(row) - 1)
    for i in range(len(y)):
        y[i] = value[row[i] : row[i + 1]] @ x[column[row[i] : row[i + 1]]]
    return y


def sparse_elements(row, column, value, x):
    y = np.zeros(len(row) - 1)
    for i in range(len(y)):
        for k in range(row[i], row[i + 1]):
            y[i] += value[k] * x[column[k]]
    return y


def self_energies(green, coupling, phonons):
    energies, atoms = green.shape[:2]
    sigma = np.zeros_like(green)
    for e in range(energies):
        for w in range(phonons.shape[0]):
            for atom in range(atoms):
                for i in range(3):
                    if e - w >= 0:
                        left = green[e - w, atom] @ coupling[atom, i]
                        right = coupling[atom, i] * phonons[w, atom, i]
                        sigma[e, atom] += left @ right
    return sigma


def definite(rng, size):
    a = rng.random((size, size))
    return (a + a.T + 2 * size * np.eye(size),)


def square(rng, size):
    return rng.random((size, size))


def tridiagonal(rng, size):
    return rng.random(size), 3 + rng.random(size), rng.random(size), rng.random(size)


def sparse(rng, size):
    row = np.concatenate([[0], np.cumsum(rng.integers(1, 24, size))]).astype(np.int32)
    return row, rng.integers(0, size, row[-1], np.int32), rng.random(row[-1]), rng.random(size)


def lattice(rng, size):
    shapes = (size, size, 4, 4), (size, 3, 4, 4), (3, size, 3)
    return tuple(rng.random(shape) + 1j * rng.random(shape) for shape in shapes)


WORKLOADS = [
    *sized(
        forward_substitution, lambda rng, size: (*definite(rng, size), rng.random(size)), 100, 1500
    ),
    *sized(cholesky, definite, 30, 200),
    *sized(lu_pivoting, lambda rng, size: (square(rng, size),), 24, 200),
    *sized(gram_schmidt, lambda rng, size: (square(rng, size),), 24, 200),
    *sized(
        rank_update, lambda rng, size: (square(rng, size), square(rng, size), 1.5, 0.5), 20, 150
    ),
    *sized(triple_loop, lambda rng, size: (square(rng, size), square(rng, size)), 12, 56),
    *sized(thomas, tridiagonal, 500, 40_000),
    *sized(sparse_slices, sparse, 200, 20_000),
    *sized(sparse_elements, sparse, 100, 8_000),
    *sized(self_energies, lattice, 5, 30),
]
