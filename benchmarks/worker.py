"""Measures one workload on one engine, in a process of its own."""

import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from . import checking, memory
from .engines import load_engine
from .records import Job, Measurement, Status
from .timing import Stopwatch, run_in_turns
from .workloads import WORKLOADS
from .workloads.generated import generated_workload

WARM_UP_SECONDS = 0.05


def array_bytes(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(array_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def measure(job: Job) -> Measurement:
    operations = job.generated_operations
    workload = generated_workload(operations) if operations else WORKLOADS[job.workload]
    engine = load_engine(job.engine, job.threads)
    if not engine.supports(workload.function):
        return Measurement(job, Status.UNSUPPORTED)
    program = engine.rewrites.get(workload.function, workload.function)

    memory.settle_allocator()
    plain_arguments = workload.fresh_arguments()
    start = time.perf_counter()
    expected = workload.function(*plain_arguments)
    measurement = Measurement(
        job,
        Status.OK,
        plain_first_call_seconds=time.perf_counter() - start,
        rewritten=program is not workload.function,
        input_bytes=array_bytes(plain_arguments),
        output_bytes=array_bytes(expected),
    )

    def check(result: Any, arguments: tuple[Any, ...]) -> None:
        if engine.exact:
            agrees = checking.identical((result, arguments), (expected, plain_arguments))
        else:
            agrees = checking.close(result, expected)
        if not agrees:
            measurement.status = Status.MISMATCH

    arguments = engine.adopt(workload.fresh_arguments())
    # Taken before compiling, so that buffers which the engine keeps between calls are counted.
    baseline_bytes = memory.reset_peak()

    start = time.perf_counter()
    compiled = engine.compile(program, arguments)
    result = compiled(*arguments)
    measurement.first_call_seconds = time.perf_counter() - start
    check(result, arguments)
    del result

    # NumPy is timed beside every other engine; a process of its own is only for its memory.
    is_warmed = not (operations or job.first_call_only)
    if is_warmed and job.engine != "numpy":
        deadline = time.perf_counter() + WARM_UP_SECONDS
        while time.perf_counter() < deadline:
            compiled(*arguments)
        engine.settle()
        # Both sides use the same ndarrays where they can: alignment alone can be worth 10%.
        shared = tuple(np.array(a) if is_foreign_array(a) else a for a in arguments)
        plain, engine_watch = Stopwatch(workload.function, shared), Stopwatch(compiled, arguments)
        run_in_turns(plain, engine_watch)
        measurement.numpy_seconds, measurement.seconds = plain.best, engine_watch.best
        del plain, engine_watch, shared

    if is_warmed:
        # Checked again, because warm calls need not take the path that the first one took.
        arguments = engine.adopt(workload.fresh_arguments())
        memory.reset_peak()
        result = compiled(*arguments)
        if baseline_bytes is not None:
            measurement.peak_bytes = max(0, memory.peak() - baseline_bytes)
        check(result, arguments)

    measurement.counters = engine.counters()
    return measurement


def is_foreign_array(value: Any) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.ndarray)


if __name__ == "__main__":
    # A file rather than stdout, where engines print. It holds the job, then the measurement.
    exchange = Path(sys.argv[1])
    exchange.write_bytes(pickle.dumps(measure(pickle.loads(exchange.read_bytes()))))
