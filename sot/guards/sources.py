"""One row of a guard program, and how it reads as Python."""

from __future__ import annotations

import operator
import types
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .._cfast.machine.guards import GuardOp
from .._missing import MISSING

_TEMPLATES = {
    GuardOp.DICT_ITEM: "{0}[{1}]",
    GuardOp.SEQUENCE_ITEM: "{0}[{1}]",
    GuardOp.CLASS_ATTRIBUTE: "lookup({0}, {1})",
    GuardOp.INSTANCE_DICT: "{0}.__dict__",
    GuardOp.CALL: "{0}({1})",
    GuardOp.BOX: "{0}",
    GuardOp.UNBOX: "{0}",
    GuardOp.LENGTH: "len({0})",
    GuardOp.DIM: "{0}.shape[{1}]",
    GuardOp.STRIDE: "{0}.strides[{1}]",
    GuardOp.ADD: "({0} + {1})",
    GuardOp.MULTIPLY: "{0} * {1}",
    GuardOp.FLOOR_DIVIDE: "({0} // ({1}))",
    GuardOp.MODULO: "({0} % ({1}))",
    GuardOp.IS: "{0} is {1}",
    GuardOp.IS_NOT: "{0} is not {1}",
    GuardOp.IS_REFERENT: "{0} is {1}",
    GuardOp.HAS_TYPE: "type({0}) is {1}",
    GuardOp.EQUALS: "{0} == {1}",
    GuardOp.HAS_KEYS: "tuple({0}) == {1}",
    GuardOp.INT_EQUAL: "{0} == {1}",
    GuardOp.INT_UNEQUAL: "{0} != {1}",
    GuardOp.INT_AT_LEAST: "{0} >= {1}",
    GuardOp.ARRAY: "{0} is an array of {1} with (rank, flag mask, flags) == ({2})",
    GuardOp.HAS_SHAPE: "{0}.shape == ({1})",
    GuardOp.HAS_STRIDES: "{0}.strides == ({1})",
    GuardOp.DISJOINT: "not may_share_memory({0}, {1})",
    GuardOp.ALL_DISJOINT: "the first {1} of ({0}) share no memory with the rest",
    GuardOp.HAS_LOOP: "loop {1} of the ufunc {0} has not been replaced",
    GuardOp.ALONE: "threading.active_count() == 1",
    GuardOp.ERRORS_MAY_RAISE: "floating_point_errors_may_raise() == {0}",
}
# These share their operands, so spelling out a loop's worth of them would take exponential time.
_COMPUTATIONS = {GuardOp.CALL, GuardOp.ADD, GuardOp.MULTIPLY, GuardOp.FLOOR_DIVIDE, GuardOp.MODULO}
_SYMBOLS = {
    id(getattr(operator, name)): symbol
    for name, symbol in zip(
        ("add", "sub", "mul", "truediv", "floordiv", "mod", "lt", "le", "eq", "ne", "gt", "ge"),
        ("+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">", ">="),
        strict=True,
    )
}
_MAX_NESTING = 5
ROOT, CONSTANT, INT_CONSTANT = "root", "constant", "int constant"
REGISTER = "register"  # a root that is a number in the machine's registers, and in no object
_LITERALS = (type(None), type(...), type(MISSING), bool, float, complex, bytes, range)
_NAMED = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, type(np.concatenate))
_DESCRIPTORS = (types.MethodDescriptorType, types.WrapperDescriptorType, types.GetSetDescriptorType)


def show(value: Any) -> str:
    """A short text for any object, made without running the user's code."""
    cls = type(value)
    if cls is str or (cls is int and value.bit_length() < 1000):
        return repr(value) if cls is int or len(value) <= 100 else f"{value[:100]!r}..."
    if cls is weakref.ref:
        return "an object that no longer exists" if value() is None else show(value())
    if cls is tuple:
        items = [*map(show, value[:8]), *["..."] * (len(value) > 8)]
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    if issubclass(cls, type):
        return str(type.__dict__["__name__"].__get__(value))
    if issubclass(cls, np.dtype):
        return str(value)
    if cls is types.CodeType:
        return f"the code of {value.co_qualname}"
    if any(cls is each for each in (*_NAMED, *_DESCRIPTORS, types.ModuleType)):
        return str(getattr(value, "__name__", cls.__name__))
    if any(cls is each for each in (*_LITERALS, *np.sctypeDict.values())):
        return repr(value)[:100]
    return f"an object of type {show(cls)}"


class Source:
    """An operation on earlier sources, which gives a value or, for a check, only passes or fails.

    `value` is the result in the traced call. It is the tracer's only reference to a user's
    object, and is dropped when tracing ends.
    """

    __slots__ = ("args", "label", "op", "value")

    def __init__(self, op: GuardOp | str, args: tuple[Any, ...], value: Any, label: str = ""):
        self.op, self.args, self.value, self.label = op, args, value, label

    def __str__(self) -> str:
        return self.text(str)

    def text(self, shorten: Callable[[str], str], nesting: int = _MAX_NESTING) -> str:
        """`shorten` is given each part of the path, and may spell it otherwise."""
        if self.op in (ROOT, REGISTER):
            return shorten(self.label)
        if isinstance(self.op, str):
            return self.label or show(self.value)
        nesting -= self.op in _COMPUTATIONS
        if nesting < 0:
            return "..."

        def text(arg: Any) -> str:
            if isinstance(arg, tuple):
                return ", ".join(map(text, arg))
            return arg.text(shorten, nesting) if isinstance(arg, Source) else str(arg)

        if self.op == GuardOp.FIELD:
            return shorten(f"{text(self.args[0])}.{self.label}")
        if self.op == GuardOp.DICT_ITEM and self.args[0].op == GuardOp.INSTANCE_DICT:
            key = self.args[1].value if self.args[1].op == CONSTANT else None
            if type(key) is str and key.isidentifier():
                return f"{text(self.args[0].args[0])}.{key}"
        if self.op == GuardOp.CALL and (symbol := _SYMBOLS.get(id(self.args[0].value))):
            return f"({f' {symbol} '.join(map(text, self.args[1]))})"
        if self.op == GuardOp.CALL and self.args[0].value is getattr:
            owner, name = self.args[1][:2]
            if name.op == CONSTANT:
                return f"{text(owner)}.{name.value}"
        return shorten(_TEMPLATES[self.op].format(*map(text, self.args)))
