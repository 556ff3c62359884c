"""Runs inside a measured process: calls one of the workloads in functions/, decorated or not."""

import importlib
import sys
import warnings

import numpy as np

from . import rounds
from .bits import digest

SECONDS_A_ROUND = 0.25  # A short call is repeated, so that native code has time to arrive.


def call(module: str, name: str) -> None:
    workloads = importlib.import_module(f"{__package__}.functions.{module}").WORKLOADS
    workload = next(each for each in workloads if each.name == name)
    function = workload.function
    if "--decorate" in sys.argv:
        import sot

        warnings.simplefilter("ignore", sot.RecompileWarning)  # which is no difference in output
        function = sot.symbolic_translate(function)
    clock, count = rounds.settings()
    digests = set()

    def timed_call() -> float:
        np.random.seed(0)
        arguments = workload.fresh_arguments()
        began = clock()
        result = function(*arguments)
        seconds = clock() - began
        digests.add(digest(result))
        return seconds

    timed_call()
    first_round_ended = clock()
    times: list[float] = []
    while len(times) < count or clock() - first_round_ended < count * SECONDS_A_ROUND:
        times.append(timed_call())
    rounds.write(clock() - first_round_ended, times)
    print("bits", *sorted(digests))
