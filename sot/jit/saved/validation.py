"""Checks that each step of a program from a file is given the kinds of operands that it takes.

Only the loaded program is examined. `Model.check_types` goes on to dtypes and shapes.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from ...ops.tensor.op import OPS
from ...program.functions import ARITHMETIC, FUNCTIONS
from ...program.gradients import Backward
from ...program.steps import Compute, If, Operation, Program, Region, Value, While, values_in

Kinds = frozenset[str]  # all that a value is known to be on some path; empty if nothing is known
_UNKNOWN: Kinds = frozenset()
_TENSOR, _NUMBER, _TEXT, _SEQUENCE, _DICT = (
    frozenset({word}) for word in ("tensor", "number", "string", "sequence", "dict")
)
_SCALAR = _TENSOR | _NUMBER
_OF_CONSTANTS: dict[type, Kinds] = {
    **dict.fromkeys((bool, int, float, complex), _NUMBER),
    **dict.fromkeys((tuple, list), _SEQUENCE),
    str: _TEXT,
    dict: _DICT,
}
_NOT_OF_NUMBERS = {"same", "eq", "ne", "min", "max", "round", "slice_bound", "zip_length"}
# The kinds of each function's first operands, and of its result.
_SIGNATURES: dict[str, tuple[tuple[Kinds, ...], Kinds]] = {
    **dict.fromkeys(ARITHMETIC.keys() - _NOT_OF_NUMBERS, ((_NUMBER,) * 3, _NUMBER)),
    **dict.fromkeys(("bool", "int", "float", "index"), ((_SCALAR,), _NUMBER)),
    **dict.fromkeys(("min", "max", "len", "zip_length"), ((_SEQUENCE,), _UNKNOWN)),
    **dict.fromkeys(
        ("library", "library_in_block", "numpy"), ((_TEXT, _SEQUENCE, _DICT), _UNKNOWN)
    ),
    "size": ((_TENSOR, _NUMBER), _NUMBER),
    "item": ((_TENSOR,), _NUMBER),
    "writable": ((_TENSOR,), _UNKNOWN),
    "tracked": ((_TENSOR,), _TENSOR),
    "ranked": ((_TENSOR | _SEQUENCE, _SEQUENCE, _NUMBER, _SEQUENCE), _TENSOR),
    "concatenate": ((_SEQUENCE, _SEQUENCE), _SEQUENCE),
    "grad": ((_SEQUENCE, _DICT), _SEQUENCE),
    "join": ((_SEQUENCE,), _TEXT),
}


def check_operands(program: Program) -> None:
    inputs = {each.value: _TENSOR if each.type else _UNKNOWN for each in program.inputs}
    _Checker(inputs).region(program.body)


def _check_count(name: str, function: Callable[..., Any], operands: tuple[Any, ...]) -> None:
    signature = None
    with contextlib.suppress(ValueError):  # some built-in functions do not tell
        signature = inspect.signature(function)
    try:
        (signature or inspect.signature(lambda first, *rest: None)).bind(*operands)
    except TypeError as error:
        raise ValueError(f"its {name} is given the wrong arguments: {error}") from None


class _Checker:
    def __init__(self, known: dict[Value, Kinds]) -> None:
        self.known = known

    def kinds(self, operand: Any) -> Kinds:
        """None stands for a variable that is not bound yet, and so says nothing."""
        if type(operand) is Value:
            return self.known[operand]
        if operand is None:
            return _UNKNOWN
        return _OF_CONSTANTS.get(type(operand), frozenset({type(operand).__name__}))

    def require(self, name: str, operand: Any, wanted: Kinds) -> None:
        found = frozenset({"None"}) if operand is None else self.kinds(operand)
        # A sum may start as a number, and become a tensor in a loop.
        if wrong := found - (_SCALAR if found == _SCALAR and found & wanted else wanted):
            raise ValueError(
                f"its {name} is given a {min(wrong)} ({operand!r:.60}) "
                f"in the place of a {' or a '.join(sorted(wanted, reverse=True))}"
            )

    def region(self, region: Region) -> list[Kinds]:
        for step in region.steps:
            if isinstance(step, Operation):
                self.operation(step)
            elif isinstance(step, Compute):
                self.compute(step)
            elif isinstance(step, If):
                arms = self.region(step.then), self.region(step.otherwise)
                self.known.update(zip(step.outputs, map(frozenset.union, *arms), strict=True))
            else:
                self.loop(step)
        return list(map(self.kinds, region.results))

    def loop(self, step: While) -> None:
        before, kinds = None, list(map(self.kinds, step.initial))
        while kinds != before:
            self.known.update(zip(step.variables, before := kinds, strict=True))
            kinds = list(map(frozenset.union, kinds, self.region(step.body)))
        self.require("loop", step.variables[0], _SCALAR)

    def operation(self, step: Operation) -> None:
        op = OPS[step.op]
        for position, operand in enumerate(step.inputs):
            is_tensor = position == 0 and (op.is_view or op.is_effect)
            self.require(step.op, operand, _TENSOR if is_tensor else _SCALAR)
        for value in values_in(step.attrs):
            self.require(step.op, value, _NUMBER | _SEQUENCE)
        self.known.update(dict.fromkeys(step.outputs, _TENSOR))

    def compute(self, step: Compute) -> None:
        name = step.function
        _check_count(name, FUNCTIONS[name], step.inputs)
        taken, result = _SIGNATURES.get(name, ((), _UNKNOWN))
        for operand, wanted in zip(step.inputs, taken, strict=False):
            self.require(name, operand, wanted)
        for operand in step.inputs:
            if type(operand) is Backward and isinstance(operand.program, Program):
                check_operands(operand.program)
        self.known[step.output] = (
            self.kinds(step.inputs[0]) if name in ("same", "bound") else result
        )
