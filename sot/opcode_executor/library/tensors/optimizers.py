"""An optimiser's step as part of a graph.

Which parameters are updated alike is a plan that the optimiser caches. One guard brings that plan
up to date, and reads from it the states and this step's numbers. The update rules then run on
placeholders. So a new rate or step count needs no new translation.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from .... import _reasons as reasons
from ...._errors import Unsupported, WillRaise
from ....graph.symbolic import hint
from ....guards.sources import Source
from ....tensor.state import switched_to
from ...interpreter.values import Number, Value
from ..registry import handles, once_imported

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_LARGE = 1 << 13  # elements; smaller updates gain more from sharing a kernel than from coming early


@functools.lru_cache(maxsize=256)
def _token(layout: tuple[Any, ...]) -> object:
    """One object for equal layouts, which a guard can tell by its identity."""
    return object()


def _read_plan(optimizer: Any, present: list[bool], rate: float, ahead: int) -> tuple[Any, ...]:
    """The layout's token, then each batch's tensors and numbers, for the step `ahead` from now."""
    batches = optimizer._planned(present)
    if (known := optimizer._layout)[0] is not batches:
        layout = tuple((batch.recipe, tuple(batch.positions)) for batch in batches)
        known = optimizer._layout = batches, _token(layout)
    found = [known[1]]
    for batch in batches:
        numbers = optimizer._numbers(
            batch.settings, float(rate) * batch.factor, batch.steps + ahead
        )
        found += batch.tensors, numbers
    return tuple(found)


def _count_step(optimizer: Any) -> None:
    for batch in optimizer._batches:
        batch.steps += 1


def _refusal(why: str) -> Unsupported:
    return Unsupported(reasons.TRAINING_STEP.of(why))


def _check_plan(t: Tracer, optimizer: Any) -> None:
    from ....regularizer import L1Decay, L2Decay

    watched = set(map(id, optimizer._watched))
    if any(id(real) in watched for real, _ in t.inputs.changed_tables()):
        raise _refusal("the optimiser's settings are changed in the same graph")
    for batch in optimizer._batches:
        if type(batch.recipe.regularizer) not in (type(None), L1Decay, L2Decay):
            raise _refusal("a regulariser is the user's own")


def _apply(t: Tracer, optimizer: Value, grads: Value, rate: Value) -> None:
    from ....optimizer.fused import update
    from .bridge import bridge_of

    bridge, guards, optimizer, rate = bridge_of(t), t.guards, t.resolve(optimizer), t.resolve(rate)
    recording, source, gradients = bridge.recording, optimizer.source, bridge.real(grads)
    if source is None or not isinstance(rate, float | Number):
        raise _refusal("the optimiser or its rate is made in the same graph")
    present = [each is not None for each in gradients]
    earlier = [was for other, was in bridge.steps_taken if guards.same(other, source)]
    if any(was != present for was in earlier):
        raise _refusal("two steps of one optimiser update different parameters")
    rate = rate.source if isinstance(rate, Number) else guards.constant(rate)
    if rate in guards.stages:
        raise _refusal("the learning rate is computed from an array")
    arguments = source, guards.constant(present), rate, guards.constant(len(earlier) + 1)
    try:
        with switched_to(None, False):
            plan = guards.call(_read_plan, *arguments)
    except (NotImplementedError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise WillRaise(f"{type(error).__name__}: {error}") from None
    _check_plan(t, source.value)
    guards.pin(guards.sequence_item(plan, 0))

    def items(index: int) -> list[Source]:
        listed = guards.sequence_item(plan, index)
        return [guards.sequence_item(listed, i) for i in range(len(listed.value))]

    updates = []
    for number, batch in enumerate(source.value._batches):
        tensors, width = list(map(recording.lift, items(2 * number + 1))), 1 + batch.recipe.states
        numbers = [
            recording.number(recording.reader.number(x).value) for x in items(2 * number + 2)
        ]
        for place, position in enumerate(batch.positions):
            updates.append(
                (batch.recipe, tensors[place * width :][:width], gradients[position], numbers)
            )

    def step() -> None:
        with switched_to(recording, False), recording.tape.one_step():
            for each in updates:
                start, is_large = len(t.graph.nodes), hint(each[2]._array.size) >= _LARGE
                mark = object() if is_large else None
                update(*each)
                for node in t.graph.nodes[start:]:
                    if node.maker is not None:
                        node.maker.is_update, node.maker.update = True, mark

    bridge.run(step, [], {})
    t.journal.set(bridge, "steps_taken", (*bridge.steps_taken, (source, present)))
    t.journal.effects.append(("call", _count_step, optimizer))  # private, so it needs no safepoint


def _bookkeeping(t: Tracer, *args: Value) -> None:
    raise _refusal("the optimiser's states are handled one by one")


@once_imported("sot.optimizer.base")
def _register() -> None:
    from ....optimizer.base import Optimizer

    handles(Optimizer._apply)(_apply)
    # These would read a count of steps that the graph has yet to advance.
    handles(Optimizer._forget_batches, Optimizer._update_each)(_bookkeeping)
