"""Starts worker processes, each confined to the same cores."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from .records import Job, Measurement, Status

PROJECT_ROOT = Path(__file__).resolve().parent.parent
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_MAX_THREADS",
)
# These would keep OpenBLAS from choosing its best kernels, and flatter everyone else.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
SECONDS_WORTH_THREADS = 2e-5


def available_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def confine_to_cores(count: int) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, available_cores()[-count:])


@dataclass(frozen=True)
class Runner:
    peer_python: str
    timeout: float
    scratch: Path

    def has_peer(self, peer: str) -> bool:
        probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({peer!r}))"
        return subprocess.run([self.peer_python, "-c", probe]).returncode == 0

    def measure(self, job: Job) -> Measurement:
        measurement = self._measure_in_worker(job)
        is_long = (measurement.seconds or 0) > SECONDS_WORTH_THREADS
        if job.engine == "numba" and job.threads > 1 and is_long:
            parallel = self._measure_in_worker(replace(job, engine="numba_parallel"))
            if parallel.status is Status.OK and (parallel.speedup or 0) > (
                measurement.speedup or 0
            ):
                return parallel
        return measurement

    def import_seconds(self, modules: tuple[str, ...], rounds: int = 7) -> dict[str, float]:
        """The best time for `import module` in a fresh process, without Python's own start-up."""
        environment = self._environment(threads=1)
        # An installed package has its bytecode cached; a checkout should be timed the same way.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(self.scratch / "bytecode")
        best: dict[str, float] = {}
        for module in modules * rounds:
            script = (
                f"from time import perf_counter as now; start = now(); import {module}; "
                "print(now() - start)"
            )
            with contextlib.suppress(subprocess.SubprocessError):
                output = self._run([sys.executable, "-c", script], environment, threads=1)
                best[module] = min(float(output), best.get(module, float("inf")))
        return best

    def _measure_in_worker(self, job: Job) -> Measurement:
        python = sys.executable if job.engine.startswith(("numpy", "sot")) else self.peer_python
        environment = self._environment(job.threads)
        if job.generated_operations:
            # Putting translation off until a later call must not pass for translating quickly.
            environment["FLAGS_sot_always_translate"] = "1"
        exchange = self.scratch / "exchange.pickle"
        exchange.write_bytes(pickle.dumps(job))
        try:
            self._run([python, "-m", "benchmarks.worker", str(exchange)], environment, job.threads)
        except subprocess.TimeoutExpired:
            return Measurement(job, Status.FAILED, f"no result after {self.timeout:g} s")
        except subprocess.CalledProcessError as error:
            details = f"{error.stderr.strip()}\n(exit status {error.returncode})".strip()
            return Measurement(job, Status.FAILED, details)
        measurement: Measurement = pickle.loads(exchange.read_bytes())
        return measurement

    def _environment(self, threads: int) -> dict[str, str]:
        environment = {k: v for k, v in os.environ.items() if k not in BLAS_OVERRIDES}
        environment.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        # Kernels cached by an earlier run would hide torch.compile's first-call time.
        environment["TORCHINDUCTOR_CACHE_DIR"] = str(self.scratch / "inductor")
        environment.setdefault("PYTHRAN_LIBRARIES", str(self.scratch / "pythran"))
        environment["SOT_CACHE_DIR"] = str(self.scratch / f"sot-{threads}")
        return environment

    def _run(self, command: list[str], environment: dict[str, str], threads: int) -> str:
        with subprocess.Popen(
            command,
            cwd=PROJECT_ROOT,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: confine_to_cores(threads),
        ) as process:
            try:
                output, errors = process.communicate(timeout=self.timeout)
            except BaseException:
                # The whole group, or a compiler that it started would disturb later timings.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output, errors)
        return output
