"""`python -m sot.distributed.launch`: runs a script as several ranks, and shares out the cores."""

from __future__ import annotations

import argparse
import os
import signal
import sys

from ...mpi.job import Job


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sot.distributed.launch",
        usage="%(prog)s [options] (script.py | -m module) [arguments]",
        description="Run a program as several ranks, each on its share of the cores.",
        allow_abbrev=False,
    )
    add, count = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    count("--nproc_per_node", "-n", type=int, default=1, metavar="N", help="ranks on each machine")
    count("--devices", "--gpus", metavar="0,1,...", help="Paddle's spelling: a rank for each item")
    add("--hosts", metavar="A,B,...", help="the machines, which mpiexec reaches by ssh")
    add("--log_dir", default="", help="keep each rank's output there, and show only rank 0's")
    add("--as-paddle", action="store_true", help="run the program under `sot run --as-paddle`")
    add("--ips", "--master", "--nnodes", "--rank", dest="rendezvous", help=argparse.SUPPRESS)
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("script", nargs=argparse.REMAINDER, help="all that follows it is the script's own")
    return parser


def launch() -> None:
    """Read `sys.argv`, and run the job, and exit with its status."""
    parser = _parser()
    options = parser.parse_args()
    words = [*(options.module or ()), *options.script]
    if options.rendezvous is not None:
        parser.error("start a job on several machines once, from one of them, with --hosts A,B")
    if not words:
        parser.error("give a script, or -m and a module")
    if options.module is not None:
        words.insert(0, "-m")
    elif not os.path.exists(words[0]):
        parser.error(f"there is no script {words[0]!r}")
    if options.as_paddle or sys.modules.get("paddle") is sys.modules["sot"]:
        words[:0] = ["-m", "sot", "run", "--as-paddle"]
    ranks = len(options.devices.split(",")) if options.devices else options.nproc_per_node
    hosts = options.hosts.split(",") if options.hosts else ()
    try:
        job = Job(words, ranks, hosts, options.log_dir)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: job.process.send_signal(number))
    sys.exit(job.wait())
