"""Speed up NumPy libraries and an ordinary script, unmodified, and check that no bit changes."""

import logging
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy import polynomial
from scipy.optimize import rosen_der
from skimage import data
from skimage.restoration import denoise_tv_chambolle

import sot

POLYNOMIAL_EVALUATORS = [
    polynomial.polynomial.polyval,
    polynomial.chebyshev.chebval,
    polynomial.legendre.legval,
    polynomial.hermite.hermval,
    polynomial.hermite_e.hermeval,
    polynomial.laguerre.lagval,
]


class Comparison:
    """One call, run plain and translated."""

    def __init__(self, plain: Callable[..., np.ndarray], *args: np.ndarray) -> None:
        expected = plain(*args)

        start = time.perf_counter()
        translated = sot.symbolic_translate(plain)
        first_result = translated(*args)
        self.first_call = time.perf_counter() - start

        # Take turns and keep the best times, so that a busy machine favours neither side.
        self.plain = self.warm = float("inf")
        for _ in range(7):
            self.plain = min(self.plain, timeit.timeit(lambda: plain(*args), number=1))
            self.warm = min(self.warm, timeit.timeit(lambda: translated(*args), number=1))
        self.speedup = self.plain / self.warm

        warm_result = translated(*args)
        self.identical = same_bits(first_result, expected) and same_bits(warm_result, expected)
        self.verdict = "identical bits" if self.identical else "DIFFERENT BITS"


class LogTally(logging.Handler):
    """Counts log messages, with each path cut down to its file name."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: Counter[str] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        self.messages[re.sub(r"[^\s(]*[/\\](?=\w+\.py)", "", record.getMessage())] += 1


def same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    return (type(a), a.dtype, a.shape, a.tobytes()) == (type(b), b.dtype, b.shape, b.tobytes())


def denoise_photograph() -> bool:
    photograph = data.camera()
    print("scikit-image's denoise_tv_chambolle on its 512 x 512 camera photograph")

    tally = LogTally()
    logger = logging.getLogger("sot")
    logger.setLevel(logging.INFO)
    logger.addHandler(tally)
    run = Comparison(denoise_tv_chambolle, photograph)
    logger.removeHandler(tally)

    print(f"  plain       {run.plain * 1e3:7.1f} ms")
    print(f"  translated  {run.warm * 1e3:7.1f} ms   {run.speedup:.2f}x, {run.verdict}")
    print(f"  first call  {run.first_call * 1e3:7.1f} ms   tracing included")
    print(f"  threads     {sot.get_num_threads():7}")

    print("\nWhat was captured, over all the calls")
    print("  " + ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in sot.stats().items()))
    for message, count in tally.messages.items():
        print("  - " + message.replace("\n", "\n    ") + (f" ({count} times)" if count > 1 else ""))
    return run.identical


def evaluate_library_functions() -> bool:
    rng = np.random.default_rng(0)
    points, coefficients = rng.uniform(-1, 1, 200_000), rng.standard_normal(11)
    print(f"\nSciPy's rosen_der and NumPy's polynomials (degree 10) at {points.size:,} points")

    runs = {"rosen_der": Comparison(rosen_der, points)}
    for evaluate in POLYNOMIAL_EVALUATORS:
        runs[evaluate.__name__] = Comparison(evaluate, points, coefficients)
    for name, run in runs.items():
        times = f"{run.plain * 1e3:6.2f} ms -> {run.warm * 1e3:5.2f} ms"
        print(f"  {name:10}{times}  {run.speedup:6.2f}x, {run.verdict}")
    return all(run.identical for run in runs.values())


def run_script() -> bool:
    script = Path(__file__).with_name("traffic.py")
    print(f"\n{script.name}, a script with classes and loops, from start to exit")

    outputs, seconds = [], []
    with tempfile.TemporaryDirectory() as empty_cache:
        environment = os.environ | {"SOT_CACHE_DIR": empty_cache}
        for launcher in [], ["-m", "sot", "run"]:
            start = time.perf_counter()
            command = [sys.executable, *launcher, script]
            outputs.append(subprocess.check_output(command, env=environment))
            seconds.append(time.perf_counter() - start)

    (plain, translated), identical = seconds, outputs[0] == outputs[1]
    verdict = "identical output" if identical else "DIFFERENT OUTPUT"
    print(f"  python      {plain:7.2f} s")
    print(f"  sot run     {translated:7.2f} s    {plain / translated:.2f}x, {verdict}")
    return identical


if __name__ == "__main__":
    if not all([denoise_photograph(), run_script(), evaluate_library_functions()]):
        sys.exit("A translated function gave different bits from the plain one.")
