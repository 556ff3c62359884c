"""Goes through a loop's bytecode once, in order, and joins the paths that meet.

What a variable's type is at the top of a loop shows only at the bottom. So an attempt that finds a
variable wider there than it assumed remembers that, and the translation starts again.
"""

from __future__ import annotations

import collections
import math
from typing import Any, NamedTuple

from ... import _reasons as reasons
from ..._cfast.frames.site import is_overdue
from ..._errors import OutOfTime, Unsupported
from ..._missing import MISSING
from ...compiler.regions.language import Label, Register
from ...compiler.scalars.values import Scalar
from ..bytecode.decoder import Unit
from ..control.loops import loop_starts
from ..interpreter.blame import blame
from . import iterators, merging, operators
from .instructions import HANDLERS
from .outside import Surroundings
from .state import Edge, Frame, State
from .translator import Translator
from .values import ITERATORS, Either, Formula, Value, is_same

_MAX_ATTEMPTS = 12
_MAX_INSTRUCTIONS = 20_000
_MAX_CALL_DEPTH = 8
_TURNS_OF_A_WHILE = 100
_ONLY_MOVE = {"load", "store", "constant", "copy", "swap", "pop"}


class _Top(NamedTuple):
    """The top of a loop: where to jump, and what each place holds there."""

    label: Label
    values: dict[Any, Value]
    forms: dict[Any, Value]  # of the places that change


class _NeverReturns(Exception):
    """Every path through an inlined call leaves the region."""


class _Paths:
    """The paths through one frame that are yet to be followed."""

    def __init__(self, extent: range | None) -> None:
        self.extent = extent  # None for an inlined call
        self.waiting: dict[int, list[Edge]] = collections.defaultdict(list)
        self.tops: dict[int, _Top] = {}
        self.turning: set[int] = set()  # the tops that a path leads back to
        self.returning: list[Edge] = []


def _refuse_to_hide_signals(frame: Frame, position: int) -> None:
    """A region lets handlers run only at the top of a loop, which is outside this `try`."""
    code = frame.cache.decoded
    if code.expects_signal(code.scopes(position)[0]):
        raise Unsupported("a `try` in it may be meant for Ctrl-C or a timeout")


