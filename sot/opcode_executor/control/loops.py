"""When to stop unrolling a loop, and go to the site that captures it whole."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..._errors import Handover, Unsupported, WillRaise
from ...graph.symbolic import SymInt, hint
from ...guards.history import History, Retrace
from ...ops.primitives import Elementwise
from ..interpreter.frames import Frame
from ..interpreter.values import Iterator

if TYPE_CHECKING:
    from ..cache.resumptions import Resumption
    from ..cache.sites import CodeCache, CodeSite
    from ..interpreter.tracer import Tracer

MAX_TURNS = 64
_MAX_TRAINING_TURNS = 512  # after a backward pass, a loop is likely to be over the parameters
_MAX_NODES, _MAX_TENSOR_NODES = 400, 8000
_MAX_BYTECODES = 10_000
_FEW_TURNS = 4
_LARGE_BYTES = 1 << 17


class PythonLoop(Handover):
    """Not a failure to capture: the loop, or else its body, is translated on its own."""


class _AtLoop(PythonLoop):
    """The trace is at the start of a loop, which has a site of its own."""


# The loops that the traces of each site do not unroll.
_too_long: WeakKeyDictionary[History, set[tuple[int, range]]] = WeakKeyDictionary()


class _Progress:
    def __init__(self, t: Tracer) -> None:
        self.turns = 0
        self.nodes: int = len(t.graph.nodes)
        self.bytecodes: int = t.bytecodes

    def is_too_long(self, t: Tracer, remaining: int) -> bool:
        """Project the turns so far over those to come."""
        total = self.turns + remaining
        most = _MAX_TRAINING_TURNS if t.graph.trains else MAX_TURNS
        if total > most or not (self.turns and remaining):
            return total > most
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
    if target <= frame.position:
        t.safepoints.before_turn(frame, target)
    if target > frame.position or frame.start >= target or _is_for(frame.cache, target):
        return
    if t.decisions:
        raise PythonLoop("the number of turns may change between calls")
    if target not in frame.loops:
        frame.loops[target] = _Progress(t)
        return
    progress = frame.loops[target]
    progress.turns += 1
    if progress.is_too_long(t, 1):
        raise PythonLoop("the loop is too long to unroll")


def _is_for(cache: CodeCache, position: int) -> bool:
    return cache.decoded.unit(position).name == "FOR_ITER"


def _first_test(cache: CodeCache, loop: range) -> int:
    """Python writes the test of a `while` twice: before the loop, and at its end."""
    code, flow, start = cache.decoded, cache.flow, loop.start
    if _is_for(cache, start):
        return start
    places = {code.locations[unit.position] for unit in flow.units_in(loop)}
    for unit in reversed(flow.units_in(range(loop.start))):
        if code.locations[unit.position] not in places:
            break
        if unit.position and flow.depths.get(unit.position) == flow.depths[loop.start]:
            start = unit.position
    return start


def loop_starts(cache: CodeCache) -> dict[int, range]:
    """The positions at which a loop can be captured, each with its loop."""
    if (starts := cache.loop_starts) is None:
        loops = cache.flow.whole_loops.items() if cache.decoded.has_loop else ()
        starts = {_first_test(cache, part): loop for part, loop in loops}
        starts = cache.loop_starts = starts | {part.start: loop for part, loop in loops}
    return starts


def arrive(t: Tracer, frame: Frame) -> None:
    """Called before each step that Python could take over."""
    if not (frame.code.has_loop and t.bytecodes):
        return
    if (loop := loop_starts(frame.cache).get(frame.position)) is None:
        return
    if frame.start in loop and t.graph.nodes:
        from .batches import goes_on  # a first call need not wait for this

        if goes_on(t, frame):
            return
    if frame.start in loop or (id(frame.cache), loop) in _too_long.get(t.history, ()):
        raise _AtLoop("the loop is captured whole, or else turned by Python")


def way_out(t: Tracer, reason: Unsupported) -> Resumption | None:
    """Where a trace that stops for this reason goes, if not to Python.

    If it has unrolled part of a loop, it starts again, to stop before the outermost such loop.
    """
    stopped = _too_long.setdefault(t.history, set())
    is_by_design = isinstance(reason, WillRaise | Handover) and not isinstance(reason, PythonLoop)
    for frame in () if is_by_design else t.frames:
        for start, loop in sorted(loop_starts(frame.cache).items()):
            is_inside = frame.start < start <= frame.position < loop.stop
            if is_inside and (id(frame.cache), loop) not in stopped and frame.start not in loop:
                stopped.add((id(frame.cache), loop))
                raise Retrace
    if not isinstance(reason, _AtLoop):
        return None
    frame = t.frames[-1]
    site: Any = frame.cache.site(frame.position)
    is_in_vain = (
        site.refusal
        and site.iterator_depth
        and frame.start in loop_starts(frame.cache)[site.position]
    )
    return frame.cache.go_to(frame.position, bool(is_in_vain))


def own_site(cache: CodeCache, position: int) -> CodeSite | None:
    """The site for a position where a loop starts."""
    if position not in loop_starts(cache):
        return None
    from .site import LoopSite  # which imports this module

    return LoopSite(cache, position)
