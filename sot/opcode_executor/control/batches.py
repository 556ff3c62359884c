"""Puts several turns of a loop of sweeps into the graph of its body.

Python turns a loop over large arrays, and its body is one graph. Each turn then drags the arrays
through the cache. With a *batch* of turns in one graph, `banding.py` runs them all in one visit.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._cfast.frames.pacing import skip_turn
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.ranges import turns_left
from ...graph.graph import Node
from ...graph.symbolic import Int, hint
from ...guards.sources import Source
from ...ops.primitives import Elementwise
from ..interpreter.frames import Frame
from ..interpreter.values import Instance

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_SIZES = (12, 4)  # each takes a trace, and so does a single turn
_MAX_NODES = 400
_OUT_OF_CACHE = 1 << 22  # bytes of one array
_RANGE_ITERATOR = type(iter(range(0)))


class Batch:
    """The turns that follow the one that Python began."""

    def __init__(self, iterator: Source, counter: Int, step: Int, left: int) -> None:
        self.iterator, self.counter, self.step, self.left = iterator, counter, step, left

    def next(self, t: Tracer) -> Int:
        counter = self.counter
        t.journal.set(self, "counter", counter + self.step)
        t.journal.set(self, "left", self.left - 1)
        # No safepoint need wait for this: nobody else runs until the graph is left.
        t.journal.effects.append(("call", skip_turn, self.iterator))
        return counter


def sweeps(node: Node) -> bool:
    written = node.outputs[0]
    return node.shows and hint(written.size) * written.dtype.itemsize >= _OUT_OF_CACHE


def _is_one_sweep_among_many(t: Tracer) -> bool:
    """Whether the turn so far only updates large arrays, in the same way whatever its number."""
    nodes = t.graph.nodes
    return (
        t.safepoints.is_alone
        and not (t.decisions or t.journal.effects or t.graph.checkpoints)
        and all(isinstance(x.op, Elementwise) and not (x.maker or x.can_fail) for x in nodes)
        and any(map(sweeps, nodes))
    )


def _begin(t: Tracer, frame: Frame) -> Batch | None:
    unit, guards = frame.code.unit(frame.position), t.guards
    if unit.name != "FOR_ITER" or not _is_one_sweep_among_many(t):
        return None
    iterator = t.resolve(frame.stack[-dict(unit.operations)["next"][0]])
    if type(iterator) is not Instance or iterator.cls is not _RANGE_ITERATOR or not iterator.source:
        return None
    rest = guards.call(turns_left, iterator.source)
    first, step, count = (
        guards.symbol(guards.unboxed(guards.sequence_item(rest, index))) for index in range(3)
    )
    for size in _SIZES:
        if size * len(t.graph.nodes) <= _MAX_NODES and guards.at_least(count, size - 1):
            guards.check(GuardOp.ALONE)
            return Batch(iterator.source, first, step, size - 1)
    return None


def goes_on(t: Tracer, frame: Frame) -> bool:
    """At the top of the loop in which the trace began: whether it takes another turn."""
    if frame.code.unit(frame.position).end != frame.start:
        return False
    if frame.batch is None:
        t.journal.set(frame, "batch", _begin(t, frame))
        frame.mark = t.journal.mark()  # or the guards on the turns left would go with this step
    return frame.batch is not None and frame.batch.left > 0
