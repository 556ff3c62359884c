"""What a program is made of. All of it is plain data, and each value is defined once.

An *operand* is a `Value`, a constant, or a tuple, list, dict or slice of operands. At run time a
value is a tensor, a Python number, a string or a tuple of those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias


@dataclass(frozen=True, slots=True)
class Value:
    number: int

    def __repr__(self) -> str:
        return f"%{self.number}"


class Place(NamedTuple):
    """The user's line, for tracebacks."""

    filename: str
    line: int
    function: str


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int | None, ...]  # None where the size is only known at run time

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Input(NamedTuple):
    value: Value
    name: str  # the path to it, such as `x`, `pair[0]` or `self.linear.weight`
    type: TensorType | None  # None for an object that is only returned or changed


class Operation(NamedTuple):
    """One `apply` of a tensor op."""

    op: str
    inputs: tuple[Any, ...]
    attrs: tuple[Any, ...]
    outputs: tuple[Value, ...]
    grad: bool | None  # the grad mode, or None for the caller's
    place: Place | None


class Compute(NamedTuple):
    """One call of a function of `functions.FUNCTIONS`, which Python runs."""

    function: str
    inputs: tuple[Any, ...]
    output: Value
    place: Place | None


class Region(NamedTuple):
    """Steps, which see every value defined before them, and the operands that they hand back."""

    steps: tuple[Step, ...]
    results: tuple[Any, ...]


class If(NamedTuple):
    """`outputs` are the results of the region that ran."""

    condition: Value
    then: Region
    otherwise: Region
    outputs: tuple[Value, ...]


class While(NamedTuple):
    """`variables` start as `initial` and become the body's results while the first is true.

    They keep their last values after the loop.
    """

    variables: tuple[Value, ...]
    initial: tuple[Any, ...]
    body: Region


Step: TypeAlias = Operation | Compute | If | While


class Program(NamedTuple):
    """Its body has one result, which is what the function returns."""

    inputs: tuple[Input, ...]
    body: Region

    def __str__(self) -> str:
        head = [f"{value} = input {name}: {kind or 'object'}" for value, name, kind in self.inputs]
        return "\n".join([*head, *_lines(self.body, "return")])


def substitute(operand: Any, replace: Callable[[Any], Any]) -> Any:
    """The operand with each of its leaves replaced."""
    if type(operand) is tuple or type(operand) is list:
        return type(operand)(substitute(item, replace) for item in operand)
    if type(operand) is dict:
        return {key: substitute(item, replace) for key, item in operand.items()}
    if type(operand) is slice:
        return slice(*substitute((operand.start, operand.stop, operand.step), replace))
    return replace(operand)


def leaves_of(operand: Any) -> list[Any]:
    leaves: list[Any] = []
    substitute(operand, leaves.append)
    return leaves


def values_in(operand: Any) -> list[Value]:
    return [leaf for leaf in leaves_of(operand) if type(leaf) is Value]


def free_values(region: Region) -> list[Value]:
    """Those that it reads and does not define, in order."""
    read: list[Any] = [region.results]
    defined: set[Value] = set()
    for step in walk(region):
        read += (part.results if isinstance(part, Region) else part for part in step)
        if isinstance(step, Compute):
            defined.add(step.output)
        else:
            defined.update(step.variables if isinstance(step, While) else step.outputs)
    return [value for value in dict.fromkeys(values_in(read)) if value not in defined]


def walk(region: Region) -> Iterator[Step]:
    """Every step, those of inner regions too."""
    for step in region.steps:
        yield step
        for part in step:
            if isinstance(part, Region):
                yield from walk(part)


def _listed(operands: tuple[Any, ...]) -> str:
    return ", ".join(map(repr, operands))


def _lines(region: Region, verb: str) -> Iterator[str]:
    for step in region.steps:
        if isinstance(step, Operation):
            attrs = f" {step.attrs!r}" if step.attrs else ""
            mode = {None: "", True: " with grad", False: " without grad"}[step.grad]
            call = f"{step.op}({_listed(step.inputs)}){attrs}{mode}"
            yield f"{_listed(step.outputs)} = {call}" if step.outputs else call
        elif isinstance(step, Compute):
            yield f"{step.output} = python.{step.function}({_listed(step.inputs)})"
        elif isinstance(step, If):
            yield f"{_listed(step.outputs)} = if {step.condition}:".removeprefix(" = ")
            yield from ("    " + line for line in _lines(step.then, "yield"))
            yield "else:"
            yield from ("    " + line for line in _lines(step.otherwise, "yield"))
        else:
            yield f"{_listed(step.variables)} = {_listed(step.initial)}"
            yield f"while {step.variables[0]}:"
            yield from ("    " + line for line in _lines(step.body, "yield"))
    yield f"{verb} {_listed(region.results)}".rstrip()
