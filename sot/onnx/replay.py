"""Performs a program's steps on the recorder's placeholders."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..ops.tensor.op import OPS
from ..program.errors import Dygraph2StaticException, show
from ..program.functions import ARITHMETIC, MATH, READS, library_function
from ..program.numbers import KINDS, Number, is_number, widest_kind
from ..program.placeholders import Placeholder
from ..program.steps import Compute, If, Operation, Region, Value, substitute
from . import control, lists
from .calls import expanded
from .control import Growing, Maybe
from .graph import NotExportable
from .recorder import Recorder

# What they guard against shows in another way, or only concerns gradients or messages.
_NEEDLESS = ("expect", "writable", "str", "repr", "format", "join")


def _present(value: Any) -> Any:
    return value.value if type(value) is Maybe else value


def _library(g: Recorder, name: str, args: Any, kwargs: Any, _: Any = None) -> Any:
    if args and type(args[0]) is Growing:
        if name not in lists.JOINS:
            raise NotExportable(f"{name} of a list that grows")
        return lists.JOINS[name](g, *args, *kwargs.values())
    if name in ("sot.unbind", "sot.unstack"):  # which the program calls if the axis is free
        return lists.unbound(g, *[*args, *kwargs.values()][:2])
    try:
        return expanded(g, name, library_function(name), args, kwargs)
    except Dygraph2StaticException:
        raise NotExportable(f"{name}, which reads the contents of a tensor") from None


def _ranked(g: Recorder, result: Any, path: Any, rank: int, _: Any = ()) -> Any:
    for position in path:
        result = result[position]
    if result.ndim != rank:
        raise NotExportable("a tensor whose rank depends on a free size")
    return result


def _numpy(g: Recorder, name: str, args: Any, kwargs: Any) -> Any:
    """Only arithmetic on numbers, and the functions of them that Python's `math` has too."""
    function = name.replace("numpy.", "math.").removeprefix("operator.")
    if function not in ARITHMETIC or kwargs or not all(map(is_number, args)):
        raise NotExportable(f"the call of {name}")
    is_rounding = MATH.get(name.removeprefix("numpy.")) is int and widest_kind(*args) is float
    result = g.arithmetic(function, *args)
    return g.arithmetic("float", result) if is_rounding else result


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": lambda g, tensor, axis: g.twin(tensor)._dims[axis],
    "item": lambda g, tensor: g.number("item", tensor, kind=KINDS[tensor._dtype.kind]),
    "zip_length": lambda g, lengths, _: g.arithmetic("min", lengths),
    "raise": lambda g, *_: g.fail_if(True),
    "concatenate": lists.concatenated,
    "getitem": lists.item,
    "len": lists.length,
    "sum": lists.total,
    **dict.fromkeys(("list", "tuple", "tracked", "with_backward"), lambda g, value, *_: value),
    "library": _library,
    "library_in_block": _library,
    "ranked": _ranked,
    "numpy": _numpy,
}


def required(g: Recorder, value: Any) -> Any:
    """The model fails where the value is None."""
    if type(value) is Maybe:
        g.fail_if(value.is_none)
    return _present(value)


def _sizes_fixed_by(condition: Any) -> dict[Any, int]:
    function, *operands = getattr(condition, "origin", None) or (None,)
    if function == "and_":
        return _sizes_fixed_by(operands[0]) | _sizes_fixed_by(operands[1])
    is_test = function == "eq" and list(map(type, operands)) == [Number, int]
    return {operands[0].size: operands[1]} if is_test and operands[0].size is not None else {}


class Replay:
    def __init__(self, g: Recorder, known: dict[Value, Any]) -> None:
        self.g, self.known = g, known

    def filled(self, operand: Any, form: Callable[[Any], Any] = _present) -> Any:
        return substitute(operand, lambda x: form(self.known[x]) if type(x) is Value else x)

    def handed_on(self, operand: Any) -> Any:
        return self.filled(operand, lambda value: value)

    def region(self, region: Region, variables: tuple[Value, ...] = (), *given: Any) -> list[Any]:
        self.known.update(zip(variables, given, strict=True))
        for step in region.steps:
            try:
                outputs, results = self.step(step)
            except NotExportable as error:
                place = show(getattr(step, "place", None))
                raise ValueError(f"this cannot be exported to ONNX: {error}{place}") from None
            self.known.update(zip(outputs, results, strict=False))
        return list(self.handed_on(region.results))

    def assuming(self, condition: Any) -> Replay:
        """For an arm that runs only if some sizes are certain constants, and may rely on that."""
        if not (sizes := _sizes_fixed_by(condition)):
            return self

        def refined(value: Any) -> Any:
            if not isinstance(value, Placeholder):
                return value
            return self.g.copy(value, tuple(sizes.get(n, n) for n in value._array.shape))

        return Replay(self.g, {key: refined(value) for key, value in self.known.items()})

    def step(self, step: Any) -> tuple[tuple[Value, ...], Any]:
        if isinstance(step, Operation):
            results = OPS[step.op](*self.filled(step.inputs), **dict(self.filled(step.attrs)))
            return step.outputs, results if type(results) is tuple else (results,)
        if isinstance(step, Compute):
            return (step.output,), (self.compute(step.function, step.inputs),)
        if isinstance(step, If):
            condition = self.filled(step.condition)
            then = functools.partial(self.assuming(condition).region, step.then)
            arms = then, functools.partial(self.region, step.otherwise)
            return step.outputs, control.branch(self.g, condition, arms)
        body = functools.partial(self.region, step.body, step.variables)
        return step.variables, control.loop(self.g, list(self.handed_on(step.initial)), body)

    def compute(self, function: str, operands: tuple[Any, ...]) -> Any:
        if function in _NEEDLESS:
            return ""
        if function in ("same", "bound", "is_none"):
            (value,) = self.handed_on(operands)
            if function == "is_none":
                return value.is_none if type(value) is Maybe else value is None
            return value if function == "same" else required(self.g, value)
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](self.g, *self.filled(operands))
        if function in ARITHMETIC or function in READS:
            return self.g.arithmetic(function, *self.filled(operands))
        raise NotExportable(f"Python's `{function}`")
