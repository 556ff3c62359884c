"""What passes between the harness and its worker processes."""

from dataclasses import dataclass, field
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Job:
    workload: str
    engine: str
    threads: int
    # If set, run a generated function of this many operations, and time its first call only.
    generated_operations: int | None = None
    first_call_only: bool = False


@dataclass
class Measurement:
    job: Job
    status: Status
    error: str = ""
    rewritten: bool = False
    seconds: float | None = None
    numpy_seconds: float | None = None  # Timed in turns with `seconds`, in the same process.
    plain_first_call_seconds: float | None = None
    first_call_seconds: float | None = None
    peak_bytes: int | None = None
    input_bytes: int = 0
    output_bytes: int = 0
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def speedup(self) -> float | None:
        if self.seconds is None or self.numpy_seconds is None:
            return None
        return self.numpy_seconds / self.seconds


@dataclass(frozen=True)
class Verdict:
    subject: str
    target: str
    measured: str
    met: bool | None  # None when a figure that it needs was not measured.
