"""Makes the entry that runs a whole loop as one region."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import _events
from ... import _reasons as reasons
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.machine import LoopEntry
from ..._errors import Unsupported
from ...compiler.lowering.entry import compile_entry
from ...compiler.regions.loop import Loop
from ...graph.graph import Exit
from ..cache.records import Translation
from ..interpreter.blame import blame
from ..interpreter.exits import ExitWriter
from .outside import Surroundings
from .state import Frame
from .walker import Walker

if TYPE_CHECKING:
    from ..control.site import LoopSite
    from ..interpreter.tracer import Tracer


def _event(refusal: Unsupported) -> _events.Event:
    assert refusal.where is not None
    return _events.Event("handovers", reasons.in_a_loop(refusal.reason), *refusal.where)


def trace_region(site: LoopSite, tracer: Tracer) -> Translation:
    graph, guards, count = tracer.graph, tracer.guards, len(tracer.guards.roots)
    try:
        way_out, loop, parts = _capture(site, tracer)
        tracer.inputs.guard_aliases()
        compiled = compile_entry(graph, guards, way_out, 0)
    finally:
        guards.release()
    translation = Translation(compiled, graph, guards, site.aliases(guards), site.refusal)
    iterator = site.iterator_depth and count - site.iterator_depth
    translation.runner = LoopEntry(compiled.entry, count, iterator, loop, *parts)
    translation.loop = loop
    if loop is not None:
        site.record("translations", f"a loop of {len(loop.code)} steps", tolerated=True)
    return translation


def _capture(site: LoopSite, t: Tracer) -> tuple[Exit, Loop | None, tuple[Any, ...]]:
    root = t.root_frame()
    root.resumable = False
    t.frames.append(root)
    frame = Frame(root.function, site.cache, site.position, root.slots, root.stack)
    walker = Walker(Surroundings(t))
    try:
        r = walker.translate(frame, site.iterator_depth)
        exits = r.finish()
        if r.surroundings.variables and (r.may_release_gil or t.guards.run_python()):
            _require_solitude(t)
        writer = ExitWriter(t)
        way_out = writer.finish(writer.operand(tuple(r.inputs.values)), returns=True)
        loop = Loop(r.b)
    except Unsupported as reason:
        reason.__traceback__ = None  # the walker holds it, and its frames hold the walker
        reason.where = reason.where or blame([root])
        site.refusal = _event(reason)
        return Exit([], None, False, 0, 0), None, ()
    site.refusal = None
    for gap in walker.gaps:
        after = walker.gap_frames[gap]
        site.gaps[_event(gap)] = after.cache.site(after.position)
    inputs, counter = r.inputs, [register.number for register in r.counter]
    traits = bool(r.surroundings.variables), r.may_release_gil, counter
    return way_out, loop, (inputs.readers, inputs.converted, exits, inputs.written(), *traits)


def _require_solitude(t: Tracer) -> None:
    if not t.safepoints.is_alone:
        raise Unsupported("other threads could run in its calls, and miss what it has assigned")
    t.guards.check(GuardOp.ALONE)
