"""jax.jit in 64-bit mode, with jax.numpy for numpy and its inputs already on the device."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from ..workloads import WORKLOADS, interpreted, learning, stencils
from ..workloads.loops import grids, sequences, tables
from .engine import Engine, Function, helpers_of, with_globals


def kmeans(points, centres, iterations):
    for _ in range(iterations):
        labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
        members = jax.nn.one_hot(labels, len(centres), dtype=points.dtype)
        centres = members.T @ points / members.sum(axis=0)[:, None]
    return centres, labels


def jacobi_2d(a, b, sweeps):
    def sweep(_, grids):
        a, b = grids
        total = a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        return b.at[1:-1, 1:-1].set(0.2 * total), a

    # Two sweeps bring each grid back to its own buffer, which saves XLA the copies.
    return jax.lax.fori_loop(0, sweeps, sweep, (a, b), unroll=2)[0]


def heat_2d(u, alpha):
    neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    return u.at[1:-1, 1:-1].set(u[1:-1, 1:-1] + alpha * (neighbours - 4.0 * u[1:-1, 1:-1]))


def diffusion_3d(u, out, alpha):
    i = slice(1, -1)
    neighbours = u[2:, i, i] + u[:-2, i, i] + u[i, 2:, i] + u[i, :-2, i] + u[i, i, 2:]
    neighbours += u[i, i, :-2]
    return out.at[i, i, i].set((1.0 - 6.0 * alpha) * u[i, i, i] + alpha * neighbours)


def moving_average(signal, weight):
    def step(previous, sample):
        smoothed = weight * sample + (1.0 - weight) * previous
        return smoothed, smoothed

    return jnp.concatenate([signal[:1], jax.lax.scan(step, signal[0], signal[1:])[1]])


def wave_1d(start, courant, steps):
    def step(_, fields):
        before, now, after = fields
        curvature = now[2:] - 2 * now[1:-1] + now[:-2]
        return now, after.at[1:-1].set(2 * now[1:-1] - before[1:-1] + courant * curvature), before

    return jax.lax.fori_loop(0, steps, step, (start, start, jnp.zeros_like(start)), unroll=3)[1]


def fdtd_2d(field, source):
    def step(fields, pulse):
        ex, ey, hz = fields
        ey = ey.at[0, :].set(pulse).at[1:, :].add(-0.5 * (hz[1:, :] - hz[:-1, :]))
        ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return (ex, ey, hz.at[:-1, :-1].add(-0.7 * curl)), None

    return jax.lax.scan(step, (field, field, field), source)[0][2]


def jacobi_until_still(grid, tolerance):
    def sweep(state):
        u, _ = state
        inside = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u.at[1:-1, 1:-1].set(inside), jnp.abs(inside - u[1:-1, 1:-1]).max()

    return jax.lax.while_loop(lambda state: state[1] > tolerance, sweep, (grid, 1.0))[0]


def mandelbrot_masks(xs, ys, limit):
    c = (xs[None, :] + 1j * ys[:, None]).ravel()

    def step(turn, state):
        z, turns = state
        inside = jnp.abs(z) < 2.0
        return jnp.where(inside, z**2 + c, z), jnp.where(inside, turn, turns)

    return jax.lax.fori_loop(0, limit, step, (jnp.zeros_like(c), jnp.zeros(c.shape, int)))[1]


def shortest_paths(lengths):
    def through(k, paths):
        return jnp.minimum(paths, paths[:, k, None] + paths[k])

    return jax.lax.fori_loop(0, len(lengths), through, lengths)


def biquad(signal, b, a):
    def step(delays, x):
        y = b[0] * x + delays[0]
        return (b[1] * x - a[1] * y + delays[1], b[2] * x - a[2] * y), y

    return jax.lax.scan(step, (0.0, 0.0), signal)[1]


def using_jax_numpy(function: Function) -> Function:
    helpers = {name: using_jax_numpy(helper) for name, helper in helpers_of(function).items()}
    return with_globals(function, np=jnp, **helpers)


class Jax(Engine):
    rewrites: ClassVar = {
        learning.kmeans: kmeans,
        stencils.jacobi_2d: jacobi_2d,
        stencils.heat_2d: heat_2d,
        stencils.diffusion_3d: diffusion_3d,
        interpreted.moving_average: moving_average,
        grids.wave_1d: wave_1d,
        grids.fdtd_2d: fdtd_2d,
        grids.jacobi_until_still: jacobi_until_still,
        grids.mandelbrot_masks: mandelbrot_masks,
        tables.shortest_paths: shortest_paths,
        sequences.biquad: biquad,
    }

    def __init__(self, threads: int) -> None:
        super().__init__(threads)  # XLA sizes its thread pool from the CPU affinity.
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)

    def supports(self, function: Function) -> bool:
        """It would unroll a loop, and cannot branch on a number."""
        loops = {workload.function for workload in WORKLOADS.values() if workload.is_loop_bound}
        return function in self.rewrites or function not in {*loops, interpreted.interpolate}

    def adopt(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        adopted = tuple(jnp.array(a) if isinstance(a, np.ndarray) else a for a in arguments)
        return tuple(jax.block_until_ready(adopted))

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        loop_counts = [index for index, a in enumerate(arguments) if isinstance(a, int)]
        jitted = jax.jit(using_jax_numpy(function), static_argnums=loop_counts)

        def call_and_wait(*arguments: Any) -> Any:
            result = jitted(*arguments)
            (result[0] if type(result) is tuple else result).block_until_ready()
            return result

        return call_and_wait


ENGINE = Jax
