"""Refuses to save a program that would not go on computing what its function does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...ast_transformer.calls import Store, TracedCall
from ...program.errors import show
from ...program.steps import (
    Compute,
    If,
    Operation,
    Place,
    Region,
    Value,
    free_values,
    values_in,
    walk,
)
from .steps import without_objects

_KEEP_THE_VALUES = ("cast", "detach")


class Unfaithful(ValueError):
    """A refusal to save, as opposed to an error that the function itself raises."""


def check(call: TracedCall, trace: Callable[[], TracedCall]) -> TracedCall:
    """`trace` traces the same call again. Returns the call to save."""
    if call.draw:
        raise Unfaithful(
            "this takes a random number from Python or NumPy, which a saved model would keep for "
            f"ever:{show(call.draw)}\nDraw it with sot.rand or the like."
        )
    if call.unsteady:
        # Its first call may only have set something up.
        first, call = call, trace()
        if call.unsteady and (place := _first_difference(first, call)) is not False:
            raise Unfaithful(
                f"the model reads {call.unsteady}, which changes with every call, and so does what "
                f"it computes:{show(place)}\nKeep that value in a tensor, or pass it as an input."
            )
    _check_state(call, trace)
    if call.choices:
        raise Unfaithful(
            "what this line does depends on a size or a number that is unknown while saving, in a "
            f"way that one program cannot hold:{show(call.choices[0])}\n"
            "Give that size in the InputSpec, or test it with `if`."
        )
    return call


def _first_difference(first: TracedCall, second: TracedCall) -> Any:
    """The line of the first step that differs, which may be None. False if none does."""
    bodies = [without_objects(call.program.body) for call in (first, second)]
    for a, b in zip(*(list(walk(body)) for body in bodies), strict=False):
        is_compared = isinstance(a, Operation) or (isinstance(a, Compute) and a.function != "print")
        if is_compared and repr(a) != repr(b):
            return a[-1]
    return repr(bodies[0].results) != repr(bodies[1].results) and None


def _check_state(call: TracedCall, trace: Callable[[], TracedCall]) -> None:
    """A saved model has no attributes, so what one call stores in them the next must not need."""
    inputs = zip(call.program.inputs, call.inputs, strict=True)
    earlier = {id(old) for store in call.stores for old in store.replaced}
    feeds = {each.value for each in call.program.inputs[: call.arguments]}
    news: dict[Value, Place | None] = dict.fromkeys(feeds)
    _follow(call.program.body, news, {each.value for each, real in inputs if id(real) in earlier})
    stores = [store for store in call.stores if not news.keys().isdisjoint(store.examples)]
    if not stores:
        return
    later = _after(stores, trace)
    read = set(free_values(without_objects(later.program.body)))
    used = {id(x): each for each, x in zip(later.program.inputs, later.inputs, strict=True)}
    for store in stores:
        for value, example in store.examples.items():
            if value in news and (each := used.get(id(example))) and each.value in read:
                raise Unfaithful(
                    f"the model keeps `{each.name}` from one call to the next, which a saved model "
                    f"cannot:{show(news[value])}\nMake it a buffer and write to it in place, or "
                    "take it as an input and return it."
                )


def _after(stores: list[Store], trace: Callable[[], TracedCall]) -> TracedCall:
    """The trace of a next call, which finds examples of what this one stored."""
    before = [store.holder.read() for store in stores]
    try:
        for store in stores:
            store.holder.write(store.contents)
        return trace()
    finally:
        for store, contents in zip(stores, before, strict=True):
            store.holder.write(contents)


def _follow(region: Region, news: dict[Value, Place | None], olds: set[Value]) -> None:
    """`olds` hold earlier state as it was. `news` gains all that is computed from data or those."""
    for step in region.steps:
        if isinstance(step, Operation | Compute):
            if isinstance(step, Compute) and step.function == "size":
                continue
            outputs = step.outputs if isinstance(step, Operation) else (step.output,)
            name = step.op if isinstance(step, Operation) else step.function
            read = values_in(step.inputs)
            is_old = not olds.isdisjoint(read)
            if not news.keys().isdisjoint(read) or (
                is_old and name not in (*_KEEP_THE_VALUES, "same")
            ):
                news.update(dict.fromkeys(outputs, step.place))
            elif is_old:
                olds.update(outputs)
            continue
        parts: tuple[Region, ...]
        if isinstance(step, If):
            parts, outputs = (step.then, step.otherwise), step.outputs
            sources = [
                (step.condition, a, b) for a, b in zip(*(x.results for x in parts), strict=True)
            ]
        else:
            parts, outputs = (step.body,) * len(step.variables), step.variables
            sources = [
                (step.initial[0], a, b)
                for a, b in zip(step.initial, step.body.results, strict=True)
            ]
        for part in parts:  # a loop's body as often as a value needs to reach every variable
            _follow(part, news, olds)
            for output, source in zip(outputs, map(values_in, sources), strict=True):
                if found := [value for value in source if value in news]:
                    news[output] = news[found[-1]]
                elif not olds.isdisjoint(source):
                    olds.add(output)
