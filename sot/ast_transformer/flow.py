"""What rewritten `if`, `return` and `raise` statements call."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from ..program.arrays import TracedArray
from ..program.errors import refusal, user_place
from ..program.numbers import Number
from ..program.steps import If, Region, Step
from ..tensor.core import Tensor
from .joining import Join, Path, handed_over
from .lists import has_items, length_of
from .state import Holder, Snapshot, globals_of
from .trace import Trace, current_trace, needed_trace

# Plain ints, since they are values in the program too.
ONWARD, CONTINUE, BREAK, RETURN, RAISE = range(5)


def truth(value: Any) -> bool | Number:
    """`bool(value)`, which for a tensor is only known when the program runs."""
    if value is True or value is False:
        return value
    if isinstance(value, Tensor | Number | TracedArray) and (trace := current_trace()):
        return trace.truth(value)
    return truth(length_of(value)) if has_items(value) else bool(value)


class PythonBranch(enum.Enum):
    TAKEN, SKIPPED = True, False

    def then(self) -> bool:
        return self is PythonBranch.TAKEN

    def otherwise(self) -> bool:
        return self is PythonBranch.SKIPPED

    def end(self) -> None:
        pass


class Flow:
    """One running call of a rewritten function. `scopes` are closures over its variables."""

    def __init__(self, *scopes: Callable[[], Any]) -> None:
        self.scopes: tuple[Any, ...] = scopes
        self.own: dict[Any, Any] = {"jump": ONWARD}  # hidden variables, joined like the user's
        self.jumps = frozenset({ONWARD})  # what own["jump"] can be
        self.depth = 0  # how many of its regions are being traced

    def snapshot(self) -> Snapshot:
        names = (holder for scope in self.scopes for holder in globals_of(scope))
        return Snapshot([Holder(self.own), *self.scopes, *names])

    def set_jumps(self, jumps: frozenset[int]) -> None:
        self.jumps = jumps
        if len(jumps) == 1:
            (self.own["jump"],) = jumps

    def jump(self, kind: int) -> None:
        self.set_jumps(frozenset({kind}))

    def land(self, kind: int) -> None:
        """This is where a jump of that kind was going."""
        if kind in self.jumps:
            self.set_jumps(self.jumps - {kind} | {ONWARD})
            jump = self.own["jump"]
            self.own["jump"] = jump * (jump != kind)

    def has_not_jumped(self) -> bool | Number:
        return ONWARD in self.jumps and truth(self.own["jump"] == ONWARD)

    def branch(self, test: Any, means_onward: bool = False) -> Branch | PythonBranch:
        test = truth(test)
        if isinstance(test, Number):
            return Branch(self, test, means_onward)
        return PythonBranch(test)

    def unless_jumped(self) -> Branch | PythonBranch:
        branch = self.branch(self.has_not_jumped(), means_onward=True)
        if isinstance(branch, Branch):
            branch.entry_jumps -= {ONWARD}
        return branch

    def returns(self, value: Any) -> bool:
        """Whether Python itself can make the jump."""
        self.own["result"] = value
        if self.depth:
            self.jump(RETURN)
        return not self.depth

    def result(self) -> Any:
        return self.own.pop("result", None)

    def raises(self, error: Any) -> bool:
        """Whether Python itself is to raise it. Within a region, the program will if it must."""
        if isinstance(error, type) and issubclass(error, BaseException) and self.depth:
            error = error()
        if not (self.depth and isinstance(error, BaseException)):
            self.own["error"] = error
            return True
        needed_trace().raise_later(error)
        self.jump(RAISE)
        return False

    def error(self) -> Any:
        return self.own.pop("error")

    def yields(self, value: Any) -> Any:
        if self.depth:
            reason = "a generator cannot yield where that depends on a tensor:"
            raise refusal(reason, "Collect the values in a list")
        return value


class Branch:
    """An `if` on a tensor. Both arms are traced, each from the state that was there before."""

    def __init__(self, flow: Flow, test: Number, means_onward: bool) -> None:
        self.flow, self.trace, self.place = flow, needed_trace(), user_place()
        self.condition = self.trace.operand(test)
        self.means_onward = means_onward
        self.before, self.entry_jumps = flow.snapshot(), flow.jumps
        self.prints = self.trace.fingerprints(self.before)
        self.arms: list[tuple[list[Step], Path, frozenset[int]]] = []

    def then(self) -> bool:
        self._open()
        if self.means_onward:
            self.flow.jump(ONWARD)
        return True

    def otherwise(self) -> bool:
        self._close()
        if not (self.means_onward and self.entry_jumps == {RETURN}):
            self.trace.check_untouched(self.prints, self.place)
        self.prints = self.trace.fingerprints(self.before)
        self.before.restore()
        self.flow.set_jumps(self.entry_jumps)
        self._open()
        return True

    def end(self) -> None:
        if not self.arms:
            self.otherwise()
        self._close()
        (then_steps, first, a), (other_steps, second, b) = self.arms
        flow, trace = self.flow, self.trace
        if not (first.has_returned or first.has_raised):
            trace.check_untouched(self.prints, self.place)
        join = Join(trace, self.before, flow.own, self.place, is_loop=False)
        join.states(first, second)
        if join.copied:
            join.watch_copies(flow.snapshot())
        flow.set_jumps((a | b) - {RAISE} or a)
        joined = [pair.joined for pair in join.pairs]
        then = finish_region(trace, then_steps, [pair.first for pair in join.pairs], joined)
        other = finish_region(trace, other_steps, [pair.second for pair in join.pairs], joined)
        outputs = tuple(map(trace.operand, joined))
        trace.steps.append(If(self.condition, then, other, outputs))

    def _open(self) -> None:
        self.steps = self.trace.open_region(self.place)
        self.flow.depth += 1

    def _close(self) -> None:
        self.trace.close_region(self.steps)
        self.flow.depth -= 1
        jumps = self.flow.jumps
        path = Path(self.before.again(), ONWARD not in jumps, jumps == {RETURN}, jumps == {RAISE})
        self.arms.append((self.steps, path, jumps))


def finish_region(trace: Trace, steps: list[Step], values: list[Any], joined: list[Any]) -> Region:
    with trace.reopened(steps):
        results = [handed_over(trace, *pair) for pair in zip(values, joined, strict=True)]
    return Region(tuple(steps), tuple(results))


def choose(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """`then() if test else otherwise()`"""
    test = truth(test)
    if not isinstance(test, Number):
        return then() if test else otherwise()
    flow = Flow(then, otherwise)
    branch = flow.branch(test)
    branch.then()
    flow.own["result"] = then()
    branch.otherwise()
    flow.own["result"] = otherwise()
    branch.end()
    return flow.result()