class Walker:
    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.tags: dict[object, int] = {}
        self.gaps: list[Unsupported] = []  # what the latest attempt hands over, on some paths
        self.gap_frames: dict[Unsupported, Frame] = {}  # and where each goes on
        self._forms: dict[Any, dict[Any, Value]] = collections.defaultdict(dict)
        self.expected_turns: float = _TURNS_OF_A_WHILE  # on this entry. Only speed depends on it
        self._is_settled = False
        self._steps = 0
        self._in_hand: list[Value] = []
        self._refusal: Unsupported | None = None

    def translate(self, frame: Frame, iterator_depth: int) -> Translator:
        """The attempt that settles. The iterator at that depth of the stack is a description."""
        self._top = frame.cache, frame.position
        extent, loops = frame.cache.extent(frame.position), frame.cache.flow.loops
        if sum(loop.start in extent for loop in loops) > 1:
            self.expected_turns = math.inf
        elif iterator_depth:
            self.expected_turns = iterators.count_turns(frame.stack[-iterator_depth].value)
        for _ in range(_MAX_ATTEMPTS):
            known_variables = len(self.surroundings.variables)
            self.r = r = Translator(self, self.surroundings, frame)
            self._is_settled, self._refusal, self.gaps, self._steps = True, None, [], 0
            if iterator_depth:
                r.b.failure, failure = lambda r=r: r.inputs.decline, r.b.failure  # type: ignore[misc]
                stack = r.frame.stack
                stack[-iterator_depth] = iterators.from_description(r, stack[-iterator_depth])
                r.b.failure = failure
            paths = _Paths(extent)
            self._walk(paths)
            if self._is_settled and known_variables == len(self.surroundings.variables):
                if self._refusal or not paths.turning:
                    raise self._refusal or next(
                        iter(self.gaps), Unsupported("every path through the loop leaves it")
                    )
                if self.surroundings.read_lists & self.surroundings.grown_lists:
                    raise Unsupported("a list is both read and appended to")
                return r
        raise Unsupported("the loop's variables keep changing type")

    def inline(self, frame: Frame) -> Value:
        r, paths = self.r, _Paths(None)
        if len(r.state.frames) >= _MAX_CALL_DEPTH or frame.cache in (
            x.cache for x in r.state.frames
        ):
            raise Unsupported(reasons.LOOP_RECURSION)
        r.finish_expressions()
        r.state.frames.append(frame)
        result = self._walk(paths)
        if result is None:
            if not paths.returning:
                raise _NeverReturns
            self._meet(paths.returning)
            result = r.frame.pop(1)
        r.state = r.state._replace(frames=r.state.frames[:-1]).copy()
        r.is_checkpoint_old = True
        return result[0]

    def formulas_in_hand(self) -> list[Formula]:
        """Those that the current instruction may evaluate, and that have not been yet."""
        found, pending = [], list(self._in_hand)
        while pending:
            if type(value := pending.pop()) is Formula and value.window is None:
                found.append(value)
                pending += value.operands
        return found

    def _walk(self, paths: _Paths) -> list[Value] | None:
        """Gives the result of a call that returns in one place only, at its very end."""
        r, is_reached = self.r, True
        gaps: dict[int, list[Unsupported]] = {}
        cache, position = r.frame.cache, r.frame.position
        loops = {loop.start: loop for loop in cache.flow.loops}
        while is_reached or paths.waiting:
            if is_reached and (position in paths.waiting or position in loops):
                self._jump(paths, position, is_forward=True)
                is_reached = False
            if not is_reached:
                position = min(paths.waiting)
                edges = paths.waiting.pop(position)
                if paths.extent and position not in paths.extent:
                    for edge in edges:
                        r.follow(edge)
                        self._leave(position)
                    continue
                if position in loops:
                    paths.tops[position] = self._enter_loop(edges, loops[position])
                else:
                    self._meet(edges)
            elif paths.extent and position not in paths.extent:
                self._leave(position)
                is_reached = False
                continue
            unit = cache.decoded.unit(position)
            returns = unit.operations[-1:] == [("return", None)]
            if returns and paths.extent:
                self._leave(position)
                is_reached = False
                continue
            if returns and not (paths.waiting or paths.returning):
                for name, argument in unit.operations[:-1]:
                    HANDLERS[name](r, r.frame, argument)
                self._check_loops(paths, loops, gaps)
                return r.frame.pop(1)
            earlier = len(self.gaps)
            is_reached, position = self._step(paths, unit), unit.end
            gaps[unit.position] = self.gaps[earlier:]
            if is_reached:
                r.frame.position = position
        self._check_loops(paths, loops, gaps)
        return None

    def _check_loops(self, paths: _Paths, loops: dict[int, range], gaps: dict[int, Any]) -> None:
        """A region that would be left on every turn of a loop is worse than none."""
        for top in paths.tops.keys() - paths.turning:
            found = [gap for place in gaps if place in loops[top] for gap in gaps[place]]
            # Earlier gaps left some path open, as a `print` on every hundredth turn does.
            self._refusal = self._refusal or next(reversed(found), None)

    def _step(self, paths: _Paths, unit: Unit) -> bool:
        """Whether the next instruction is reached. One that cannot be translated is a way out."""
        r = self.r
        if not self._steps % 64 and is_overdue():
            raise OutOfTime
        if (steps := self._steps + 1) > _MAX_INSTRUCTIONS:
            raise Unsupported("the loop is too long")
        if not _ONLY_MOVE.issuperset(name for name, _ in unit.operations):
            for depth, value in enumerate(r.frame.stack):
                if type(value) is Either and merging.is_mixed(value):
                    self._step_for_each(paths, unit, depth)
                    return False
        checkpoint, size = r.renew_checkpoint(), len(r.b.code)
        *callers, frame = r.state.frames
        self._steps, self._in_hand = steps, frame.stack[:]
        r.is_checkpoint_old |= unit.position in loop_starts(frame.cache)
        try:
            # From 3.14, a `try` around a `while` may begin at the very top of the loop.
            is_top = (frame.cache, unit.position) == self._top
            if unit.position in frame.cache.flow.scope_starts and not is_top:
                _refuse_to_hide_signals(frame, unit.position)
            for name, argument in unit.operations:
                if name in HANDLERS:
                    HANDLERS[name](r, r.frame, argument)
                elif not self._steer(paths, unit, name, argument):
                    return False
        except _NeverReturns:
            return False
        except Unsupported as gap:
            if self._steps >= _MAX_INSTRUCTIONS:
                raise
            gap.where = blame([*callers, Frame(frame.function, frame.cache, unit.position, (), ())])
            self.gaps.append(gap.with_traceback(None))
            self.gap_frames[gap] = checkpoint.state.frames[-1]
            del r.b.code[size:]
            r.b.unchecked.clear()
            r.b.jump("jump", r.exit_from(checkpoint, in_python=False))
            return False
        return True

    def _step_for_each(self, paths: _Paths, unit: Unit, depth: int) -> None:
        """Take the step once for each member of the value at this depth of the stack."""
        r, value, edges = self.r, self.r.frame.stack[depth], []
        r.renew_checkpoint()
        r.finish_expressions()
        for member in value.members:
            r.b.jump("jump_if", label := Label(), merging.is_member(r, value, member))
            edges.append(r.edge(label))
        r.b.jump("jump", label)
        for edge, member in zip(edges, value.members, strict=True):
            r.follow(edge)
            r.frame.stack[depth] = member
            if self._step(paths, unit):
                self._jump(paths, unit.end, is_forward=True)

    def _steer(self, paths: _Paths, unit: Unit, name: str, argument: Any) -> bool:
        r, stack = self.r, self.r.frame.stack
        if name == "jump":
            self._jump(paths, argument, argument > unit.position)
            return False
        if name in ("branch", "branch_or_pop"):
            wanted, target = argument
            test = operators.truth(r, stack.pop() if name == "branch" else stack[-1])
            if test.value is not None and bool(test.value) == wanted:
                self._jump(paths, target, target > unit.position)
                return False
            if test.value is None:
                self._branch(paths, target, "jump_if" if wanted else "jump_unless", test)
            r.frame.pop(name != "branch")
            return True
        if name == "next":
            self._next(paths, *argument)
            return True
        if name == "return":  # all the returns meet as one, with nothing but the result
            r.finish_expressions()
            r.b.jump("jump", label := Label())
            paths.returning.append(edge := r.edge(label))
            frame = edge.state.frames[-1]
            frame.slots, frame.stack = [MISSING] * len(frame.slots), frame.stack[-1:]
            return False
        raise Unsupported("that kind of statement or expression is not compiled")

    def _next(self, paths: _Paths, depth: int, target: int, _: int) -> None:
        r = self.r
        r.finish_expressions()
        stack, endings = r.frame.stack, []

        def stop_unless_less(taken: Register, length: Register) -> None:
            r.b.jump("jump_unless_less", label := Label(), taken, length)
            endings.append(r.edge(label))

        item, stack[-depth] = iterators.advance(r, stack[-depth], stop_unless_less)
        for edge in endings:
            frame = edge.state.frames[-1]
            frame.position = frame.cache.decoded.skip_loop_cleanup(target)
            del frame.stack[frame.cache.flow.depths[frame.position] :]
            paths.waiting[frame.position].append(edge)
        stack.append(item)
        r.is_checkpoint_old = True

    def _branch(self, paths: _Paths, target: int, name: str, test: Register) -> None:
        r, label = self.r, Label()
        r.finish_expressions()
        r.is_checkpoint_old = True
        if target > r.frame.position:
            r.b.jump(name, label, test)
            paths.waiting[target].append(edge := r.edge(label))
            edge.state.frames[-1].position = target
            return
        r.b.jump("jump_unless" if name == "jump_if" else "jump_if", label, test)
        onwards = r.edge(label)
        self._jump(paths, target, is_forward=False)
        r.follow(onwards)

    def _jump(self, paths: _Paths, target: int, is_forward: bool) -> None:
        r = self.r
        r.renew_checkpoint() if r.checkpoint is None else r.finish_expressions()
        r.frame.position = target
        if is_forward:
            r.b.jump("jump", label := Label())
            paths.waiting[target].append(r.edge(label))
        elif target in paths.tops:
            paths.turning.add(target)
            is_outermost = paths.extent is not None and target == min(paths.tops)
            self._turn(paths.tops[target], is_outermost)
        else:
            self._leave(target)

    def _leave(self, position: int) -> None:
        r, code = self.r, self.r.frame.cache.decoded
        while (unit := code.unit(position)).operations == [("pop", None)]:  # as `break` does
            r.keep(r.frame.stack.pop())
            position = unit.end
        r.frame.position = position
        r.b.jump("jump", r.exit_from(r.renew_checkpoint(insist=True), False, is_usual=True))

    def _meet(self, edges: list[Edge], forms: dict[Any, Value] | None = None) -> dict[Any, Value]:
        """Go on with a state that covers all these. `forms` says what else it must cover."""
        r, state = self.r, edges[0].state.copy()
        if len(edges) == 1 and forms is None:
            r.follow(edges[0])
            return {}
        forms = {} if forms is None else forms
        each = [self._places(edge.state) for edge in edges]
        differing = {
            place
            for other in each[1:]
            for place, value in each[0].items()
            if other[place] is not value and not is_same(other[place], value)
        }
        changing = [place for place in each[0] if place in differing or place in forms]
        for place in [place for place in changing if state.is_dead(place)]:
            state.put(place, MISSING)
            changing.remove(place)
        settled = []
        for edge, places in zip(edges, each, strict=True):
            r.follow(edge)
            values = {place: r.settle(places[place]) for place in changing}
            r.b.jump("jump", label := Label())
            settled.append((r.edge(label), values))
        for place in changing:
            known = [forms[place]] if place in forms else []
            forms[place] = merging.join_all([*known, *(values[place] for _, values in settled)])
            state.put(place, merging.instantiate(r, forms[place]))
        merged, after = state.places(), Label()
        for edge, values in settled:
            r.follow(edge)
            self._move(values, merged, after)
        r.b.code.append(after)
        r.b.known = settled[0][0].known
        for edge, _ in settled[1:]:
            r.b.known = {key: x for key, x in r.b.known.items() if edge.known.get(key) is x}
        r.state, r.checkpoint, r.taken_blocks = state, None, []
        return {place: forms[place] for place in changing}

    def _move(self, values: dict[Any, Value], to: dict[Any, Value], label: Label) -> None:
        r = self.r
        moves = [move for x in values for move in merging.transfer(r, values[x], to[x])]
        r.b.check_floats()
        r.b.move_all(moves)
        r.b.jump("jump", label)

    def _enter_loop(self, edges: list[Edge], loop: range) -> _Top:
        r, state = self.r, edges[0].state
        frame = state.frames[-1]
        forms = self._forms[tuple((each.cache, each.position) for each in state.frames)]
        forms.update({} if forms else self._expected_forms(frame, loop))
        first = iterators.counter(frame, loop)
        self._meet(edges, forms)
        r.b.code.append(top := Label())
        way_out = r.exit_from(r.renew_checkpoint(), in_python=False, is_usual=True)
        r.b.jump("turn", way_out)
        if r.lap is None:
            r.b.jump("lap", way_out)
            r.lap, current = r.b.code[-1], iterators.counter(r.frame, loop)
            r.counter = (first, current) if first and current else ()
        return _Top(top, r.state.places(), forms)

    def _expected_forms(self, frame: Frame, loop: range) -> dict[Any, Value]:
        """Taking counters and assigned numbers to change saves attempts."""
        forms, code = {}, frame.cache.decoded
        for slot in sorted(frame.cache.flow.slots_stored_in(loop)):
            if not frame.is_live(slot):
                forms[slot] = MISSING
            elif type(frame.slots[slot]) is Scalar:
                forms[slot] = merging.blurred(frame.slots[slot])
        for name, details in code.unit(loop.start).operations:
            if name == "next" and type(iterator := frame.stack[-details[0]]) in ITERATORS:
                forms[~(len(frame.stack) - details[0])] = iterators.in_motion(iterator)
        return forms

    def _places(self, state: State) -> dict[Any, Value]:
        """With the variables that this attempt has found since."""
        return {each: each.initial for each in self.surroundings.variables} | state.places()

    def _turn(self, top: _Top, is_outermost: bool) -> None:
        r, values, wider = self.r, {}, {}
        for place, value in r.state.places().items():
            before = top.values.get(place, getattr(place, "initial", MISSING))
            if r.state.is_dead(place) or (place not in top.forms and is_same(value, before)):
                continue
            values[place] = r.settle(value)
            if place not in top.forms or not merging.covers(top.forms[place], values[place]):
                form = top.forms[place] if place in top.forms else r.settle(before)
                wider[place] = merging.join(form, values[place])
        changed = (merging.is_mixed(wider[x]) and type(values[x]) is not Either for x in wider)
        if is_outermost and any(changed):
            self._leave(r.frame.position)  # as a rule only once, for a region with the later types
            return
        top.forms.update(wider)
        self._is_settled &= not wider
        self._move(values if self._is_settled else {}, top.values, top.label)
