"""Compares plain and translated runs of random NumPy programs. See tests/fuzz/.

The kinds are array code at three scales, the same with no loop unrolled, loops over numbers, all
of these and plain Python in blocks, work on containers, and code on shared objects that a signal
handler or a thread looks at. Only the scales count towards the share that ran in plans. A failing
program is printed with the options that make it again.
"""

import argparse
import contextlib
import gc
import resource
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import sot
from sot._cfast.machine.machine import share_eagerly
from tests.fuzz import observed
from tests.fuzz.containers import check_containers
from tests.fuzz.fuzzer import Tally, check, make_case, shrink, without_ticks
from tests.opcode_executor.blocks.support import in_blocks
from tests.opcode_executor.blocks.test_generated import check_python_program
from tests.opcode_executor.regions.test_generated import check as check_loops
from tests.opcode_executor.regions.test_generated import never_unrolling

SCALES = ("small", "blocks", "threads")
MOST_BYTES = 4 << 30  # so that a program which runs away cannot take the machine with it
KINDS = (*SCALES, "rolled", "loops", "observed", "procedures", "containers")


def kind_of(seed):
    """Mostly arrays of a few elements, which find most faults and take least time."""
    rare = ((500, 499, "threads"), (50, 49, "blocks"), (25, 1, "loops"), (5, 2, "rolled"))
    rare += ((50, 3, "observed"), (10, 4, "procedures"), (20, 8, "containers"))
    return next((kind for period, phase, kind in rare if seed % period == phase), "small")


def compiles(seed):
    """A C compiler takes as long as ten programs."""
    return seed % 250 in (1, 2) or seed % 1000 in (7, 12, 17, 49)


def run(kind, seed):
    """The tally, or None after a failure has been printed."""
    try:
        if kind == "loops":
            sot.reset()
            check_loops(seed // 25)
            return Tally(0, 0, 0)
        if kind == "procedures":
            sot.reset()
            with in_blocks():
                case = without_ticks(make_case("small", seed))
                checks = check_python_program, check_loops, lambda _: check_or_shrink(case)
                checks[seed % 3](seed)
            return Tally(0, 0, 0)
        if kind == "containers":
            sot.reset()
            check_containers(seed)
            return Tally(0, 0, 0)
        if kind == "observed":
            sot.reset()
            observed.check(seed, observed.OBSERVERS[seed % 3])
            return Tally(0, 0, 0)
        with never_unrolling() if kind == "rolled" else contextlib.nullcontext():
            case = make_case(kind if kind in SCALES else "small", seed)
            return check_or_shrink(without_ticks(case) if kind == "rolled" else case)
    except AssertionError as error:
        native = sot.get_flags()["FLAGS_sot_native"]
        print(f"FAILED: --kind {kind} --native {native} --first {seed} --count 1")
        print(error, flush=True)
    return None


def check_or_shrink(case):
    try:
        return check(case)
    except AssertionError as first:
        error, smaller = first, shrink(case)
    try:
        check(smaller)
    except AssertionError as own:
        case, error = smaller, own
    lines = [f"{case.source}{error}"]
    for condition, args in case.calls:
        arrays = ", ".join(f"{a.dtype}{list(a.shape)} by {a.strides}" for a in args[:-2])
        lines.append(f"  {condition}: {arrays}, x={args[-2]}, k={args[-1]}")
    raise AssertionError("\n".join(lines))


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="how many programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--kind", choices=KINDS, help="by default a mixture")
    parser.add_argument("--native", choices=("off", "always"), help="by default a mixture")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many")
    options = parser.parse_args()
    sot.set_flags({"FLAGS_sot_always_translate": True})
    sot.set_num_threads(3)
    share_eagerly(True)
    gc.freeze()  # or a quarter of the time goes on walking the modules
    gc.set_threshold(50_000)

    statements = in_plans = rounded = failures = in_a_row = 0
    for done, seed in enumerate(range(options.first, options.first + options.count), 1):
        native = options.native or ("always" if compiles(seed) else "off")
        sot.set_flags({"FLAGS_sot_native": native})
        if (tally := run(options.kind or kind_of(seed), seed)) is None:
            failures, in_a_row = failures + 1, 0
        else:
            statements, in_plans = statements + tally.statements, in_plans + tally.in_plans
            rounded, in_a_row = rounded + tally.rounded, in_a_row + 1
        if done % 2000 == 0 or done == options.count or failures == options.failures:
            print(
                f"{done} programs in {time.process_time():.0f} s of CPU time: {failures} failed, "
                f"the last {in_a_row} passed, {rounded} with complex products rounded otherwise. "
                f"{in_plans / max(statements, 1):.1%} of {statements} statements ran in plans.",
                flush=True,
            )
        if failures == options.failures:
            break
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
