"""Gives the hot loops of a procedure their optimised code."""

from __future__ import annotations

import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..._cfast.machine import procedure
from ..regions.language import Register, tidy
from ..regions.loop import Tiers, assemble, number_requests
from .nests import Loop, Nest, graph_from
from .optimiser import NEW_CODE, Optimiser
from .program import Program, Top

if TYPE_CHECKING:
    from ..._cfast.machine.linking import Library

_LARGE, _MAX_SIZE = 500, 8000  # instructions
_COMPILER_TURNS, _COMPILER_START = 1_000_000, 100_000_000  # turns; instructions run
_SELDOM = 32  # a loop that turns this much less often than one inside it is left to the baseline
_FEW_MISSES, _MANY_MISSES, _TURNS_FOR_A_MISS = 100, 10_000, 100


def _pairs(own: Iterable[Register], baseline: Iterable[Register]) -> bytes:
    numbers = (x.number for pair in zip(own, baseline, strict=True) for x in pair)
    return array.array("i", numbers).tobytes()


class Unit(Tiers, procedure.Unit):
    def __init__(self, loop: Loop, is_cyclic: bool, lessons: set[Any]) -> None:
        optimiser = Optimiser(loop, is_cyclic, lessons)
        builder, self.code = optimiser.builder, tidy(optimiser.code)
        self.points = {node.point for node in loop.nodes()}
        self.lessons = [way_out.lesson for way_out in optimiser.exits]
        requests = number_requests(self.code, builder)
        services = [request.work.service_for(request.reads) for request in requests]
        procedure.Unit.__init__(self, assemble(self.code, builder), services, False)
        self.connect(
            _pairs(optimiser.inputs, loop.head.point.live),
            [
                (_pairs(x.values, x.point.live), x.point.step, bool(x.lesson))
                for x in optimiser.exits
            ],
        )
        self.is_flat = not loop.inner()
        self.most_misses = _FEW_MISSES if procedure.polls_eagerly() else _MANY_MISSES
        # Writing C takes longer than optimising, and compiling it much longer again.
        self.warm_at = 3 * procedure.TURNS_UNTIL_HOT
        self.hot_at = _COMPILER_TURNS + _COMPILER_START // len(self.code)
        if (
            len(self.code) > _LARGE
        ):  # the C compiler would take three times as long, and gain little
            self.compiler_options = ("-O1",)
        self.begin_warming()

    def write_source(self) -> str:
        from ..native import loops

        return loops.write(self.code, ())[0]

    def use(self, library: Library) -> None:
        self.use_native(library.find("loop"))


def _loops_around(outer: Loop, top: Top) -> list[Loop]:
    for loop in outer.inner():
        if any(node.point.top is top for node in loop.nodes()):
            return [loop, *_loops_around(loop, top)]
    return []


def _candidates(program: Program, top: Top) -> list[tuple[Loop, bool]]:
    """The loops that have this top in them, outermost first, and whether each really turns."""
    nodes = graph_from(program.start.current)
    found = [(loop, True) for loop in _loops_around(Nest().loop(nodes[0], set(nodes)), top)]
    for node in nodes:
        if node.point.top and node.point.top.is_call:
            whole = graph_from(node.point)
            found.insert(0, (Nest().loop(whole[0], set(whole)), False))
    return found


def _learn(program: Program, unit: Unit) -> bool:
    """From the exits that it should not be taking. Gives whether that taught anything."""
    counts, known = unit.missed_exits(), len(program.lessons)
    if unit.misses * _TURNS_FOR_A_MISS > unit.work:
        often = (
            x for x, count in zip(unit.lessons, counts, strict=True) if count > unit.misses // 8
        )
        program.lessons.update(lesson for lesson in often if lesson != NEW_CODE)
    return len(program.lessons) > known


def _work_in(loop: Loop) -> int:
    """About how many instructions it has run."""
    own = sum(len(x.point.code) for x in loop.members if not isinstance(x, Loop))
    top = loop.head.point.top
    return own * (top.heat if top else 0) + sum(map(_work_in, loop.inner()))


def _must_wait(top: Top, loop: Loop) -> bool:
    """Until the loop has earned its optimisation, and the driver has seen the price."""
    if procedure.polls_eagerly():
        return False
    price, work = loop.size * procedure.PRICE_OF_A_STEP, _work_in(loop)
    if (
        lacking := loop.size * procedure.TURNS_UNTIL_HOT / max(work, 1)
    ) <= 1 and price < 2 * top.price:
        return False
    top.price, top.next_look = price, int(top.heat * min(max(lacking, 1), 8))
    return True


def make_unit(program: Program, top: Top) -> None:
    """For a top that has got hot, or whose unit keeps missing."""
    if old := top.unit:
        old.most_misses *= 3
        if old.misses * _TURNS_FOR_A_MISS <= old.work:
            return
    is_wiser = bool(old) and _learn(program, old)

    def is_fit(loop: Loop) -> bool:
        head = loop.head.point.top
        is_hot = head is top or (not old and not head.unit and head.heat * _SELDOM >= top.heat)
        return is_hot and loop.size <= _MAX_SIZE

    if not (fit := [each for each in _candidates(program, top) if is_fit(each[0])]):
        return
    loop, is_cyclic = fit[0]
    head = loop.head.point.top
    if old and not is_wiser and {node.point for node in loop.nodes()} == old.points:
        return
    if not old and _must_wait(top, loop):
        return
    unit = Unit(loop, is_cyclic, program.lessons)
    unit.most_misses = old.most_misses if old else unit.most_misses
    program.units.append(unit)
    program.give_unit(loop.head.point, unit)
    if head is not top:
        top.heat, top.next_look = 0, 4 * procedure.TURNS_UNTIL_HOT
