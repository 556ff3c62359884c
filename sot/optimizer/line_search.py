"""Finds a step that meets the strong Wolfe conditions: Nocedal and Wright, section 3.5."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 25


class Trial(NamedTuple):
    """The loss and its slope after a step of this size."""

    size: float
    loss: float
    slope: float
    gradient: Any


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Of the cubic through two trials. Without one, the middle of the range."""
    try:
        mixed = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.size - b.size)
        root = math.copysign(math.sqrt(mixed * mixed - a.slope * b.slope), b.size - a.size)
        size = b.size - (b.size - a.size) * (b.slope + root - mixed) / (
            b.slope - a.slope + 2 * root
        )
    except (ValueError, ZeroDivisionError):
        size = math.nan
    return (low + high) / 2 if math.isnan(size) else min(max(size, low), high)


def strong_wolfe(
    probe: Callable[[float], Trial], start: Trial, size: float, finest: float
) -> Trial:
    """The best trial, once it is good enough or sizes within `finest` of it alone are left."""
    best, far = start, None  # once there is a `far`, a minimum lies between the two
    for _ in range(_MOST_TRIALS):
        trial, before = probe(size), best
        promised = start.loss + _DECREASE * size * start.slope
        if not trial.loss <= promised or (best is not start and trial.loss >= best.loss):
            far = trial
        elif abs(trial.slope) <= -_CURVATURE * start.slope:
            return trial
        else:
            if trial.slope * (1 if far is None else far.size - best.size) >= 0:
                far = best
            best = trial
        if far is None:
            size = _cubic_minimum(before, best, size + 0.01 * (size - before.size), size * 10)
            continue
        low, high = sorted((best.size, far.size))
        if high - low < finest:
            break
        margin = (high - low) / 10
        size = _cubic_minimum(best, far, low + margin, high - margin)
    return best
