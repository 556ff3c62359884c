"""Finds neighbouring kernels that can run together, one band of rows at a time.

Fusion stops where an element depends on other elements, as after a row's sum or in a stencil
that overwrites its input. If those are in the same row or a nearby one, the kernels can still
share the cache, and the temporaries between them need only hold one band.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...graph.arrays import Buffer
from ...graph.symbolic import Int, hint, never_negative, product
from .dataflow import Dataflow

_WORTHWHILE_BYTES = 1 << 19  # a smaller array stays in the cache anyway
_FEWEST_ROWS = 16
_MAX_LAG = 8
_MAX_KERNELS = 12


class _Touch(NamedTuple):
    """Row `i` of a kernel visits the bytes from `low` to `high`, moved on by `i * step`."""

    buffer: Buffer
    writes: bool
    step: Int
    low: Int
    high: Int | None  # None if that is not known


def _touches(flow: Dataflow) -> list[_Touch]:
    outer, *inner = flow.order
    accesses = [(access, False) for access in flow.loads.values()]
    accesses += [(access, True) for value in flow.stored for access in value.stores]
    touches = [_Touch(table.buffer, False, 0, 0, None) for table in flow.tables]
    for (buffer, offset, shape, strides, itemsize, shifts), writes in accesses:
        high = offset + itemsize + sum((shape[axis] - 1) * strides[axis] for axis in inner)
        is_known = all(map(never_negative, strides)) and strides[outer] != 0
        is_known = is_known and not (shifts and shifts[outer] != 0)
        touches.append(_Touch(buffer, writes, strides[outer], offset, high if is_known else None))
    start, end = flow.reduced
    for step in flow.reductions:
        result = step.task.node.outputs[0]
        kept = (*flow.order[1:start], *flow.order[end:])
        size = product(flow.shape[axis] for axis in kept) * result.dtype.itemsize
        touches.append(_Touch(result.buffer, True, size, 0, size))
    return touches


def _reach(a: _Touch, b: _Touch) -> int | None:
    """How many rows apart two visits can be and still meet, if that is few."""
    if a.buffer is not b.buffer or a.step != b.step or a.high is None or b.high is None:
        return None
    for rows in range(_MAX_LAG + 1):
        span = (rows + 1) * a.step
        if never_negative(a.low + span - b.high) and never_negative(b.low + span - a.high):
            return rows
    return None


class Bands:
    """One kernel, or several in bands. A `lag` is for the last, which overwrites others' inputs."""

    def __init__(self, flow: Dataflow) -> None:
        self.flows, self.lag = [flow], 0
        self._touches: list[_Touch] = []
        self._is_worthwhile = False

    @staticmethod
    def _rows(flow: Dataflow) -> Int:
        is_reduced = flow.reductions and flow.reduced[0] == 0
        return flow.shape[flow.order[0]] if flow.shape and not is_reduced else 0

    def _take(self, flow: Dataflow, regions: Mapping[Buffer, Any]) -> bool:
        rows, flows = self._rows(flow), [*self.flows, flow]
        if self.lag or len(flows) > _MAX_KERNELS:
            return False
        if hint(rows) < _FEWEST_ROWS or rows != self._rows(flows[0]):
            return False
        if any(each.can_fail for each in flows) and any(each.shows for each in flows):
            return False
        self._touches = self._touches or _touches(flows[0])
        touches, lag, shared_bytes = _touches(flow), 0, 0
        for new in touches:
            for old in self._touches:
                if old.buffer is new.buffer:
                    shared_bytes = max(shared_bytes, hint(rows * new.step))
                if (old.writes or new.writes) and regions.get(old.buffer) is regions.get(
                    new.buffer
                ):
                    reach = _reach(old, new)
                    if reach is None or (reach and old.writes):
                        return False
                    lag = max(lag, reach)
        self.flows, self.lag = flows, lag
        self._touches += touches
        self._is_worthwhile |= shared_bytes >= _WORTHWHILE_BYTES
        return True

    def buffers(self) -> list[Buffer]:
        return list({buffer: None for flow in self.flows for buffer in flow.buffers()})

    def longest_row(self) -> Int:
        """In bytes, were every item as large as the largest."""
        itemsize = max(buffer.dtype.itemsize for buffer in self.buffers())
        rows = (product(flow.shape[axis] for axis in flow.order[1:]) for flow in self.flows)
        return max(rows, key=hint) * itemsize

    def row_bytes(self, buffer: Buffer) -> Int | None:
        """The size of the buffer's rows, if each row of each kernel keeps to its own."""
        touches = [touch for touch in self._touches if touch.buffer is buffer]
        row = _Touch(buffer, True, touches[0].step, 0, touches[0].step)
        return row.step if all(_reach(row, touch) == 0 for touch in touches) else None


def find_bands(flows: Iterable[Dataflow], regions: Mapping[Buffer, Any]) -> list[Bands]:
    """Cut kernels that follow each other into runs."""
    runs: list[Bands] = []
    for flow in flows:
        if not (runs and runs[-1]._take(flow, regions)):
            runs.append(Bands(flow))
    return [
        each for run in runs for each in ([run] if run._is_worthwhile else map(Bands, run.flows))
    ]
