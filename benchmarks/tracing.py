"""What tracing costs: start-up, the first call, each operation, and long loops.

Run it as `python -m benchmarks.tracing`. Each figure is the least of several rounds, on one thread.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sot

FIRST_CALL = """
import time, numpy as np, sot
x = np.ones(100)
began = time.perf_counter()
sot.symbolic_translate(lambda x, y: np.exp(x * 2) + y)(x, x)
print(time.perf_counter() - began)
"""
TRIVIAL = {"a trivial script": "print(1)", "one that imports NumPy": "import numpy"}
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
ONE_THREAD.pop("PYTHONDONTWRITEBYTECODE", None)


def lines(template: str, count: int, indent: int = 1) -> str:
    return "".join(f"{' ' * indent}{template.format(j=j, k=j % 9)}\n" for j in range(count))


def names(count: int) -> str:
    return ", ".join(f"a{j}" for j in range(count))


def loop(template: str, count: int, last: str = "") -> str:
    """A function whose loop has this many lines, and as many variables if they use any."""
    variables = count * ("a{j}" in template)
    body = f" for i in range(100):\n{lines(template, count, 2)}  {last}\n"
    return f"def f(x):\n{lines('a{j} = 0.0', variables)}{body} return [{names(variables)}]"


# Each gives the source of a function of a vector, for a number of operations or of lines.
OPERATIONS = {
    "arithmetic": lambda n: "def f(x):\n" + lines("x = x * 0.{j} + x", n // 2) + " return x",
    "ufuncs, sums and slices": lambda n: (
        "def f(x):\n"
        + lines(
            "z = np.exp(-x) * 1.{j}; x = np.where(z > x, z / z.sum(), x); x[1:] += z[:-1]", n // 11
        )
        + " return x"
    ),
}
LOOPS = {
    "branches and stores": lambda n: loop("if x[{k}] > {j}: x[{k} + 1] = x[i] * 0.5", n),
    "variables and branches": lambda n: loop("if x[i] > {j}: a{j} += 1.0", n),
    "variables and stores": lambda n: loop("a{j} = a{j} * 0.5 + x[i]; x[{k}] = a{j} / 9", n),
    "inner loops": lambda n: loop("for m in range(3): x[m] = x[{k}] * 0.5", n),
    "arguments of mixed type": lambda n: loop(
        "a{j} = max(0, x[i] - {j})", n, last=f"x[i] = math.hypot({names(min(n, 24))})"
    ),
}


def untraced(source: str):
    """A call that has yet to be translated."""
    scope = {"np": np, "math": math}
    exec(source, scope)
    return lambda: sot.symbolic_translate(scope["f"])(np.linspace(0, 1, 100))


def seconds(call) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=ONE_THREAD, capture_output=True, check=True).stdout.decode()


def show(what: str, figure: float, target: float | None = None) -> None:
    verdict = f"   target {target:g} {'met' if figure <= target else 'MISSED'}" if target else ""
    print(f"{what:58}{figure:8.3g}{verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tracing")
    parser.add_argument("--rounds", type=int, default=5, help="the best counts (default: 5)")
    rounds = range(max(parser.parse_args().rounds, 1))
    sot.set_num_threads(1)

    def first_call(source: str, rounds: range = rounds) -> float:
        return 1000 * min(seconds(untraced(source)) for _ in rounds)

    python("-c", FIRST_CALL)  # which writes the bytecode caches
    with tempfile.TemporaryDirectory() as folder:
        for name, source in TRIVIAL.items():
            (script := Path(folder, "script.py")).write_text(source)
            plain, ours = (
                min(seconds(lambda x=words: python(*x)) for _ in rounds)
                for words in ([script], ["-m", "sot", "run", script])
            )
            show(f"sot run, ms more for {name}", 1000 * (ours - plain), 30)
    first = min(float(python("-c", FIRST_CALL)) for _ in rounds)
    show("first call of a small function in a process, ms", 1000 * first, 15)
    for name, source_of in OPERATIONS.items():
        show(f"ms for each of 1,000 operations: {name}", first_call(source_of(1000)) / 1000, 0.05)
    for name, source_of in LOOPS.items():
        short, long = first_call(source_of(30)) / 30, first_call(source_of(300), range(2)) / 300
        show(f"ms for each line of a loop of 300: {name}", long)
        show("    times as much as in a loop of 30", long / short, 2)


if __name__ == "__main__":
    main()
