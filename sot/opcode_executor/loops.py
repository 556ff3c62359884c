"""When to stop unrolling a loop, and let Python turn it around a compiled body."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._errors import Handover, Unsupported
from ..graph.symbolic import SymInt, hint
from ..ops.primitives import Elementwise
from .frames import Frame
from .values import Iterator

if TYPE_CHECKING:
    from .sites import CodeCache, CodeSite, Resumption
    from .tracer import Tracer

MAX_TURNS = 64
_MAX_NODES, _MAX_TENSOR_NODES = 400, 8000
_MAX_BYTECODES = 10_000
_FEW_TURNS = 4
_LARGE_BYTES = 1 << 17


class PythonLoop(Handover):
    """Not a failure to capture: the loop's body is translated on its own."""


class _Progress:
    def __init__(self, t: Tracer) -> None:
        self.turns = 0
        self.nodes: int = len(t.graph.nodes)
        self.bytecodes: int = t.bytecodes

    def is_too_long(self, t: Tracer, remaining: int) -> bool:
        """Project the turns so far over those to come."""
        total = self.turns + remaining
        if total > MAX_TURNS or not (self.turns and remaining):
            return total > MAX_TURNS
        nodes = t.graph.nodes[self.nodes :]
        if any(node.maker for node in nodes):  # a model gains from one graph, backward too
            return len(nodes) * total > _MAX_TENSOR_NODES * self.turns
        # Where each turn must pass over large arrays anyway, unrolling only takes time.
        makes_passes = total > _FEW_TURNS and any(
            (node.outputs[0].is_view or not isinstance(node.op, Elementwise))
            and any(hint(x.size) * x.dtype.itemsize > _LARGE_BYTES for x in node.inputs)
            for node in nodes
        )
        return (
            makes_passes
            or len(nodes) * total > _MAX_NODES * self.turns
            or (t.bytecodes - self.bytecodes) * total > _MAX_BYTECODES * self.turns
        )


def before_next(t: Tracer, frame: Frame, iterator: Iterator) -> None:
    if not frame.resumable:
        return
    progress = frame.loops.setdefault(iterator, _Progress(t))
    remaining = iterator.remaining(t)
    if isinstance(remaining, SymInt):
        raise PythonLoop("the number of turns changes between calls")
    if progress.is_too_long(t, 1 if remaining is None else remaining):
        raise PythonLoop("the loop is too long to unroll")
    progress.turns += 1


def before_jump(t: Tracer, frame: Frame, target: int) -> None:
    """Follows `while` loops, which show only as jumps backwards."""
    if target > frame.position or not frame.resumable or frame.code.unit(target).name == "FOR_ITER":
        return
    if frame.start >= target:
        raise PythonLoop("the loop began before this graph")
    if t.decisions:
        raise PythonLoop("the number of turns may change between calls")
    if target not in frame.loops:
        frame.loops[target] = _Progress(t)
        return
    progress = frame.loops[target]
    progress.turns += 1
    if progress.is_too_long(t, 1):
        raise PythonLoop("the loop is too long to unroll")


def arrive(t: Tracer, frame: Frame) -> None:
    """Called before each step that Python could take over."""


def way_out(t: Tracer, reason: Unsupported) -> Resumption | None:
    """Where a trace that stops for this reason goes, if not to Python. It may raise Retrace."""
    return None


def own_site(cache: CodeCache, position: int) -> CodeSite | None:
    """The site for a position where a loop starts."""
    return None
