"""Holds one case on one engine, and times it whenever a line comes in."""

import json
import os
import sys
import time
from typing import Any

import numpy as np

from .. import memory
from ..timing import Stopwatch
from .cases import CASES

TURN_SECONDS = 0.3


def sample(result: Any) -> np.ndarray:
    result = result[0] if isinstance(result, tuple | list) else result
    values = np.array(result if isinstance(result, np.ndarray) else result.numpy()).ravel()
    return values[:: len(values) // 256 + 1]


def main(engine: str, name: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # engines print
    if engine.startswith(("sot", "paddle")):
        from .paddle_engines import prepare

        __import__(engine.split()[0])
    else:
        from .torch_engines import prepare

    memory.settle_allocator()
    imported = memory.reset_peak()
    call = prepare(engine, CASES[name])
    start = time.perf_counter()
    result = call()
    first_call = time.perf_counter() - start
    first, second = sample(result), sample(call())
    facts = {"first_call": first_call, "sample": first.tolist()}
    if CASES[name].trains:
        facts["drop"] = (first - second).tolist()
    memory.reset_peak()
    watch = Stopwatch(call, ())
    print(json.dumps(facts), file=answers)
    for _ in sys.stdin:
        deadline = time.perf_counter() + TURN_SECONDS
        watch.run_batch()
        while time.perf_counter() < deadline:
            watch.run_batch()
        peak = None if imported is None else memory.peak() - imported
        print(json.dumps({"seconds": watch.best, "peak": peak}), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
