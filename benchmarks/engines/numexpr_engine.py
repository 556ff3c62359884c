"""numexpr: formulas as strings. Reductions stay in NumPy, whose own are faster."""

from typing import ClassVar

import numexpr
import numpy as np
from numexpr import evaluate

from ..workloads import dynamics, elementwise, learning, stencils
from .engine import Engine, Function


def chain(a, b, c):
    return evaluate("(a * b + c) * (a - c) + 2.0 * b * b - 0.5 * c")


def normal_cdf(x):
    k = evaluate("1.0 / (1.0 + 0.2316419 * abs(x))")
    tail = evaluate(
        "exp(-0.5 * x**2) * 0.3989422804014327 * k * (0.31938153 + k * (-0.356563782"
        " + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))",
        {"x": x, "k": k},
    )
    return evaluate("where(x > 0, 1.0 - tail, tail)", {"x": x, "tail": tail})


def black_scholes(spot, strike, years, rate, volatility):
    d1 = evaluate(
        "(log(spot / strike) + (rate + 0.5 * volatility**2) * years) / (volatility * sqrt(years))"
    )
    names = {
        "spot": spot,
        "n1": normal_cdf(d1),
        "n2": normal_cdf(evaluate("d1 - volatility * sqrt(years)")),
        "discounted_strike": evaluate("strike * exp(-rate * years)"),
    }
    call = names["call"] = evaluate("spot * n1 - discounted_strike * n2", names)
    return call, evaluate("call - spot + discounted_strike", names)


def softmax(x):
    e = evaluate("exp(x - top)", {"x": x, "top": x.max(axis=-1, keepdims=True)})
    return evaluate("e / total", {"e": e, "total": e.sum(axis=-1, keepdims=True)}, out=e)


def layer_norm(x, gain, bias):
    names = {"x": x, "gain": gain, "bias": bias, "mean": x.mean(axis=-1, keepdims=True)}
    variance = evaluate("(x - mean) ** 2", names).mean(axis=-1, keepdims=True)
    names["deviation"] = np.sqrt(variance + 1e-5)
    return evaluate("gain * (x - mean) / deviation + bias", names)


def squared_distances(x, y):
    return evaluate("(x - y) ** 2", {"x": x[:, None, :], "y": y[None, :, :]}).sum(axis=-1)


def pairwise_distances(x, y):
    return np.sqrt(squared_distances(x, y))


def kmeans(points, centres, iterations):
    for _ in range(iterations):
        labels = squared_distances(points, centres).argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(len(centres))])
    return centres, labels


def nbody_step(positions, velocities, masses, dt):
    offsets = positions[None, :, :] - positions[:, None, :]
    squares = evaluate("offsets**2").sum(axis=2, keepdims=True)
    forces = evaluate(
        "offsets * masses / ((squares + 0.01) * sqrt(squares + 0.01))",
        {"offsets": offsets, "masses": masses[:, None], "squares": squares},
    )
    velocities = velocities + dt * forces.sum(axis=1)
    return positions + dt * velocities, velocities


def compass(u):
    """The interior of a 2-D grid and its four neighbours."""
    north, south, west, east = u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]
    return {"c": u[1:-1, 1:-1], "n": north, "s": south, "w": west, "e": east}


def jacobi_2d(a, b, sweeps):
    for _ in range(sweeps):
        evaluate("0.2 * (c + w + e + n + s)", compass(a), out=b[1:-1, 1:-1])
        a, b = b, a
    return a


def heat_2d(u, alpha):
    names = {**compass(u), "alpha": alpha}
    u[1:-1, 1:-1] = evaluate("c + alpha * (s + n + e + w - 4.0 * c)", names)
    return u


def diffusion_3d(u, out, alpha):
    names = {**compass(u[:, :, 1:-1]), "up": u[1:-1, 1:-1, 2:], "down": u[1:-1, 1:-1, :-2]}
    names.update(alpha=alpha, keep=1.0 - 6.0 * alpha)
    evaluate("keep * c + alpha * (s + n + e + w + up + down)", names, out=out[1:-1, 1:-1, 1:-1])
    return out


class Numexpr(Engine):
    rewrites: ClassVar = {
        elementwise.chain: chain,
        elementwise.black_scholes: black_scholes,
        learning.softmax: softmax,
        learning.layer_norm: layer_norm,
        learning.pairwise_distances: pairwise_distances,
        learning.kmeans: kmeans,
        dynamics.nbody_step: nbody_step,
        stencils.jacobi_2d: jacobi_2d,
        stencils.heat_2d: heat_2d,
        stencils.diffusion_3d: diffusion_3d,
    }

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        numexpr.set_num_threads(threads)

    def supports(self, function: Function) -> bool:
        return function in self.rewrites


ENGINE = Numexpr
