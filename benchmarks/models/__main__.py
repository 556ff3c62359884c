"""Time each model on sot and the installed peers, in turns, and judge the targets.

Exits with status 1 if sot fails or disagrees with a peer.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..report import format_seconds
from ..runner import BLAS_OVERRIDES, PROJECT_ROOT, THREAD_VARIABLES, Runner, available_cores
from .cases import CASES, Case

OURS = ("sot", "sot ast", "sot eager")
PEERS = ("torch", "torch.compile", "onnxruntime", "paddle eager", "paddle", "paddle predictor")
INFERENCE_ONLY = ("onnxruntime", "paddle predictor")
ROUNDS = 4
REST_SECONDS = 0.25  # some engines' idle threads spin for 0.2 s
Figures = dict[str, dict[str, Any]]


def fma_peak(scratch: Path) -> float:
    """GFLOP/s, with every core busy."""
    program, source = str(scratch / "fma_peak"), str(Path(__file__).with_name("fma_peak.c"))
    options = "-O3", "-march=native", "-ffp-contract=fast"
    subprocess.run(["cc", *options, source, "-o", program], check=True)
    runs = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in available_cores()]
    return sum(float(run.communicate()[0]) for run in runs)


def measure(name: str, engines: list[str], peer_python: str, scratch: Path) -> Figures:
    environment = {key: value for key, value in os.environ.items() if key not in BLAS_OVERRIDES}
    environment |= dict.fromkeys(THREAD_VARIABLES, str(len(available_cores())))
    environment.setdefault("TORCHINDUCTOR_CACHE_DIR", str(scratch / "inductor"))
    figures: Figures = {}
    with contextlib.ExitStack() as stack:
        workers = {}
        for engine in engines:
            python = sys.executable if engine in OURS else peer_python
            log = stack.enter_context(tempfile.TemporaryFile("w+"))
            worker = subprocess.Popen(
                [python, "-m", "benchmarks.models.worker", engine, name],
                cwd=PROJECT_ROOT,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
            if answer := stack.enter_context(worker).stdout.readline():
                figures[engine], workers[engine] = json.loads(answer), worker
            else:
                log.seek(0)
                figures[engine] = {"error": (log.read().strip().splitlines() or ["killed"])[-1]}
        for engine, worker in [*workers.items()] * ROUNDS:
            print(file=worker.stdin, flush=True)
            figures[engine] |= json.loads(worker.stdout.readline())
            time.sleep(REST_SECONDS)
    return figures


def agrees(ours: list[float], theirs: list[float]) -> bool:
    return bool(np.abs(np.subtract(ours, theirs)).max() <= 2e-3 * np.abs(theirs).max())


def report(name: str, case: Case, figures: Figures, peak_flops: float) -> bool:
    """Returns whether all went well for sot."""
    print(f"\n{name:20}{'per call':>10}{'of FMA peak':>13}{'first call':>12}{'memory':>9}")
    timed = {engine: f for engine, f in figures.items() if "error" not in f}
    is_sound = all(engine in timed for engine in figures if engine in OURS)
    for engine, f in figures.items():
        if "error" in f:
            print(f"  {engine:18}FAILED: {f['error'][:100]}")
            continue
        differs = "sot" in timed and not agrees(timed["sot"]["sample"], f["sample"])
        is_sound &= not differs
        share = f"{case.gigaflops / f['seconds'] / peak_flops:.0%}" if case.gigaflops else "-"
        memory = "-" if f["peak"] is None else f"{f['peak'] / 1e6:.0f} MB"
        times = format_seconds(f["seconds"]), format_seconds(f["first_call"])
        print(f"  {engine:18}{times[0]:>10}{share:>13}{times[1]:>12}{memory:>9}", end="")
        print("  RESULT DIFFERS FROM SOT'S" * differs)

    def judge(ours: str, rivals: tuple[str, ...], key: str, target: float) -> None:
        found = [(timed[rival][key], rival) for rival in rivals if timed.get(rival, {}).get(key)]
        if found and ours in timed:
            ratio = min(found)[0] / timed[ours][key]
            verdict = "met" if ratio >= target else "MISSED"
            print(
                f"  {verdict}: {min(found)[1]} over {ours}, {key}: {ratio:.2f}x, to reach {target}x"
            )

    judge("sot", case.rivals or PEERS, "seconds", case.target)
    if case.model in ("mlp", "transformer"):
        judge("sot eager", ("paddle eager",), "seconds", 1)
    elif case.trains:
        judge("sot", ("paddle",), "first_call", 1)
        judge("sot", ("torch",), "peak", 1)
    return is_sound


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    add = parser.add_argument
    add("-k", default="", metavar="TEXT", help=f"only those of {', '.join(CASES)} with TEXT")
    add("--engines", default=",".join(OURS + PEERS), help="(default: %(default)s)")
    add("--peer-python", default=sys.executable, metavar="PATH", help="interpreter for the peers")
    options = parser.parse_args()
    engines = options.engines.split(",")
    if unknown := [engine for engine in engines if engine not in OURS + PEERS]:
        parser.error(f"unknown engine {unknown[0]!r}")
    is_sound = True
    with tempfile.TemporaryDirectory(prefix="sot-benchmarks-") as folder:
        scratch, python = Path(folder), os.path.abspath(options.peer_python)
        has_peer = Runner(python, 0, scratch).has_peer
        engines = [x for x in engines if x in OURS or has_peer(x.replace(".", " ").split()[0])]
        peak_flops = fma_peak(scratch)
        print(f"{len(available_cores())} cores, which sustain {peak_flops:.0f} GFLOP/s together")
        for name, case in CASES.items():
            if options.k in name:
                chosen = [x for x in engines if not (case.trains and x in INFERENCE_ONLY)]
                is_sound &= report(name, case, measure(name, chosen, python, scratch), peak_flops)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
