"""Time each model on sot and the installed peers, in turns, and judge the targets.

Exits with status 1 if sot fails or disagrees with every peer.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..records import Verdict
from ..report import format_seconds, print_verdicts
from ..runner import BLAS_OVERRIDES, PROJECT_ROOT, THREAD_VARIABLES, Runner, available_cores
from .cases import CASES, OURS, PEERS, Case

ROUNDS = 4
# Of the largest value. The drop of the loss in one step checks the gradients and the update; an
# untrained ResNet-50 magnifies rounding in it to 2%.
TOLERANCES = {"sample": 1e-4, "drop": 0.06}
HELD_TO_AVX2 = {
    "FLAGS_sot_vector_level": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
Figures = dict[str, dict[str, Any]]


def compile_c(name: str, scratch: Path, *options: str) -> str:
    source, built = Path(__file__).with_name(f"{name}.c"), str(scratch / name)
    subprocess.run(["cc", "-O3", *options, source, "-o", built], check=True)
    return built


def fma_peak(scratch: Path, is_avx2: bool, threads: int) -> float:
    """GFLOP/s, with that many cores busy."""
    level = "-march=x86-64-v3" if is_avx2 else "-march=native"
    program = compile_c("fma_peak", scratch, level, "-ffp-contract=fast")
    runs = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(threads)]
    return sum(float(run.communicate()[0]) for run in runs)


def measure(name: str, pythons: dict[str, str], environment: dict[str, str]) -> Figures:
    """Only one worker runs at a time: the idle threads of the others would spin."""
    figures: Figures = {}
    with contextlib.ExitStack() as stack:
        workers = {}

        def hear(engine: str) -> None:
            worker, log = workers[engine]
            if answer := worker.stdout.readline():
                figures.setdefault(engine, {}).update(json.loads(answer))
                worker.send_signal(signal.SIGSTOP)
            else:
                log.seek(0)
                figures[engine] = {"error": (log.read().strip().splitlines() or ["killed"])[-1]}
                del workers[engine]

        for engine, python in pythons.items():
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
            workers[engine] = stack.enter_context(worker), log
            stack.callback(worker.kill)
            hear(engine)
        for _ in range(ROUNDS):
            for engine, (worker, _) in list(workers.items()):
                worker.send_signal(signal.SIGCONT)
                print(file=worker.stdin, flush=True)
                hear(engine)
    return figures


def compare_results(figures: Figures) -> None:
    """Our engines must give the same bits, and the peers nearly the same values."""
    for key, tolerance in TOLERANCES.items():
        found = {engine: np.array(f[key]) for engine, f in figures.items() if key in f}
        ours = next((found[engine] for engine in OURS if engine in found), None)
        for engine, values in found.items() if ours is not None else ():
            allowed = 0 if engine in OURS else tolerance * np.abs(values).max()
            if not np.abs(ours - values).max() <= allowed:
                figures[engine]["differs"] = True


def are_sound(figures: Figures) -> bool:
    ours = [f for engine, f in figures.items() if engine in OURS]
    peers = [f for engine, f in figures.items() if engine not in OURS and "error" not in f]
    is_outvoted = bool(peers) and all(f.get("differs") for f in peers)
    return not is_outvoted and not any("error" in f or f.get("differs") for f in ours)


def format_figure(key: str, value: float | None) -> str:
    return f"{value / 1e6:.0f} MB" if key == "peak" and value is not None else format_seconds(value)


def report(name: str, case: Case, figures: Figures, peak_flops: float) -> None:
    print(f"\n{name:20}{'per call':>10}{'of FMA peak':>13}{'first call':>12}{'memory':>9}")
    for engine, f in figures.items():
        if "error" in f:
            print(f"  {engine:18}FAILED: {f['error'][:100]}", flush=True)
            continue
        share = f"{case.gigaflops / f['seconds'] / peak_flops:.0%}" if case.gigaflops else "-"
        call, first, peak = (format_figure(k, f[k]) for k in ("seconds", "first_call", "peak"))
        remark = "  RESULT DIFFERS FROM SOT'S" if f.get("differs") else ""
        print(f"  {engine:18}{call:>10}{share:>13}{first:>12}{peak:>9}{remark}", flush=True)


def verdicts(name: str, case: Case, figures: Figures) -> Iterator[Verdict]:
    for ratio, rivals, ours, key in case.targets:
        found = {engine: f[key] for engine, f in figures.items() if f.get(key)}
        best = min((rival for rival in rivals if rival in found), key=found.get, default=None)
        target = f"{ours}{'' if key == 'seconds' else ' ' + key.replace('_', ' ')}: {ratio}x"
        if best is None or ours not in found:
            yield Verdict(name, target, f"no figure for {ours if best else rivals[0]}", None)
            continue
        measured = found[best] / found[ours]
        pair = " to ".join(format_figure(key, found[engine]) for engine in (ours, best))
        yield Verdict(name, target, f"{measured:.2f}x {best}: {pair}", measured >= ratio)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    add = parser.add_argument
    add("-k", default="", metavar="TEXT", help=f"only those of {', '.join(CASES)} that match TEXT")
    add("--engines", help=f"of {','.join(OURS + PEERS)} (default: those that the targets name)")
    add("--peer-python", default=sys.executable, metavar="PATH", help="interpreter for the peers")
    add("--threads", type=int, default=len(available_cores()), help="(default: one for each core)")
    add("--avx2", action="store_true", help="hold every engine to AVX2 (x86-64 Linux)")
    options = parser.parse_args()
    chosen = options.engines.split(",") if options.engines else []
    if unknown := [engine for engine in chosen if engine not in OURS + PEERS]:
        parser.error(f"unknown engine {unknown[0]!r}")
    if not (cases := {name: case for name, case in CASES.items() if re.search(options.k, name)}):
        parser.error(f"no case has {options.k!r} in its name")

    environment = {key: value for key, value in os.environ.items() if key not in BLAS_OVERRIDES}
    environment |= dict.fromkeys(THREAD_VARIABLES, str(options.threads))
    is_sound, judged = True, []
    with tempfile.TemporaryDirectory(prefix="sot-benchmarks-") as folder:
        scratch, python = Path(folder), os.path.abspath(options.peer_python)
        if options.avx2:
            hider = compile_c("hide_avx512", scratch, "-shared", "-fPIC")
            environment |= HELD_TO_AVX2 | {"HIDE_AVX512": hider}
        has_peer = Runner(python, 0, scratch).has_peer
        pythons = dict.fromkeys(OURS, sys.executable)
        pythons |= {x: python for x in PEERS if has_peer(x.replace(".", " ").split()[0])}
        peak_flops = fma_peak(scratch, options.avx2, options.threads)
        print(f"{options.threads} cores, which sustain {peak_flops:.0f} GFLOP/s together")
        for name, case in cases.items():
            engines = {x: pythons[x] for x in chosen or case.engines if x in pythons}
            figures = measure(name, engines, environment)
            compare_results(figures)
            report(name, case, figures, peak_flops)
            judged += verdicts(name, case, figures)
            is_sound &= are_sound(figures)
    print_verdicts({"models, held to AVX2" if options.avx2 else "models": judged})
    print("\ntorch.compile keeps its code on disk, so its first call is far longer in a first run.")
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
