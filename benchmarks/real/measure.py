"""Measures one program in three new processes: plain, cold, and again with the cache filled."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .programs import HERE, Program
from .rounds import NEXT_ROUND

TIME_LIMIT = 120  # seconds for one process


class Failure(Exception):
    """A process failed or hung, or sot changed what it printed."""


class _Process(NamedTuple):
    whole: float  # from start to exit, had there been one round
    warm: float | None  # the best of the later rounds
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Times:
    """Seconds. `second` is a second process, which finds what the cold one left in the cache."""

    plain: float
    cold: float
    second: float | None
    plain_warm: float | None
    warm: float | None


def _children_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _run(program: Program, folder: Path, translated: bool, clock: str, rounds: int) -> _Process:
    record = folder / "times"
    command = [str(folder / f"{program.name}.py"), str(record), clock, str(rounds)]
    if translated:
        command = (
            [*command, "--decorate"] if program.is_decorated else ["-m", "sot", "run", *command]
        )
    environment = os.environ | {
        "PYTHONPATH": str(HERE.parent.parent),
        "PYTHONHASHSEED": "0",  # Some packages add floats up in the order of a set.
        "SOT_CACHE_DIR": str(folder / "cache"),
    }
    who = "sot" if translated else "plain Python"
    now = time.perf_counter if clock == "wall" else _children_cpu_time
    began = now()
    try:
        done = subprocess.run(
            [sys.executable, *command],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{who} was stopped after {TIME_LIMIT} s") from None
    seconds = now() - began
    if done.returncode:
        raise Failure(f"{who} exited with {done.returncode}\n{done.stderr}")
    after_first_round, *warm = map(float, record.read_text().split())
    return _Process(seconds - after_first_round, min(warm, default=None), done.stdout, done.stderr)


def _compare(plain: _Process, ours: _Process, has_all_rounds: bool) -> None:
    for stream in ("stdout", "stderr"):
        expected, got = getattr(plain, stream), getattr(ours, stream)
        if not has_all_rounds:
            expected = expected.partition(NEXT_ROUND)[0]
        if got != expected:
            raise Failure(f"{stream} differs\n--- plain Python\n{expected}--- sot\n{got}")


def measure(program: Program, clock: str, rounds: int) -> Times:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / f"{program.name}.py").write_text(program.source, encoding="utf-8")
        plain = _run(program, folder, False, clock, rounds)
        cold = _run(program, folder, True, clock, 0)
        _compare(plain, cold, has_all_rounds=False)
        if not rounds:
            return Times(plain.whole, cold.whole, None, None, None)
        second = _run(program, folder, True, clock, rounds)
        _compare(plain, second, has_all_rounds=True)
        warm = (plain.warm, second.warm) if program.has_warm_time else (None, None)
        return Times(plain.whole, cold.whole, second.whole, *warm)
