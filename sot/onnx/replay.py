"""Performs a program's steps on the recorder's placeholders."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..graph.symbolic import hint
from ..ops.tensor.op import OPS
from ..program.errors import Dygraph2StaticException, show
from ..program.functions import ARITHMETIC, FUNCTIONS, READS, library_function
from ..program.numbers import KINDS, Number
from ..program.shapes import unknown_size
from ..program.steps import Compute, If, Operation, Region, Value, leaves_of, substitute
from ..tensor.core import Tensor
from . import control
from .calls import expanded
from .control import Growing, Maybe
from .graph import NotExportable
from .nodes import INT64
from .recorder import Recorder

# What they guard against shows in another way, or only concerns gradients or messages.
_NEEDLESS = ("expect", "writable", "str", "repr", "format", "join")
_RESULT_KINDS = {"bool": bool, "int": int, "float": float, "index": int, "range_length": int}


def _present(value: Any) -> Any:
    return value.value if type(value) is Maybe else value


def _concatenated(g: Recorder, head: Any, tail: Any) -> Any:
    if type(tail) is Growing and head == ():
        return tail
    if type(tail) is Growing:
        raise NotExportable("joining two lists that grow")
    if type(head) is not Growing:
        return head + tail
    name, item = head.name, control.like_all(g, [head.item, *tail])
    for each in tail:
        name = g("SequenceInsert", name, each)
    return Growing(item, name)


def _item(g: Recorder, items: Any, index: Any) -> Any:
    if type(items) is not Growing and Number not in map(type, leaves_of(index)):
        return items[index]
    if type(index) is slice:
        raise NotExportable("a slice of a list that grows")
    item = control.like_all(g, [items.item] if type(items) is Growing else items)
    g.bind(item, g("SequenceAt", control.sequence_of(g, items, item), g.typed(index, INT64)))
    return item


def _length(g: Recorder, items: Any) -> Any:
    if type(items) is not Growing:
        return len(items)
    g.bind(length := g.new_number(int), g("SequenceLength", items.name))
    return length


def _joined(g: Recorder, items: Growing, axis: int = 0, *, is_stack: bool) -> Any:
    shape, count = list(items.item._array.shape), unknown_size(2)
    axis %= len(shape) + is_stack
    shape[axis : axis + (not is_stack)] = [count if is_stack else unknown_size(hint(shape[axis]))]
    result = g.placeholder(items.item._dtype, tuple(shape), True)
    g.bind(result, g("ConcatFromSequence", items.name, axis=axis, new_axis=int(is_stack)))
    return result


def _total(g: Recorder, items: Any, start: Any = 0) -> Any:
    if type(items) is not Growing:
        return sum(items, start)
    if not isinstance(items.item, Tensor):
        raise NotExportable("the sum of a list of numbers that grows")
    return _joined(g, items, is_stack=True).sum(0) + start


_OF_GROWING: dict[str, Callable[..., Any]] = {
    "sot.stack": functools.partial(_joined, is_stack=True),
    "sot.concat": functools.partial(_joined, is_stack=False),
    "sot.cat": functools.partial(_joined, is_stack=False),
    "sot.add_n": _total,
}


def _library(g: Recorder, name: str, args: Any, kwargs: Any, _: Any = None) -> Any:
    if args and type(args[0]) is Growing:
        if name not in _OF_GROWING:
            raise NotExportable(f"{name} of a list that grows")
        return _OF_GROWING[name](g, *args, *kwargs.values())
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


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": lambda g, tensor, axis: g.twin(tensor)._dims[axis],
    "item": lambda g, tensor: g.number("item", tensor, kind=KINDS[tensor._dtype.kind]),
    "zip_length": lambda g, lengths, _: functools.reduce(_smaller(g), lengths),
    "raise": lambda g, *_: g.fail_if(True),
    "concatenate": _concatenated,
    "getitem": _item,
    "len": _length,
    "sum": _total,
    "list": lambda g, items: items,
    "tuple": lambda g, items: items,
    "library": _library,
    "library_in_block": _library,
    "ranked": _ranked,
}


def _smaller(g: Recorder) -> Callable[[Any, Any], Any]:
    return lambda a, b: _arithmetic(g, "min", (a, b))


def _arithmetic(g: Recorder, function: str, inputs: tuple[Any, ...]) -> Any:
    if not any(isinstance(leaf, Tensor | Number) for leaf in leaves_of(inputs)):
        return FUNCTIONS[function](*inputs)
    return g.number(function, *inputs, kind=_RESULT_KINDS.get(function))


def required(g: Recorder, value: Any) -> Any:
    """The model fails where the value is None."""
    if type(value) is Maybe:
        g.fail_if(value.is_none)
    return _present(value)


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

    def step(self, step: Any) -> tuple[tuple[Value, ...], Any]:
        if isinstance(step, Operation):
            results = OPS[step.op](*self.filled(step.inputs), **dict(self.filled(step.attrs)))
            return step.outputs, results if type(results) is tuple else (results,)
        if isinstance(step, Compute):
            return (step.output,), (self.compute(step.function, step.inputs),)
        if isinstance(step, If):
            arms = [functools.partial(self.region, arm) for arm in (step.then, step.otherwise)]
            return step.outputs, control.branch(self.g, self.filled(step.condition), arms)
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
            return _arithmetic(self.g, function, self.filled(operands))
        raise NotExportable(f"Python's `{function}`")
