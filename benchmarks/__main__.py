"""Run each workload on NumPy, sot and the installed peers, then judge the targets.

Exits with status 1 if sot fails or gives other bits than NumPy. A missed target, or a peer
that fails, is only reported.
"""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from . import loop_targets, report, targets
from .engines import PEERS, PEERS_FOR_LOOPS
from .records import Job, Measurement, Status, Verdict
from .runner import Runner, available_cores
from .workloads import WORKLOADS

FIRST_CALL, IMPORT_TIME = "first_call", "import_time"
NAMES = (*WORKLOADS, FIRST_CALL, IMPORT_TIME)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, epilog=f"Names: {', '.join(NAMES)}"
    )
    add = parser.add_argument
    add("-k", default="", metavar="TEXT", help="run only the names that contain TEXT")
    add("--peers", default=",".join(PEERS), help="'' for none (default: %(default)s)")
    add("--peer-python", default=sys.executable, metavar="PATH", help="interpreter for the peers")
    add("--threads", type=int, metavar="N", help="cores for every engine (default: all)")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="per process (default: 120)")
    add("--json", type=Path, metavar="FILE", help="also write every figure and full errors here")
    options = parser.parse_args()

    options.names = [name for name in NAMES if options.k in name]
    if not options.names:
        parser.error(f"no name contains {options.k!r}; the names are {', '.join(NAMES)}")
    options.peers = options.peers.replace(",", " ").split()
    if unknown := [peer for peer in options.peers if peer not in PEERS]:
        parser.error(f"unknown peer {unknown[0]!r}; the peers are {', '.join(PEERS)}")
    if not (peer_python := shutil.which(options.peer_python)):
        parser.error(f"cannot run {options.peer_python}")
    options.peer_python = os.path.abspath(peer_python)  # Resolving links would leave its venv.
    cores = len(available_cores())
    if options.threads is not None and not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, the cores available")
    options.threads = options.threads or cores
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is not a directory")
    return options


def measure_workloads(
    runner: Runner, names: list[str], peers: list[str], threads: int
) -> list[Measurement]:
    report.print_header(threads)
    measurements = []
    for name in names:
        plain, ours = (runner.measure(Job(name, engine, threads)) for engine in ("numpy", "sot"))
        plain.seconds = plain.numpy_seconds = ours.numpy_seconds
        for measurement in (plain, ours):
            measurements.append(measurement)
            report.print_measurement(measurement)
        if WORKLOADS[name].is_loop_bound:
            measurements.append(runner.measure(Job(name, "sot_tier1", threads)))
            report.print_measurement(measurements[-1])
            measurements.append(runner.measure(Job(name, "sot", threads, first_call_only=True)))
        for peer in peers:
            if WORKLOADS[name].is_loop_bound and peer not in PEERS_FOR_LOOPS:
                continue
            measurements.append(runner.measure(Job(name, peer, threads)))
            report.print_measurement(measurements[-1])
    return measurements


def measure_first_calls(runner: Runner, peers: list[str]) -> list[Measurement]:
    cases = [("sot", count) for count in targets.OPERATION_COUNTS]
    if "numba" in peers:
        cases.append(("numba", 50))
    # A process has only one first call, so the best of three takes three processes.
    return [runner.measure(Job(f"generated_{n}", engine, 1, n)) for engine, n in cases * 3]


def run(
    runner: Runner, options: argparse.Namespace
) -> tuple[list[Measurement], dict[str, list[Verdict]]]:
    peers = [peer for peer in options.peers if runner.has_peer(peer)]
    if missing := [peer for peer in options.peers if peer not in peers]:
        print(f"Not installed, so left out: {', '.join(missing)}\n")

    measurements: list[Measurement] = []
    verdicts: dict[str, list[Verdict]] = {}
    if workloads := [name for name in options.names if name in WORKLOADS]:
        print(report.LEGEND)
        measurements = measure_workloads(runner, workloads, peers, options.threads)
        verdicts[report.describe_threads(options.threads)] = [
            *targets.workload_verdicts(measurements),
            *loop_targets.verdicts(measurements),
        ]

    start_up = verdicts["start-up"] = []
    if FIRST_CALL in options.names:
        batch = measure_first_calls(runner, peers)
        measurements += batch
        start_up += [targets.first_call_against_numba(batch), targets.first_call_linearity(batch)]
    if IMPORT_TIME in options.names:
        start_up.append(targets.import_time(runner.import_seconds(("numpy", "sot"))))
    return measurements, verdicts


def write_json(
    path: Path, measurements: list[Measurement], verdicts: dict[str, list[Verdict]]
) -> None:
    document = {
        "platform": platform.platform(),
        "python": platform.python_version(),
        "measurements": [{**asdict(m), "speedup": m.speedup} for m in measurements],
        "targets": {title: list(map(asdict, section)) for title, section in verdicts.items()},
    }
    path.write_text(json.dumps(document, indent=2) + "\n")


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="sot-benchmarks-") as scratch:
        runner = Runner(options.peer_python, options.timeout, Path(scratch))
        measurements, verdicts = run(runner, options)
    report.print_verdicts(verdicts)
    if options.json:
        write_json(options.json, measurements, verdicts)

    faults = [
        m for m in measurements if m.job.engine.startswith("sot") and m.status is not Status.OK
    ]
    if faults:
        first = faults[0]
        print(f"\nsot on {first.job.workload}: {first.status}\n{first.error}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
