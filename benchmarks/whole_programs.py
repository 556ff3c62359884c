"""Times the scripts in benchmarks/scripts under `python` and under `sot run`.

Run it as `python -m benchmarks.whole_programs`. It exits with 1 if a script's output differs.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

SCRIPTS = Path(__file__).with_name("scripts")
TARGETS = {"membrane": 2, "gray_scott": 2, "no_arrays": 1 / 1.1}  # times as fast as `python`
LAUNCHERS = {"python": [], "sot run": ["-m", "sot", "run"]}


def measure(launcher: list[str], name: str) -> tuple[float, str]:
    """The whole process, unless the script leaves start-up out by giving its time on stderr."""
    command = [sys.executable, *launcher, str(SCRIPTS / f"{name}.py")]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(done.stderr or time.perf_counter() - began), done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_programs")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the names that contain TEXT")
    parser.add_argument("--rounds", type=int, default=3, help="the best counts (default: 3)")
    options = parser.parse_args()
    status = 0
    for name in (name for name in TARGETS if options.k in name):
        rounds = [
            [measure(launcher, name) for launcher in LAUNCHERS.values()]
            for _ in range(max(options.rounds, 1))
        ]
        plain, ours = (min(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
        verdict = "met" if plain / ours >= TARGETS[name] else "MISSED"
        if len({output for runs in rounds for _, output in runs}) > 1:
            verdict, status = "OTHER OUTPUT", 1
        print(
            f"{name:12} python {plain:.2f} s   sot run {ours:.2f} s   {plain / ours:.2f}x"
            f"   target {TARGETS[name]:.2f}x {verdict}"
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
