"""What rewritten `while` and `for` statements call.

A loop runs as Python for as long as Python can tell whether it goes on. From the first turn at
which that depends on a tensor, the rest is one region.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ..program.errors import refusal, user_place
from ..program.numbers import Number, widest_kind
from ..program.steps import While
from ..tensor.core import Tensor
from .flow import BREAK, CONTINUE, ONWARD, RAISE, Branch, Flow, PythonBranch, finish_region, truth
from .joining import Join, Pair, Path, handed_over
from .lists import Items, element_of
from .sequences import Sequence, as_sequence, rest_as_sequence
from .trace import needed_trace, note_advance

_MAX_UNSURE_TURNS = 1000  # of a Python loop that a tensor may have ended
_MAX_PASSES = 12


class Loop:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.depth = flow, flow.depth
        self.test_key, self.turn_key = object(), object()  # of its hidden variables
        self.guard: Branch | PythonBranch = PythonBranch.TAKEN
        self.region: _Region | None = None
        self.ran_out: bool | Number = True

    def going(self) -> bool:
        """Ends a turn. Whether to evaluate the test, which a `break` or `return` would skip."""
        self.ran_out = True
        self.flow.land(CONTINUE)
        self.flow.own[self.test_key] = False
        self.guard = self.flow.unless_jumped()
        return self.guard.then()

    def test(self, value: Any) -> bool:
        """Whether to run the body, for a turn or to trace it."""
        own = self.flow.own
        own[self.test_key] = holds = truth(value)
        self.guard.end()
        test = own.pop(self.test_key)
        if self.region is not None:
            return self.region.again(test, holds is True)
        if isinstance(test, Number):
            self.region = _Region(self.flow, test, holds is True)
            return True
        return bool(test)

    def over(self, iterable: Any) -> Iterator[Any]:
        note_advance(iterable)
        sequence = as_sequence(iterable, to_loop=True)
        return self._unrolled(iterable) if sequence is None else self._rolled(sequence)

    def _unrolled(self, iterable: Any) -> Iterator[Any]:
        flow, unsure = self.flow, 0
        for done, item in enumerate(iterable, 1):
            guard = flow.unless_jumped()
            guard.then()
            yield item
            self.ran_out = True
            flow.land(CONTINUE)
            guard.end()
            if ONWARD not in flow.jumps:
                return
            if len(flow.jumps) > 1:
                if (rest := rest_as_sequence(iterable, done)) is not None:
                    yield from self._rolled(rest)
                    return
                if (unsure := unsure + 1) > _MAX_UNSURE_TURNS:
                    reason = f"a tensor ends this loop, which goes on past {unsure - 1} turns:"
                    raise refusal(reason, "Loop over a range, or with `while`")

    def _rolled(self, sequence: Sequence) -> Iterator[Any]:
        own, key, length = self.flow.own, self.turn_key, sequence.length
        # The first pass sees turn 0, so that `if i > 0: rows[-1]` does not read an empty list.
        own[key] = 0
        limit = needed_trace().number("same", 0 if length is None else length, kind=int)
        while self.test(self.going() and (length is None or own[key] < limit)):
            turn = own[key]
            own[key] = turn + 1
            yield sequence.item(turn)
        del own[key]

    def breaks(self) -> bool:
        """Whether Python itself can make the jump."""
        if self.flow.depth == self.depth:
            self.ran_out = False
            return True
        self.flow.jump(BREAK)
        return False

    def continues(self) -> bool:
        if self.flow.depth != self.depth:
            self.flow.jump(CONTINUE)
        return self.flow.depth == self.depth

    def end(self) -> None:
        self.ran_out = self.ran_out is True and self.flow.has_not_jumped()
        self.flow.land(BREAK)

    def unless_broken(self) -> Branch | PythonBranch:
        return self.flow.branch(self.ran_out, means_onward=True)


def collected(iterable: Any, comprehension: Callable[[Any], Any]) -> Any:
    """`comprehension(iterable)`. If the length is traced, it is a loop that fills a list."""
    if as_sequence(iterable) is None:
        return comprehension(iterable)
    results: list[Any] = []
    loop = Loop(Flow(lambda: (results, comprehension)))
    for item in loop.over(iterable):
        results.extend(comprehension((item,)))
    loop.end()
    return results


class _Region:
    """Traces the body until what a turn changes has the types with which it began.

    The first pass starts from the values before the loop, and so shows what is carried. Every
    pass but the last is thrown away, and what it did to Python's state is undone.
    """

    def __init__(self, flow: Flow, test: Number, is_endless: bool) -> None:
        self.flow, self.trace, self.place = flow, needed_trace(), user_place()
        self.first_test, self.is_endless = self.trace.operand(test), is_endless
        self.entry_jumps = flow.jumps
        self.variables: dict[int, tuple[Any, Any]] = {}  # by id, each with its initial operand
        self.passes, self.copies = 0, len(self.trace.copies)
        self._begin()

    def _begin(self) -> None:
        self.passes += 1
        if self.passes > _MAX_PASSES:
            reason = "what this loop carries from turn to turn keeps changing in structure:"
            raise refusal(reason, "Carry the same tensors through every turn", self.place)
        del self.trace.copies[self.copies :]  # those of a pass that is thrown away
        self.start = self.flow.snapshot()
        self.start_prints = self.trace.fingerprints(self.start)
        self.steps = self.trace.open_region(self.place)
        self.flow.depth += 1
        self.trace.loops += 1
        self.flow.jump(ONWARD)

    def again(self, test: bool | Number, is_endless: bool) -> bool:
        flow, trace = self.flow, self.trace
        trace.close_region(self.steps)
        flow.depth -= 1
        trace.loops -= 1
        join = Join(trace, self.start, flow.own, self.place, is_loop=True)
        end = self.start if flow.jumps == {RAISE} else self.start.again()
        trace.check_untouched(self.start_prints, self.place)
        held = flow.snapshot().holders.keys() | trace.outside.holders.keys()
        join.abandoned = self.start.holders.keys() - held
        join.states(Path(self.start), Path(end))
        carried = [self._variable_of(pair) for pair in join.pairs]
        is_one_each = len({id(variable) for variable in carried} - {id(None)}) == len(carried)
        if join.has_lost or not is_one_each:
            self._widen(join)
            self._begin()
            return True

        self._finish(test, join.pairs, carried)
        if join.copied:
            join.watch_copies(flow.snapshot())
        jumps = (self.entry_jumps | flow.jumps) - {RAISE}
        if self.is_endless and is_endless and len(jumps) > 1:
            jumps -= {ONWARD}  # only a jump leaves `while True`
        flow.set_jumps(jumps)
        return False

    def _variable_of(self, pair: Pair) -> Any:
        """The loop's variable that this pair continues, if its type has not changed."""
        old = pair.first
        if isinstance(old, list) and len(old) == 1 and isinstance(old[0], Items):
            old = old[0]
        if id(old) not in self.variables or self._type(old) != self._type(pair.joined):
            return None
        return old

    def _type(self, value: Any) -> Any:
        element = element_of(value)
        if type(element) is tuple:
            return tuple(map(self._type, element))
        is_tensor = isinstance(element, Tensor)
        kind = self.trace.type_of(element) if is_tensor else widest_kind(element)
        return (
            kind,
            is_tensor and element._stop_gradient,
            element is value,
            self.trace.may_be_none(value),
        )

    def _widen(self, join: Join) -> None:
        """Carry the joined values instead. The former variables keep their initial values."""
        self._release(list(self.variables))
        for first, _, joined in join.pairs:
            self.variables[id(joined)] = joined, handed_over(self.trace, first, joined)
        for holder, contents in join.logs:
            holder.write(contents)

    def _release(self, keys: list[int]) -> None:
        for variable, initial in map(self.variables.pop, keys):
            self.trace.define(self.trace.operand(variable), initial)

    def _finish(self, test: bool | Number, pairs: list[Pair], carried: list[Any]) -> None:
        trace = self.trace
        # The state now holds the joined values, which are the variables under other names.
        results = {id(old): pair.second for old, pair in zip(carried, pairs, strict=True)}
        self._release([key for key in self.variables if key not in results])
        variables = [self.variables[key] for key in results]
        stand_ins = [variable for variable, _ in variables]
        body = finish_region(trace, self.steps, [test, *results.values()], [None, *stand_ins])
        values = trace.new_value(), *map(trace.operand, stand_ins)
        initial = self.first_test, *(operand for _, operand in variables)
        trace.steps.append(While(values, initial, body))
        for old, pair in zip(carried, pairs, strict=True):
            trace.define(trace.operand(pair.joined), trace.operand(old))
