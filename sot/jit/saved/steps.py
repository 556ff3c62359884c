"""Turns the steps of a traced call into those of a model, which has no Python around it."""

from __future__ import annotations

from typing import Any

from ...program.errors import show
from ...program.schedule import pruned
from ...program.steps import (
    Compute,
    Input,
    Operation,
    Program,
    Region,
    Value,
    substitute,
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
