"""Timing two calls against each other on a noisy machine."""

import time
import timeit
from collections.abc import Callable
from typing import Any

BATCH_SECONDS = 0.002  # Short, so that some batches escape interruption.
BUDGET_SECONDS = 0.4
MINIMUM_ROUNDS = 5


class Stopwatch:
    """Keeps the best time per call over batches of one call."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        # Arguments are spelled out as locals: a lambda or * would rival the smallest calls.
        names = ", ".join(f"argument{index}" for index in range(len(arguments)))
        self._timer = timeit.Timer(
            f"function({names})",
            setup=f"function, {names} = call",
            globals={"call": (function, *arguments)},
        )
        self._calls = 1
        self.best = float("inf")
        while self.run_batch() < BATCH_SECONDS:
            self._calls *= 2

    def run_batch(self) -> float:
        seconds = self._timer.timeit(self._calls)
        self.best = min(self.best, seconds / self._calls)
        return seconds


def run_in_turns(*stopwatches: Stopwatch) -> None:
    """Alternate, so that a slow spell of the machine hits all of them alike."""
    deadline = time.perf_counter() + BUDGET_SECONDS
    rounds = 0
    while rounds < MINIMUM_ROUNDS or time.perf_counter() < deadline:
        for stopwatch in stopwatches:
            # The first batch refills the caches that the other side has just emptied.
            if stopwatch.run_batch() < 10 * BATCH_SECONDS:
                stopwatch.run_batch()
        rounds += 1
