"""Tables of where the recorded time went."""

from __future__ import annotations

import collections
import enum
import statistics
from collections.abc import Callable, Collection, Iterator, Sequence

from .events import Event

SortedKeys = enum.Enum(
    "SortedKeys", "CPUTotal CPUAvg CPUMax CPUMin GPUTotal GPUAvg GPUMax GPUMin", start=0
)
SummaryView = enum.Enum(
    "SummaryView",
    """DeviceView OverView ModelView DistributedView KernelView OperatorView MemoryView
    MemoryManipulationView UDFView""",
    start=0,
)

_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_MEASURES: dict[str, Callable[[list[int]], float]] = {
    "Total": sum,
    "Avg": statistics.fmean,
    "Max": max,
    "Min": min,
}
_VIEWS = {"ProfileStep": SummaryView.OverView, "Operator": SummaryView.OperatorView}
_TITLES = {"OverView": "Steps", "OperatorView": "Operations", "UDFView": "Named stretches"}


def tables(
    events: Sequence[Event],
    sorted_by: SortedKeys,
    by_thread: bool,
    unit: str,
    views: Collection[SummaryView],
) -> Iterator[str]:
    """The lines of a table for each view that has events."""
    if unit not in _NANOSECONDS:
        raise ValueError(f"time_unit must be one of {', '.join(_NANOSECONDS)}, not {unit!r}")
    key = _MEASURES[sorted_by.name[len("CPU") :]]
    for view in views:
        rows = collections.defaultdict(list)
        for event in events:
            if _VIEWS.get(event.kind, SummaryView.UDFView) is view:
                name = event.name.partition("#")[0] if event.kind == "ProfileStep" else event.name
                rows[f"{name} (thread {event.thread})" if by_thread else name].append(
                    event.duration
                )
        if not rows:
            continue
        width = max(len(each) for each in (*rows, *_TITLES.values()))
        headings = "".join(f"{f'{measure} ({unit})':>14}" for measure in _MEASURES)
        yield f"\n{_TITLES[view.name]:{width}}{'Calls':>8}{headings}"
        for name in sorted(rows, key=lambda name: key(rows[name]), reverse=key is not min):
            figures = (measure(rows[name]) / _NANOSECONDS[unit] for measure in _MEASURES.values())
            yield f"{name:{width}}{len(rows[name]):8}" + "".join(f"{x:14.3f}" for x in figures)
