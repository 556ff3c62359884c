"""A program's steps as JSON. Reading admits only the listed operations, in a sound order."""

from __future__ import annotations

import builtins
import inspect
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ...files import tagged
from ...ops.tensor import boxes  # noqa: F401 (nothing else defines these before a model needs them)
from ...ops.tensor.op import OPS, Op
from ...program.functions import FUNCTIONS, library_function
from ...program.gradients import Backward
from ...program.numpy_calls import CALLS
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
)
from ...tensor.operators import OPERATORS
from .upgrades import upgraded_call

_NEED_PYTHON_OBJECTS = ("call", "instance", "store")
_PUBLIC_SPECIALS = {*OPERATORS, "__getitem__", "__setitem__", "__matmul__"}
_TUPLES = ("Shape", "Axes", "Windows", "tuple[int, ...]", "tuple[Any, ...]")
# What the leaves of an attribute may be, by its annotation.
_LEAVES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("int", "Int", *_TUPLES), (int, Value)),
    "tuple[Any, ...]": (int, Value, type(None), type(...)),  # an index
    "Int | None": (int, Value, type(None)),
    "bool": (int,),
    "float": (int, float),
    "float | None": (int, float, type(None)),
    "str": (str,),
    "bytes": (bytes,),
    "DType": (np.dtype,),
}


def _encode_other(value: Any) -> Any:
    if type(value) is Value:
        return {"value": value.number}
    if type(value) is Backward and isinstance(value.program, str):
        return {"no_backward": value.program}
    if type(value) is Backward and isinstance(program := value.program, Program):
        inputs = _numbers(tuple(each.value for each in program.inputs))
        return {"backward": json.dumps([inputs, encode_region(program.body)])}
    if isinstance(value, type) and issubclass(value, Exception):
        return {"error": next(c for c in value.__mro__ if c.__module__ == "builtins").__name__}
    raise ValueError(f"the program uses {value!r}, and a saved model holds no Python objects")


def _numbers(values: tuple[Value, ...]) -> list[int]:
    return [value.number for value in values]


def encode_region(region: Region) -> dict[str, Any]:
    return {"steps": list(map(_encode_step, region.steps)), "results": _operands(region.results)}


def _operands(operands: tuple[Any, ...]) -> Any:
    return tagged.encode(list(operands), _encode_other)


def _encode_step(step: Step) -> dict[str, Any]:
    if isinstance(step, Operation):
        attrs = {name: tagged.encode(value, _encode_other) for name, value in step.attrs}
        inputs, outputs = _operands(step.inputs), _numbers(step.outputs)
        return {
            "op": step.op,
            "inputs": inputs,
            "attrs": attrs,
            "outputs": outputs,
            "grad": step.grad,
        }
    if isinstance(step, Compute):
        return {
            "compute": step.function,
            "inputs": _operands(step.inputs),
            "output": step.output.number,
        }
    if isinstance(step, If):
        arms = {"then": encode_region(step.then), "else": encode_region(step.otherwise)}
        return {"if": step.condition.number, **arms, "outputs": _numbers(step.outputs)}
    body = encode_region(step.body)
    return {"while": _numbers(step.variables), "initial": _operands(step.initial), "body": body}


def _error_class(name: Any) -> type:
    found = getattr(builtins, name, None)
    if not (isinstance(found, type) and issubclass(found, Exception)):
        raise ValueError(f"{name!r} is no built-in exception")
    return found


def _check_attribute(op: Op, name: str, value: Any) -> None:
    annotation = op.function.__annotations__[name]
    for leaf in leaves_of(value):
        if not isinstance(leaf, _LEAVES.get(annotation, object)):
            raise TypeError(f"its {name} cannot be or hold {leaf!r}")
    is_plain = annotation in _LEAVES and type(value) is not Value
    if is_plain and (type(value) is tuple) != (annotation in _TUPLES):
        raise TypeError(f"its {name} cannot be {value!r}")


