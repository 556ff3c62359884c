"""Adds branches and loops to the program that is being built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..program.builder import needed_builder
from ..program.numbers import Number
from ..program.steps import If, Region, Step, While
from .table import Raw, rule
from .values import as_scalar, covers, either, operands


def _truth(condition: Any) -> Any:
    condition = as_scalar(condition)
    is_constant = type(condition) in (bool, int, float)
    return bool(condition) if is_constant else needed_builder().truth(condition)


def branch(condition: Any, arms: Sequence[Callable[[], list[Any]]]) -> list[Any]:
    """Each of the two arms gives its results when it is called."""
    builder, truth = needed_builder(), _truth(condition)
    if type(truth) is not Number:
        return arms[0 if truth else 1]()
    traced = []
    for arm in arms:
        with builder.reopened(steps := list[Step]()):
            traced.append((steps, arm()))
    outputs = [either(a, b) for a, b in zip(traced[0][1], traced[1][1], strict=True)]
    regions = []
    for steps, results in traced:
        with builder.reopened(steps):
            handed_on = operands(results, outputs)
        regions.append(Region(tuple(steps), handed_on))
    builder.steps.append(If(truth.value, regions[0], regions[1], operands(outputs, outputs)))
    return outputs


def loop(condition: Any, initial: list[Any], body: Callable[..., list[Any]]) -> list[Any]:
    """`body` takes the variables, and gives the next condition and their next values.

    A size that the body changes is made free, and the body is then traced again.
    """
    builder = needed_builder()
    variables = [either(value, value) for value in initial]
    while True:
        with builder.reopened(steps := list[Step]()):
            again, *results = body(*variables)
            pairs = list(zip(variables, results, strict=True))
            if all(covers(*pair) for pair in pairs):
                handed_on = builder.operand(_truth(again)), *operands(results, variables)
                break
        variables = [either(*pair) for pair in pairs]
    first = builder.operand(_truth(condition)), *operands(initial, variables)
    carried = builder.new_value(), *operands(variables, variables)
    builder.steps.append(While(carried, first, Region(tuple(steps), handed_on)))
    return variables


@rule("assert")
def _(condition: Raw, *_: Raw) -> tuple[()]:
    def fail() -> list[Any]:
        needed_builder().compute("raise", ValueError, ("an assertion of the model's fails",), {})
        return []

    branch(condition, [list, fail])
    return ()
