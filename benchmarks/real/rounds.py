"""Runs inside a measured process: repeats the program's work, and writes down how long it took.

The command line gives the file to write, the name of the clock and the number of warm rounds.
"""

import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
NEXT_ROUND = "--- next round\n"
_is_repeating = False


def settings() -> tuple[Callable[[], float], int]:
    """The clock, and how many rounds follow the first."""
    return CLOCKS[sys.argv[2]], int(sys.argv[3])


def write(after_first_round: float, warm_rounds: list[float]) -> None:
    Path(sys.argv[1]).write_text(" ".join(map(str, [after_first_round, *warm_rounds])))


def repeat_script() -> None:
    """Called by a line added to the end of a script. Runs its `main` again, or else all of it."""
    global _is_repeating
    if _is_repeating:
        return
    _is_repeating = True
    script = sys._getframe(1)
    # The running code and not a new compilation of it, since translations belong to code objects.
    rerun = functools.partial(exec, script.f_code, script.f_globals)
    work = script.f_globals.get("main", rerun)
    clock, count = settings()
    times = []
    for _ in range(count):
        sys.stdout.write(NEXT_ROUND)
        sys.stderr.write(NEXT_ROUND)
        began = clock()
        work()
        times.append(clock() - began)
    write(sum(times), times)