def _backward(text: str) -> Backward:
    """It is a program of its own, as JSON within a string."""
    decoder, (numbers, body) = Decoder(), json.loads(text)
    inputs = tuple(Input(decoder.define(number), f"%{number}", None) for number in numbers)
    return Backward(Program(inputs, decoder.region(body, 1)))


_READERS: dict[str, Callable[[Any], Any]] = {
    "error": _error_class,
    "backward": _backward,
    "no_backward": lambda reason: Backward(str(reason)),
}


class Decoder:
    """`defined` has every value so far, and `visible` those of the regions that are open."""

    def __init__(self, version: int | None = None) -> None:
        self.version = version
        self.defined: set[int] = set()
        self.visible: set[int] = set()

    def define(self, number: Any) -> Value:
        if type(number) is not int or number in self.defined:
            raise ValueError(f"the value {number!r} is defined twice, or is no number")
        self.defined.add(number)
        self.visible.add(number)
        return Value(number)

    def _use(self, number: Any) -> Value:
        if type(number) is not int or number not in self.visible:
            raise ValueError(f"the value {number!r} is used where it is not defined")
        return Value(number)

    def _operands(self, data: Any) -> tuple[Any, ...]:
        return tuple(tagged.decode(list(data), _READERS | {"value": self._use}))

    def region(self, data: Any, results: int) -> Region:
        outer = set(self.visible)
        region = Region(tuple(map(self._step, data["steps"])), self._operands(data["results"]))
        if len(region.results) != results:
            raise ValueError(f"a region has {len(region.results)} results instead of {results}")
        self.visible = outer
        return region

    def _step(self, data: Any) -> Step:
        if "op" in data:
            return self._operation(data)
        if "compute" in data:
            return self._compute(data)
        if "if" in data:
            arms = [self.region(data[arm], len(data["outputs"])) for arm in ("then", "else")]
            return If(
                self._use(data["if"]), arms[0], arms[1], tuple(map(self.define, data["outputs"]))
            )
        if not data.get("while"):
            raise ValueError(
                f"a step has the keys {list(data)}, which are those of no kind of step"
            )
        initial, variables = self._operands(data["initial"]), tuple(map(self.define, data["while"]))
        if len(initial) != len(variables):
            raise ValueError("a loop has not one initial value for each variable")
        return While(variables, initial, self.region(data["body"], len(variables)))

    def _operation(self, data: Any) -> Operation:
        if (op := OPS.get(data["op"])) is None:
            raise ValueError(f"there is no operation {data['op']!r}; a newer sot may have it")
        inputs, names = self._operands(data["inputs"]), list(data["attrs"])
        attrs = tuple(zip(names, self._operands(data["attrs"].values()), strict=True))
        try:
            inspect.signature(op.function).bind(None, *inputs, **dict(attrs))
            hash(attrs)
            if not {*op.inputs, "graph"}.isdisjoint(names):
                raise TypeError("an attribute has the name of an input")
            for name, value in attrs:
                _check_attribute(op, name, value)
        except TypeError as error:
            raise ValueError(f"{op} is given the wrong arguments: {error}") from None
        outputs = tuple(map(self.define, data["outputs"]))
        if len(outputs) != (0 if op.is_effect else len(op.outputs)):
            raise ValueError(f"{op} does not have {len(outputs)} outputs")
        return Operation(op.name, inputs, attrs, outputs, data["grad"] and True, None)

    def _compute(self, data: Any) -> Compute:
        name, inputs = data["compute"], self._operands(data["inputs"])
        if name not in FUNCTIONS or name in _NEED_PYTHON_OBJECTS:
            raise ValueError(f"a saved program cannot compute {name!r}")
        if name in ("library", "library_in_block"):
            inputs = upgraded_call(*inputs) if self.version == 1 else inputs
            word = inputs[0].partition(".")[2]
            if word.startswith("_") and word not in _PUBLIC_SPECIALS:
                raise ValueError(f"a saved program cannot call {inputs[0]}")
            library_function(inputs[0])
        if name == "numpy" and inputs[0] not in CALLS:
            raise ValueError(f"a saved program cannot call {inputs[0]}")
        return Compute(name, inputs, self.define(data["output"]), None)
