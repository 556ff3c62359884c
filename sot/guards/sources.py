"""One row of a guard program, and how it reads as Python."""

from __future__ import annotations

from typing import Any

from .._cfast.guards import GuardOp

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
    GuardOp.IS_REFERENT: "{0} is {1}()",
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
    GuardOp.ERRORS_MAY_RAISE: "floating_point_errors_may_raise() == {0}",
}
# These share their operands, so spelling out a loop's worth of them would take exponential time.
_COMPUTATIONS = {GuardOp.CALL, GuardOp.ADD, GuardOp.MULTIPLY, GuardOp.FLOOR_DIVIDE, GuardOp.MODULO}
_MAX_NESTING = 5
ROOT, CONSTANT, INT_CONSTANT = "root", "constant", "int constant"


class Source:
    """An operation on earlier sources, which gives a value or, for a check, only passes or fails.

    `value` is the result in the traced call. It is the tracer's only reference to a user's
    object, and is dropped when tracing ends.
    """

    __slots__ = ("args", "label", "op", "value")

    def __init__(self, op: GuardOp | str, args: tuple[Any, ...], value: Any, label: str = ""):
        self.op, self.args, self.value, self.label = op, args, value, label

    def __str__(self) -> str:
        return self._text(_MAX_NESTING)

    def _text(self, nesting: int) -> str:
        if self.op == ROOT:
            return self.label
        if isinstance(self.op, str):
            return getattr(self.value, "__name__", None) or repr(self.value)
        nesting -= self.op in _COMPUTATIONS
        if nesting < 0:
            return "..."

        def text(arg: Any) -> str:
            if isinstance(arg, tuple):
                return ", ".join(map(text, arg))
            return arg._text(nesting) if isinstance(arg, Source) else str(arg)

        if self.op == GuardOp.FIELD:
            return f"{text(self.args[0])}.{self.label}"
        return _TEMPLATES[self.op].format(*map(text, self.args))
