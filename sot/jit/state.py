"""The process-wide counters and caches."""

from __future__ import annotations

import sys

from .. import _events
from .._cfast.machine import entry
from .._cfast.memory import buffers
from ..opcode_executor.cache import sites


def stats() -> dict[str, int]:
    """Counts since the last `reset`.

    `translations` are graphs compiled and `graph_runs` their runs. `graph_breaks` and `fallbacks`
    count the places found where Python must run one instruction or the rest of a frame.
    `internal_errors` are faults in sot itself.
    """
    counts = dict(_events.counts)
    return {"translations": counts.pop("translations"), "graph_runs": entry.graph_runs(), **counts}


def reset() -> None:
    """Zero the counters, forget every translation and free the memory kept for temporaries."""
    sites.clear_all()
    if plans := sys.modules.get("sot.tensor.tracing.plans"):
        plans.forget_all()
    buffers.empty_pool()
    entry.clear_graph_runs()
    _events.clear()
