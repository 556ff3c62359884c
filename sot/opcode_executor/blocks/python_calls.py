"""Writes the block for a step that Python takes: one call, and a way on for each outcome."""

from __future__ import annotations

import types
from typing import TYPE_CHECKING, Any

from ... import _events
from ... import _reasons as reasons
from ..._cfast.kernels.draws import PythonsRoute
from ..._cfast.machine import generic
from ..._cfast.machine.procedure import MAX_OPERANDS, SIMPLE_ITERATORS, Callee, PythonCall
from ...compiler.procedures import effects
from ...compiler.procedures.program import Point
from ...compiler.regions.language import Instruction, Request
from ...guards.sources import Source, show
from ...ops.draws import has_route, pythons_route
from ..bytecode import flags, origin
from ..interpreter.exits import ExitWriter
from ..interpreter.frames import Frame
from ..interpreter.values import Function
from . import python_steps
from .python_steps import Outcome, PythonStep
from .writer import BlockWriter

if TYPE_CHECKING:
    from .tracer import BlockTracer


class _Served:
    """The work of a service that reads no register, and so suits any copy of the code."""

    def __init__(self, service: PythonCall, result: int, runs_python: bool, shuffles: bool) -> None:
        self.service, self.result, self.runs_python = service, result, runs_python
        self.changes = [effects.ITEMS] * shuffles

    def service_for(self, reads: object) -> PythonCall:
        return self.service

    def __str__(self) -> str:
        return "a call of Python" if self.runs_python else "a random draw"


def write_block(t: BlockTracer) -> Point:
    procedure, context = t.procedure, t.context
    if (step := python_steps.describe(t.frames[-1])) is None:
        procedure.python_calls.append((_event(t), None))
        return procedure.way_out(context, "leave")
    t.guards.required.clear()

    def throw(_: int = 0) -> Point:
        return procedure.way_out(context, "throw")

    writer = BlockWriter(t, throw)
    result, rows, code = _write_call(writer, step), writer.rows, writer.code
    *others, usual = step.outcomes
    points = [Point(context.registers) for _ in others]
    for outcome, point in zip(others, points, strict=True):
        code.failure = lambda point=point: point  # type: ignore[misc]
        code.emit("require_unequal", rows.object(result), rows.address(outcome.when))
    code.failure = throw
    first = _go_on(writer, usual, result, Point(context.registers))
    for outcome, point in zip(others, points, strict=True):
        other = BlockWriter(t, throw)
        other.rows.temporaries = [*rows.temporaries]
        _go_on(other, outcome, result, point)
    return first


def _write_call(writer: BlockWriter, step: PythonStep) -> Source:
    t, rows, code = writer.t, writer.rows, writer.code
    procedure, frame, objects = t.procedure, t.frames[-1], ExitWriter(t)
    operands = writer.run_effects(objects.builds, [*map(objects.operand, step.operands)])
    for operand in operands:
        rows.lasting.discard(operand)
        rows.hold(operand)
    result = t.new_root(procedure.cell("result"), f"{frame.cache.name}[{frame.position}]")
    shows = shows_locals(step)
    shown = [x for x in t.frames if not _stands_for_a_built_in(x)]
    frames = [(x.cache.code, x.path.cell, x.position, shows and x is frame) for x in shown]
    cells = [rows.owners[operand] for operand in operands]
    called = None if step.function else python_steps.real(step.operands[0])
    is_draw = has_route(called)
    callee = None if is_draw else _callee(t, called, step)
    call = PythonCall(
        *(step.function, cells, step.keywords, result.args[0], frames, step.takes_truth),
        *(callee, is_draw),
    )
    if not (is_draw or callee):
        procedure.python_calls.append((_event(t), call))
    shuffles = pythons_route(called) == PythonsRoute.SHUFFLE
    request = Request(_Served(call, result.args[0], not is_draw, shuffles), ())
    number = procedure.add_service(call)
    code.code.append(Instruction("serve", None, (number,), code.failure(), request))
    return result


def _stands_for_a_built_in(frame: Frame) -> bool:
    """Whether it is at a step that `folding.py` has added, all of which have no width."""
    span = frame.code.span(frame.position) if ".items" in frame.cache.code.co_varnames else None
    return span is not None and (span[0], span[2]) == (span[1], span[3])


def _go_on(writer: BlockWriter, outcome: Outcome, result: Source, point: Point) -> Point:
    frame = writer.t.frames[-1]
    frame.position = outcome.position
    frame.stack = [result if x is python_steps.RESULT else x for x in outcome.stack]
    writer.t.procedure.go_on(writer, None, may_check=False, is_shared=False)
    return writer.finish(point)


def _event(t: BlockTracer) -> _events.Event:
    """A call of what sot does not know counts as a break, though it costs far less."""
    frame, why = t.frames[-1], t.context.reason
    reason, is_routine = why.reason, why.is_routine
    if details := dict(frame.code.unit(frame.position).operations).get("next"):
        cls = type(python_steps.real(frame.stack[-details[0]]))
        reason, is_routine = reasons.LOOP_ITEMS.of(show(cls)), cls in SIMPLE_ITERATORS
    if reason.topic == reasons.CALL.topic:
        _events.record(_events.Event("graph_breaks", reason, *why.where))
    reason = reasons.in_a_loop(reason) if t.procedure.site.position else reason
    return _events.Event("routines" if is_routine else "handovers", reason, *why.where)


def _callee(t: BlockTracer, function: Any, step: PythonStep) -> Callee | None:
    """A function of the user's that is not inlined may have a translation of its own."""
    if type(function) is not types.FunctionType:
        return None
    code = function.__code__
    if code.co_flags & (flags.SUSPENDS | flags.TAKES_MORE) or code.co_kwonlyargcount:
        return None
    names, count = code.co_varnames[: code.co_argcount], len(step.operands) - 1
    given = [*names[: count - len(step.keywords)], *step.keywords]
    is_right = len(set(given)) == count and set(step.keywords) <= set(
        names[code.co_posonlyargcount :]
    )
    if not (is_right and origin.is_users(code)) or len(names) >= MAX_OPERANDS:
        return None
    site = t.procedure.site.cache.family.root_site(code)
    site.is_called_by_blocks, site.patience = True, 0
    return Callee(site, code, [given.index(name) if name in given else -1 for name in names])


def shows_locals(step: PythonStep) -> bool:
    """What is called may read its caller's locals, as pandas and numexpr do, unless it is C."""
    callee = step.operands[0] if step.function in (None, generic.call_unpacking) else len
    if type(callee) is Function:
        return not origin.is_library(callee.code)
    real = callee.value if type(callee) is Source else callee
    real = getattr(real, "__func__", real) if type(real) is types.MethodType else real
    if type(real) is types.FunctionType:
        return not origin.is_library(real.__code__)
    return not origin.is_compiled(real)
