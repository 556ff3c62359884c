"""Finds neighbouring kernels that can run together, one band of rows at a time.

Fusion stops where an element depends on other elements, as after a row's sum or between the sweeps
of a stencil. If those are in the same row or a nearby one, the kernels can still share the cache:
each *lags* far enough behind the earlier ones to find its rows ready, and to overwrite none that
they still need. The temporaries between them then need only hold a few rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...graph.arrays import Buffer
from ...graph.symbolic import Int, hint, never_negative, product
from .dataflow import Dataflow
from .fusion import FLAG_SIZE

_WORTHWHILE_BYTES = 1 << 19  # a smaller array stays in the cache anyway
_FEWEST_ROWS = 16
_MAX_REACH = 8
_MAX_KERNELS = 256
# Temporaries that must be whole all exist at once, so a long run may have only one.
_FEW_KERNELS, _MAX_WHOLE_TEMPORARIES = 12, 1

Regions = Mapping[Buffer, Any]


class _Touch(NamedTuple):
    """Row `i` of a kernel visits the bytes from `low` to `high`, moved on by `i * step`."""

    buffer: Buffer
    writes: bool
    step: Int
    low: Int
    high: Int | None  # None if that is not known


def _touches(flow: Dataflow, by_rows: bool = True) -> list[_Touch]:
    """Unless it goes `by_rows`, the whole kernel is one row, and has no steps."""
    inner = flow.order[by_rows:]
    accesses = [(access, False) for access in flow.loads.values()]
    accesses += [(access, True) for value in flow.stored for access in value.stores]
    touches = [_Touch(table.buffer, False, 0, 0, None) for table in flow.tables]
    for (buffer, offset, shape, strides, itemsize, shifts), writes in accesses:
        high = offset + itemsize + sum((shape[axis] - 1) * strides[axis] for axis in inner)
        step: Int = 0
        is_known = all(map(never_negative, strides))
        if by_rows:
            step = strides[flow.order[0]]
            is_known = is_known and step != 0 and not (shifts and shifts[flow.order[0]] != 0)
        touches.append(_Touch(buffer, writes, step, offset, high if is_known else None))
    start, end = flow.reduced
    for reduction in flow.reductions:
        result = reduction.task.node.outputs[0]
        kept = (*flow.order[1:start], *flow.order[end:])
        size = product(flow.shape[axis] for axis in kept) * result.dtype.itemsize
        touches.append(_Touch(result.buffer, True, size, 0, size if by_rows else None))
    return touches


def _reach(a: _Touch, b: _Touch) -> int | None:
    """How many rows apart two visits can be and still meet, if that is few."""
    if a.buffer is not b.buffer or a.step != b.step or a.high is None or b.high is None:
        return None
    for rows in range(_MAX_REACH + 1):
        span = (rows + 1) * a.step
        if never_negative(a.low + span - b.high) and never_negative(b.low + span - a.high):
            return rows
    return None


def _keeps_to_its_row(touch: _Touch) -> bool:
    return _reach(_Touch(touch.buffer, True, touch.step, 0, touch.step), touch) == 0


def _rows(flow: Dataflow) -> Int:
    is_reduced = flow.reductions and flow.reduced[0] == 0
    return flow.shape[flow.order[0]] if flow.shape and not is_reduced else 0


class Bands:
    """One kernel, or several in bands.

    An *edge* is a kernel that stays near the first or the last row, as a boundary condition does.
    It runs whole, when its turn at that row comes.
    """

    def __init__(self, flow: Dataflow, regions: Regions) -> None:
        self.flows, self.lags = [flow], [0]
        self.edges: list[Int | None] = [None]  # the row of each kernel that is one
        self._regions, self._rows = regions, _rows(flow)
        self._can_fail, self._shows, self._is_worthwhile = flow.can_fail, flow.shows, False
        self._touches: dict[Any, dict[_Touch, int]] = {}  # by region, each with its latest lag
        self._steps: dict[Buffer, Int] = {}
        self._whole: set[Buffer] = set()  # those whose rows cannot be kept apart

    def _remember(self, touches: list[_Touch], lag: int) -> None:
        for touch in touches:
            self._touches.setdefault(self._region(touch), {})[touch] = lag
            step = self._steps.setdefault(touch.buffer, touch.step)
            if step != touch.step or not _keeps_to_its_row(touch):
                self._whole.add(touch.buffer)

    def _region(self, touch: _Touch) -> Any:
        return self._regions.get(touch.buffer, touch.buffer)

    def _lag_for(self, touches: list[_Touch], margin: int = 0) -> int | None:
        lag = self.lags[-1]
        for new in touches:
            for old, old_lag in self._touches.get(self._region(new), {}).items():
                if old.writes or new.writes:
                    if (reach := _reach(old, new)) is None:
                        return None
                    lag = max(lag, old_lag + reach + margin)
        return lag

    def _as_edge(self, flow: Dataflow, row: Int) -> list[_Touch]:
        touches = []
        for touch in _touches(flow, by_rows=False):
            step = self._steps.get(touch.buffer, 0)
            high = None if touch.high is None or step == 0 else touch.high - row * step
            touches.append(touch._replace(step=step, low=touch.low - row * step, high=high))
        return touches

    def _ways_to_join(self, flow: Dataflow) -> Iterable[tuple[Int | None, list[_Touch]]]:
        if abs(hint(_rows(flow) - self._rows)) <= _MAX_REACH:
            yield None, _touches(flow)
        # Others may take a write to a few elements as a sign that the rest is done.
        if flow.shows and hint(product(flow.shape)) <= FLAG_SIZE:
            return
        for row in (0, self._rows - 1):
            touches = self._as_edge(flow, row)
            if all(touch.high is not None for touch in touches if touch.writes):
                yield row, touches

    def _is_too_wide(self, touches: list[_Touch], lag: int) -> bool:
        if not lag and len(self.flows) < _FEW_KERNELS:
            return False
        whole = self._whole | {x.buffer for x in touches if not _keeps_to_its_row(x)}
        whole.update(x for x in (*self._steps, *(x.buffer for x in touches)) if x.zeroed)
        large = (x for x in whole if x.origin is None and hint(x.nbytes) >= _WORTHWHILE_BYTES)
        return sum(1 for _ in large) > _MAX_WHOLE_TEMPORARIES

    def _take(self, flow: Dataflow) -> bool:
        can_fail, shows = self._can_fail or flow.can_fail, self._shows or flow.shows
        if len(self.flows) == _MAX_KERNELS or (can_fail and shows):
            return False
        if not self._touches:
            if hint(self._rows) < _FEWEST_ROWS:
                return False
            self._remember(_touches(self.flows[0]), 0)
        for edge, touches in self._ways_to_join(flow):
            # An edge moves by a row in a call that has no rows.
            lag = self._lag_for(touches, margin=edge is not None)
            if lag is None or self._is_too_wide(touches, lag):
                continue
            shared = (x.step for x in touches if edge is None and x.buffer in self._steps)
            self._is_worthwhile |= any(hint(self._rows * x) >= _WORTHWHILE_BYTES for x in shared)
            self._can_fail, self._shows = can_fail, shows
            self.flows.append(flow)
            self.lags.append(lag)
            self.edges.append(edge)
            self._remember(touches, lag)
            self._whole.update(touch.buffer for touch in touches if edge is not None)
            return True
        return False

    def _can_be_overtaken_by(self, flow: Dataflow) -> bool:
        """Arithmetic on numbers, such as a time step's coefficient, need not end the run."""
        if flow.shape or flow.shows or flow.can_fail or not self._is_worthwhile:
            return False
        changing = (buffer for buffer in flow.buffers() if buffer in self._regions)
        return not any(x.origin is not None or x in self._steps for x in changing)

    def buffers(self) -> list[Buffer]:
        return list({buffer: None for flow in self.flows for buffer in flow.buffers()})

    def longest_row(self) -> Int:
        """In bytes, were every item as large as the largest."""
        itemsize = max(buffer.dtype.itemsize for buffer in self.buffers())
        flows = (flow for flow, edge in zip(self.flows, self.edges, strict=True) if edge is None)
        rows = (product(flow.shape[axis] for axis in flow.order[1:]) for flow in flows)
        return max(rows, key=hint) * itemsize

    def swept_buffers(self) -> list[Buffer]:
        return [buffer for buffer, step in self._steps.items() if step != 0]

    def row_bytes(self, buffer: Buffer) -> Int | None:
        """The size of the buffer's rows, if each row of each kernel keeps to its own."""
        return None if buffer in self._whole else self._steps[buffer]

    def lives(self) -> dict[Buffer, tuple[int, int]]:
        """The first and the last kernel that use each buffer, in the order of the first."""
        lives: dict[Buffer, tuple[int, int]] = {}
        for place, flow in enumerate(self.flows):
            for buffer in flow.buffers():
                lives[buffer] = lives.get(buffer, (place,))[0], place
        return lives


def find_bands(flows: Iterable[Dataflow], regions: Regions) -> list[Bands]:
    """Cut kernels that follow each other into runs."""
    runs: list[Bands] = []
    for flow in flows:
        if runs and runs[-1]._can_be_overtaken_by(flow):
            runs.insert(-1, Bands(flow, regions))
        elif not (runs and runs[-1]._take(flow)):
            runs.append(Bands(flow, regions))
    return [
        each
        for run in runs
        for each in ([run] if run._is_worthwhile else (Bands(x, regions) for x in run.flows))
    ]
