"""Gives a saved model a program for each case in which `squeeze` drops a free size of 1."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from ...ast_transformer.calls import TracedCall
from ...program.errors import Dygraph2StaticException, show
from ...program.steps import (
    Compute,
    If,
    Input,
    Operation,
    Place,
    Program,
    Region,
    Step,
    Value,
    While,
    leaves_of,
    substitute,
    values_in,
)
from ..input_spec import InputSpec
from .fidelity import Unfaithful
from .steps import without_objects

Axes = frozenset[tuple[int, int]]  # each as the position of an input, and one of its axes
Tracing = Callable[[list[Any]], TracedCall]
_MAX_CASES = 4  # each doubles the number of programs


def for_every_rank(trace: Tracing, specs: list[Any]) -> TracedCall:
    return _with_cases(trace, specs, trace(specs), frozenset())


def _with_cases(
    trace: Tracing, specs: list[Any], call: TracedCall, settled: frozenset[Axes]
) -> TracedCall:
    """`settled` are the cases that an outer test has ruled out."""
    cases = {axes: place for axes, place in _cases(call).items() if axes not in settled}
    if len(cases) > _MAX_CASES:
        raise _refusal(next(iter(cases.values())))
    while cases:
        axes, place = cases.popitem()  # the tests of those that are left will come first
        fixed = _with_ones(specs, axes)
        try:
            special = trace(fixed)
        except (Dygraph2StaticException, Unfaithful):
            raise
        except Exception:  # the function itself fails for that size
            continue
        joined = _joined(call, _with_cases(trace, fixed, special, settled | frozenset(cases)))
        if joined is None:
            raise _refusal(place)
        call = joined
    return call


def _cases(call: TracedCall) -> dict[Axes, Place | None]:
    """Each set of sizes that changes a rank if all are 1, with the line where it does."""
    feeds = enumerate(call.program.inputs[: call.arguments])
    batch = frozenset((i, 0) for i, x in feeds if x.type and x.type.shape[:1] == (None,))
    cases = {}
    for place, factors, is_first in call.squeezes:
        if factors is None and not is_first:
            raise _refusal(place)
        if axes := factors or batch:
            cases[axes] = place
    return cases


def _refusal(place: Place | None) -> ValueError:
    return ValueError(
        "the rank of this result depends on whether a free size is 1, and a saved model's is "
        f"fixed:{show(place)}\nName the axes to squeeze, or give that size in the InputSpec."
    )


def _with_ones(specs: list[Any], axes: Axes) -> list[Any]:
    positions = itertools.count()

    def fixed(spec: Any) -> Any:
        if not isinstance(spec, InputSpec):
            return spec
        position = next(positions)
        shape = [1 if (position, axis) in axes else n for axis, n in enumerate(spec.shape)]
        return InputSpec(shape, spec.dtype, spec.name, spec.stop_gradient)

    return list(substitute(specs, fixed))


def _fixed_axes(general: Input, special: Input) -> list[int]:
    assert general.type and special.type
    sizes = zip(general.type.shape, special.type.shape, strict=True)
    return [axis for axis, (free, fixed) in enumerate(sizes) if free != fixed]


def _joined(general: TracedCall, special: TracedCall) -> TracedCall | None:
    """One program of two: `special` runs if the sizes that it fixes at 1 are 1.

    None if their results differ in structure.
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
            for axis in _fixed_axes(inputs[position], each):
                size, test, both = (Value(next(numbers)) for _ in range(3))
                steps += (
                    Compute("size", (inputs[position].value, axis), size, None),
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
        return None
    results = substitute(arms[1].results, lambda x: x if x is None else Value(next(numbers)))
    flat = (tuple(x for x in leaves_of(arm.results) if x is not None) for arm in arms)
    then, otherwise = (arm._replace(results=each) for arm, each in zip(arms, flat, strict=True))
    steps.append(If(is_one, then, otherwise, tuple(values_in(results))))
    program = Program(tuple(inputs), Region(tuple(steps), results))
    return general._replace(program=program, inputs=tuple(reals), free_number=next(numbers))
