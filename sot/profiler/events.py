"""Timed stretches of a program: how they are recorded, and their file for Chrome's trace viewer."""

from __future__ import annotations

import contextlib
import enum
import json
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..ops.tensor.op import Op
from ..tensor import methods as _methods  # noqa: F401
from ..tensor.state import state

TracerEventType = enum.Enum(
    "TracerEventType",
    """Operator Dataloader ProfileStep UserDefined Forward Backward Optimization Communication
    PythonOp PythonUserDefined""",
)


class Event(NamedTuple):
    name: str
    kind: str
    start: int  # in nanoseconds, as is the next
    duration: int
    thread: int
    shapes: Sequence[Sequence[int]] = ()


class Recording:
    """From when it is made until `stop`, every eager operation passes through it."""

    current: Recording | None = None

    def __init__(self, with_shapes: bool) -> None:
        if Recording.current is not None:
            raise RuntimeError("another Profiler is recording: stop it first")
        self.events: list[Event] = []
        self._with_shapes, self._apply = with_shapes, Op.apply
        Recording.current, Op.apply = self, self._timed

    def stop(self) -> list[Event]:
        Recording.current, Op.apply = None, self._apply
        return self.events

    def add(self, name: str, kind: str, start: int, shapes: Sequence[Sequence[int]] = ()) -> None:
        duration = time.perf_counter_ns() - start
        self.events.append(Event(name, kind, start, duration, threading.get_ident(), shapes))

    def _timed(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        start = time.perf_counter_ns()
        result = self._apply(op, inputs, attrs)
        if state.recorder is None:  # or else it was only traced
            shapes = [list(x.shape) for x in inputs if self._with_shapes and hasattr(x, "shape")]
            self.add(op.name, "Operator", start, shapes)
        return result


class RecordEvent(contextlib.ContextDecorator):
    """Names a stretch, as a `with` block, as a decorator, or from `begin` to `end`."""

    def __init__(self, name: str, event_type: Any = TracerEventType.PythonUserDefined) -> None:
        self.name, self.event_type = name, event_type
        self._starts: list[int] = []

    def begin(self) -> None:
        self._starts.append(time.perf_counter_ns())

    def end(self) -> None:
        if self._starts:
            start = self._starts.pop()
            if Recording.current is not None:
                Recording.current.add(self.name, self.event_type.name, start)

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, *error: object) -> None:
        self.end()


def write_trace(events: Sequence[Event], path: str | os.PathLike[str]) -> None:
    entries = [
        {"name": name, "cat": kind, "ph": "X", "ts": start / 1000, "dur": duration / 1000}
        | {"pid": os.getpid(), "tid": thread, "args": {"input_shapes": shapes}}
        for name, kind, start, duration, thread, shapes in events
    ]
    Path(path).write_text(json.dumps({"schemaVersion": "1", "traceEvents": entries}))


def load_profiler_result(filename: str | os.PathLike[str]) -> list[Event]:
    """The events in a file that `Profiler.export` wrote."""
    return [
        Event(
            *(each["name"], each["cat"], round(each["ts"] * 1000), round(each["dur"] * 1000)),
            *(each["tid"], each["args"]["input_shapes"]),
        )
        for each in json.loads(Path(filename).read_bytes())["traceEvents"]
    ]
