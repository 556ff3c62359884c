"""Turns the steps of a traced call into those of a model, which has no Python around it."""

from __future__ import annotations

import itertools
from typing import Any

from ...ast_transformer.calls import TracedCall
from ...program.errors import show
from ...program.schedule import pruned
from ...program.steps import (
    Compute,
    If,
    Input,
    Operation,
    Program,
    Region,
    Step,
    Value,
    While,
    leaves_of,
    substitute,
    values_in,
    walk,
)


def without_objects(region: Region) -> Region:
    """Objects in the result become plain containers, and what is stored outside is left out."""
    return pruned(_without_objects(region))


def _without_objects(region: Region) -> Region:
    steps: list[Any] = []
    plain: dict[Value, Any] = {}

    def spelt_out(operand: Any) -> Any:
        return substitute(operand, lambda x: plain.get(x, x) if type(x) is Value else x)

    for step in region.steps:
        if isinstance(step, Compute) and step.function == "call":
            raise ValueError(f"this call runs Python, and so cannot be saved:{show(step.place)}")
        if isinstance(step, Compute) and step.function == "instance":
            _, items, attributes = step.inputs
            plain[step.output] = spelt_out(attributes if items is None else items)
            steps.append(Compute("same", (plain[step.output],), step.output, None))
        elif not isinstance(step, Compute):
            parts: Any = (_without_objects(x) if isinstance(x, Region) else x for x in step)
            steps.append(type(step)(*parts))
        elif step.function != "store":
            steps.append(step)
    return Region(tuple(steps), spelt_out(region.results))


def with_a_tape(program: Program, feeds: int, free_number: int) -> Program:
    """A model that calls `grad` keeps a tape from its feeds on, whatever its caller's grad mode.

    No value has `free_number`, or a higher one.
    """
    if not any(isinstance(x, Compute) and x.function == "grad" for x in walk(program.body)):
        return program
    inputs: list[Input] = list(program.inputs)
    first = []
    for position, feed in enumerate(program.inputs[:feeds]):
        if feed.type and feed.type.dtype.startswith(("float", "complex")):
            inputs[position] = feed._replace(value=Value(free_number + position))
            first.append(Compute("tracked", (inputs[position].value,), feed.value, None))
    body = _taped(program.body)
    return Program(tuple(inputs), body._replace(steps=(*first, *body.steps)))


def _taped(region: Region) -> Region:
    steps: list[Any] = []
    for step in region.steps:
        if isinstance(step, Operation):
            steps.append(step._replace(grad=step.grad is not False))
        elif not isinstance(step, Compute):
            parts: Any = (_taped(x) if isinstance(x, Region) else x for x in step)
            steps.append(type(step)(*parts))
        elif step.function in ("library", "library_in_block", "with_backward"):
            *rest, mode = step.inputs  # the last is the grad mode
            steps.append(step._replace(inputs=(*rest, mode is not False)))
        else:
            steps.append(step)
    return region._replace(steps=tuple(steps))


def with_a_batch_of_one(general: TracedCall, special: TracedCall) -> TracedCall:
    """One program of two: `special` runs if the first sizes that it fixes at 1 are 1.

    That serves a model in which `squeeze` drops such a batch, so that later ranks differ.
    """
    numbers = itertools.count(general.free_number + special.free_number)
    feeds = general.arguments
    inputs, reals = list(general.program.inputs), list(general.inputs)
    known = {id(real): each.value for each, real in zip(inputs, reals, strict=True)}
    renamed: dict[Value, Value] = {}
    steps: list[Step] = []
    is_one: Any = True
    for position, (each, real) in enumerate(
        zip(special.program.inputs, special.inputs, strict=True)
    ):
        if position < feeds:
            renamed[each.value] = inputs[position].value
            if each.type != inputs[position].type:
                size, test, both = (Value(next(numbers)) for _ in range(3))
                steps += (
                    Compute("size", (inputs[position].value, 0), size, None),
                    Compute("eq", (size, 1), test, None),
                    Compute("and_", (is_one, test), is_one := both, None),
                )
        elif id(real) in known:
            renamed[each.value] = known[id(real)]
        else:
            inputs.append(each._replace(value=Value(each.value.number + general.free_number)))
            reals.append(real)

    def rename(leaf: Any) -> Any:
        if isinstance(leaf, Operation | Compute | If | While | Region):
            return type(leaf)(*(substitute(part, rename) for part in leaf))
        if type(leaf) is not Value:
            return leaf
        return renamed.get(leaf, Value(leaf.number + general.free_number))

    arms = without_objects(rename(special.program.body)), without_objects(general.program.body)
    if substitute(arms[0].results, lambda _: None) != substitute(arms[1].results, lambda _: None):
        return general
    results = substitute(arms[1].results, lambda x: x if x is None else Value(next(numbers)))
    flat = (tuple(x for x in leaves_of(arm.results) if x is not None) for arm in arms)
    then, otherwise = (arm._replace(results=each) for arm, each in zip(arms, flat, strict=True))
    steps.append(If(is_one, then, otherwise, tuple(values_in(results))))
    program = Program(tuple(inputs), Region(tuple(steps), results))
    return general._replace(program=program, inputs=tuple(reals), free_number=next(numbers))
