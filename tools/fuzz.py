"""Compares plain and translated runs of random NumPy programs. See tests/programs/.

A failing program is shrunk and printed with the options that make it again.
"""

import argparse
import gc
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import sot
from tests.programs.fuzzer import check, make_case, shrink

SCALES = ("small", "blocks", "threads")


def scale_of(seed):
    """Mostly arrays of a few elements, which find most faults and take least time."""
    return "threads" if seed % 500 == 499 else "blocks" if seed % 50 == 49 else "small"


def report(scale, seed, case, error):
    smaller = shrink(case)
    try:
        check(smaller)
    except AssertionError as own:
        case, error = smaller, own
    print(f"FAILED: --scale {scale} --first {seed} --count 1\n{case.source}{error}")
    for condition, args in case.calls:
        arrays = ", ".join(f"{a.dtype}{list(a.shape)} by {a.strides}" for a in args[:-2])
        print(f"  {condition}: {arrays}, x={args[-2]}, k={args[-1]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="how many programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--scale", choices=SCALES, help="of the arrays; by default a mixture")
    parser.add_argument("--native", choices=("off", "always"), default="off")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many")
    options = parser.parse_args()
    sot.set_flags({"FLAGS_sot_always_translate": True, "FLAGS_sot_native": options.native})
    sot.set_num_threads(3)
    gc.freeze()  # or a quarter of the time goes on walking the modules
    gc.set_threshold(50_000)

    statements = in_plans = rounded = failures = in_a_row = 0
    for done, seed in enumerate(range(options.first, options.first + options.count), 1):
        scale = options.scale or scale_of(seed)
        case = make_case(scale, seed)
        try:
            tally = check(case)
        except AssertionError as error:
            report(scale, seed, case, error)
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
