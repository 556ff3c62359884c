"""Decides which steps of a program are recorded."""

from __future__ import annotations

import enum
import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

from .._unavailable import UnavailableError, unavailable
from .events import Event, Recording, write_trace
from .summary import SortedKeys, SummaryView, tables

ProfilerState = enum.Enum("ProfilerState", "CLOSED READY RECORD RECORD_AND_RETURN", start=0)
ProfilerTarget = enum.Enum("ProfilerTarget", "CPU GPU XPU CUSTOM_DEVICE", start=0)

_NO_PROTOBUF = "writes Paddle's own format; use export_chrome_tracing"
export_protobuf = unavailable("export_protobuf", _NO_PROTOBUF)


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerState]:
    """After `skip_first` steps come `repeat` cycles of the three states, or with 0 endless ones."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        raise ValueError("a schedule records at least one step, and no count in it is negative")
    cycle = [ProfilerState.CLOSED] * closed + [ProfilerState.READY] * ready
    cycle += [ProfilerState.RECORD] * (record - 1) + [ProfilerState.RECORD_AND_RETURN]

    def state_at(step: int) -> ProfilerState:
        cycles, position = divmod(step - skip_first, len(cycle))
        return ProfilerState.CLOSED if cycles < 0 or 0 < repeat <= cycles else cycle[position]

    return state_at


def export_chrome_tracing(
    dir_name: str | os.PathLike[str], worker_name: str | None = None
) -> Callable[[Profiler], None]:
    """For `on_trace_ready`: writes each recording to a new file in the folder."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{platform.node()}_pid_{os.getpid()}"
        Path(dir_name).mkdir(parents=True, exist_ok=True)
        profiler.export(Path(dir_name, f"{worker}_time_{time.time_ns()}.paddle_trace.json"))

    return export


class Profiler:
    """Call `start`, then `step` after each step, then `stop`. It is also a context manager.

    `scheduler` gives the state of each step, or is the range of steps to record.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Callable[[int], ProfilerState] | Sequence[int] | None = None,
        on_trace_ready: Callable[[Profiler], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] = (),
        with_flops: bool = False,
    ) -> None:
        if profile_memory or with_flops:
            raise UnavailableError("the profiler measures time, and neither memory nor FLOPs")
        if isinstance(scheduler, Sequence):
            first, end = scheduler
            scheduler = make_scheduler(closed=first, ready=0, record=end - first, repeat=1)
        self.scheduler = scheduler or (lambda step: ProfilerState.RECORD)
        self.on_trace_ready = on_trace_ready or export_chrome_tracing("profiler_log")
        self.record_shapes, self.timer_only = record_shapes, timer_only
        self.step_num, self.current_state = 0, ProfilerState.CLOSED
        self.profiler_result: list[Event] = []
        self._recording: Recording | None = None
        self._step_began = time.perf_counter_ns()
        self._timings: list[tuple[float, int | None]] = []  # seconds and samples, since step_info

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        if not self.timer_only:
            self.current_state = self.scheduler(self.step_num)
        if self.current_state.name.startswith("RECORD") and self._recording is None:
            self._recording = Recording(self.record_shapes)
        elif not self.current_state.name.startswith("RECORD"):
            self.stop()
        self._step_began = time.perf_counter_ns()

    def step(self, num_samples: int | None = None) -> None:
        self._timings.append(((time.perf_counter_ns() - self._step_began) / 1e9, num_samples))
        if self._recording is not None:
            self._recording.add(f"ProfileStep#{self.step_num}", "ProfileStep", self._step_began)
        if self.current_state is ProfilerState.RECORD_AND_RETURN:
            self.stop()
        self.step_num += 1
        self.start()

    def stop(self) -> None:
        if self._recording is not None:
            self.profiler_result, self._recording = self._recording.stop(), None
            self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """The mean time of the steps since the last call, and their rate."""
        timings, self._timings = self._timings, []
        if not timings:
            return ""
        seconds, samples = sum(each[0] for each in timings), sum(each[1] or 0 for each in timings)
        count, what = (samples, unit or "samples") if samples else (len(timings), "steps")
        return f" batch_cost: {seconds / len(timings):.5f} s ips: {count / seconds:.3f} {what}/s"

    def export(self, path: str | os.PathLike[str] = "", format: str = "json") -> None:
        if format != "json":
            raise UnavailableError(f"the format {format!r} {_NO_PROTOBUF}")
        write_trace(self.profiler_result, path)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Print tables of the last recording. No operation has parts for `op_detail` to show."""
        chosen = [views] if isinstance(views, SummaryView) else views or list(SummaryView)
        for line in tables(self.profiler_result, sorted_by, thread_sep, time_unit, chosen):
            print(line)
