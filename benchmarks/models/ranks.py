"""Samples a second of a converted training step on two ranks of one core, against one such rank.

    python -m benchmarks.models.ranks [CASE]

The job's ranks take turns between training together and rank 0 training alone, so that a slow
spell of the machine hits both alike. Needs `sot-jit[mpi]`.
"""

import argparse
import os
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import sot
import sot.distributed as dist
from sot.mpi.job import Job

from ..runner import BLAS_OVERRIDES, THREAD_VARIABLES
from . import cases
from .paddle_engines import build, training_step

TARGET = 1.8
STEPS = 3


def _seconds(step: Callable[[], Any]) -> float:
    """The best of a few, since the first gets back the memory that the other model has taken."""
    return min(timeit.repeat(step, number=1, repeat=STEPS))


def measure(case: cases.Case, rounds: int) -> None:
    x, labels = map(sot.to_tensor, cases.data(case))
    models = sot.DataParallel(build(sot, case.model)), build(sot, case.model)
    together, alone = (sot.jit.to_static(training_step(sot, m, (x,), labels)) for m in models)
    times: dict[str, list[float]] = {"one rank": [], "two, not averaging": [], "two ranks": []}
    for _ in range(rounds):
        dist.barrier()
        times["two ranks"].append(_seconds(together))
        dist.barrier()
        times["two, not averaging"].append(_seconds(alone))
        dist.barrier()
        if dist.get_rank() == 0:
            times["one rank"].append(_seconds(alone))
        else:  # a rank that waited in a barrier would keep its core busy
            time.sleep(STEPS * min(times["two, not averaging"]))
    if dist.get_rank() == 0:
        rates = {k: (1 + k.startswith("two")) * len(x) / min(each) for k, each in times.items()}
        for name, rate in rates.items():
            print(f"{name:20}{rate:8.2f} samples a second{rate / rates['one rank']:7.2f}x")
        print(f"target: {TARGET}x for two ranks")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models.ranks", description=__doc__)
    trained = [k for k, case in cases.CASES.items() if case.trains and case.model != "recurrent"]
    parser.add_argument("case", nargs="?", default="resnet50_train", choices=trained)
    parser.add_argument("--batch", type=int, help="samples for each rank (default: the case's)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if dist.get_world_size() == 1:
        for name in BLAS_OVERRIDES:
            os.environ.pop(name, None)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
        return Job(["-m", __spec__.name, *sys.argv[1:]], ranks=2).wait()
    case = cases.CASES[options.case]
    measure(case._replace(shape=(options.batch or case.shape[0], *case.shape[1:])), options.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
