"""The recorder that turns operations on placeholders into the steps of a program."""

from __future__ import annotations

import contextlib
import operator
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from .. import _reasons as reasons
from ..graph.arrays import Array, DType
from ..graph.symbolic import Shape, SymInt, divide_exactly, hint
from ..ops.operands import Weak
from ..ops.tensor import views, writes
from ..ops.tensor.op import Op
from ..ops.tensor.promotion import INT64
from ..tensor.autograd.history import View
from ..tensor.core import Tensor
from ..tensor.state import Recorder, state
from .arrays import TracedArray, numpy_call
from .errors import refusal, user_place
from .functions import FUNCTIONS
from .numbers import KINDS, Number, is_number, widest_kind
from .placeholders import Placeholder, StandIn
from .shapes import dense_array, infer, unknown, unknown_size
from .steps import Compute, Operation, Place, Step, TensorType, Value, leaves_of, substitute

# Stands for a string of the program's within one of Python's. Noncharacters are for such use.
MARK = re.compile("\ufdd0([0-9]+)\ufdd1")
_MAX_LISTED = 64


class Builder(Recorder):
    """`regions` are the lists of steps that are open, of which the last is being added to."""

    def __init__(self) -> None:
        self.regions: list[list[Step]] = [[]]
        self.captured: dict[int, tuple[Any, Value]] = {}  # real objects, by their ids
        self.settings: dict[tuple[int, str], tuple[object, Any]] = {}
        self.grad_enabled: bool = self.setting(state, "grad_enabled")
        self.has_read_stop_gradient = False
        self.refusal: str | None = None  # the first, even if somebody caught it
        self.data_refusals = 0
        self.has_goodwill = False  # unknown ints are guessed to equal what they are tested for
        self.guesses = 0  # so far, in the call of a tensor function that is being tried
        self.reversed_guesses: frozenset[int] = frozenset()  # by their positions among those
        self.checks: set[Value] = set()  # the guesses that only fail where eager code raises
        # The shape from each call of `squeeze`, with None for a size that stays even if it is 1.
        self.squeezed: dict[Value, list[SymInt | None]] = {}
        self.free_uses = 0  # how often an operation or the code was given an unknown size
        self._twins: dict[int, Placeholder] = {}  # of the real tensors
        self._homes: list[list[Step]] = []  # the region of each value

    def forget(self) -> None:
        """Its stand-ins refer to it, and that cycle must keep nothing of the user's alive."""
        vars(self).clear()
        Builder.__init__(self)

    # Values

    @property
    def steps(self) -> list[Step]:
        return self.regions[-1]

    def new_value(self) -> Value:
        self._homes.append(self.steps)
        return Value(len(self._homes) - 1)

    def can_see(self, value: Value) -> bool:
        home = self._homes[value.number]
        return any(home is region for region in self.regions)

    def is_stand_in(self, value: Any) -> bool:
        return isinstance(value, Placeholder | Number | StandIn)

    def capture(self, real: Any, value: Value | None = None) -> Value:
        """Make an object from outside an input of the program."""
        if id(real) not in self.captured:
            self.captured[id(real)] = real, value or self.new_value()
            self._homes[self.captured[id(real)][1].number] = self.regions[0]
        return self.captured[id(real)][1]

    def twin(self, tensor: Tensor, shape: Shape | None = None) -> Placeholder:
        """The placeholder for a tensor, which is an input if the tensor is real."""
        if isinstance(tensor, Placeholder):
            return tensor
        if id(tensor) not in self._twins:
            shape = tensor._dims if shape is None else shape
            twin = self.placeholder(tensor._dtype, shape, tensor.stop_gradient)
            self.capture(tensor, twin._value)
            self._twins[id(tensor)] = twin
        return self._twins[id(tensor)]

    def operand(self, value: Any) -> Any:
        return substitute(value, self._leaf)

    def value_of(self, traced: Tensor | Number | StandIn) -> Value:
        if isinstance(traced, Tensor):
            twin = self.twin(traced)
            builder, value = twin._builder, twin._value
        else:
            builder, value = traced.builder, traced.value
        if builder is not self or builder is not state.recorder:
            _refuse_stray("call")
        return value

    def _leaf(self, leaf: Any) -> Any:
        if isinstance(leaf, Tensor | Number | StandIn):
            leaf = self.value_of(leaf)
        if type(leaf) is Value and not self.can_see(leaf):
            _refuse_stray("branch or loop")
        return leaf

    # Regions

    def open_region(self, place: Place | None) -> list[Step]:
        self.regions.append([])
        return self.steps

    def close_region(self, steps: list[Step]) -> None:
        self.check_innermost(steps)
        self.regions.pop()

    def check_innermost(self, steps: list[Step]) -> None:
        if self.steps is not steps:
            raise refusal(
                "an exception left a branch or a loop that depends on a tensor, and was caught:",
                "Test the condition with `if` instead",
            )

    @contextlib.contextmanager
    def reopened(self, steps: list[Step]) -> Iterator[None]:
        self.regions.append(steps)
        try:
            yield
        finally:
            self.regions.pop()

    # Steps

    def define(self, output: Value, *inputs: Any, function: str = "same") -> Value:
        self.steps.append(Compute(function, self.operand(inputs), output, user_place()))
        return output

    def compute(self, function: str, *inputs: Any) -> Value:
        return self.define(self.new_value(), *inputs, function=function)

    def define_by_library(self, result: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Let a stand-in be the result of a tensor function that Python calls between blocks."""
        self.define(self.value_of(result), name, args, kwargs, self.grad_mode, function="library")
        return result

    @property
    def grad_mode(self) -> bool | None:
        return None if state.grad_enabled == self.grad_enabled else state.grad_enabled

    def apply(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        operands, constants = self.operand(inputs), self.operand(tuple(attrs.items()))
        twins = [self.twin(x) if isinstance(x, Tensor) else x for x in inputs]
        spelt = substitute(attrs, lambda x: _spelling(x) if type(x) is Number else x)
        operand_types = list(map(_as_input, twins))
        sizes = [getattr(x, "shape", ()) for x in operand_types]
        self.free_uses += any(type(x) is SymInt for x in leaves_of((sizes, spelt)))
        arrays = infer(op, operand_types, spelt)
        tracked = any(isinstance(x, Tensor) and not x._stop_gradient for x in twins)
        has_history = bool(tracked and op.rules and state.grad_enabled)
        outputs = [
            Placeholder(self, array, position > 0 or not has_history)
            for position, array in enumerate(arrays)
        ]
        values = tuple(output._value for output in outputs)
        self.steps.append(
            Operation(op.name, operands, constants, values, self.grad_mode, user_place())
        )
        if op.is_effect:
            self._follow_effect(op, twins, attrs, has_history)
            return inputs[0]
        if op.is_view:
            outputs[0]._storage = twins[0]._storage
            if op is not views.detach:
                outputs[0]._view = View.of(twins[0], op, attrs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def before_write(self, tensor: Any) -> None:
        """Only the real tensor knows whether it is a leaf."""
        twin = self.twin(tensor)
        is_input = any(twin is each for each in self._twins.values())
        if self.grad_mode is not False and (is_input or not twin._stop_gradient):
            self.compute("writable", twin)

    def _follow_effect(self, op: Op, twins: list[Any], attrs: Any, has_history: bool) -> None:
        target = twins[0]
        if op is writes.set_stop_gradient:
            target._stop_gradient, target._view = attrs["stop"], None
        elif op is writes.become:
            if self._homes[target._value.number] is not self.steps:
                reason = (
                    "a tensor is reshaped in place, in a branch or a loop that it is older than:"
                )
                raise refusal(reason, "Use the form without an underscore")
            target._array = twins[1]._array
        elif has_history:
            base = target._view.base if target._view else target
            target._stop_gradient = base._stop_gradient = False

    # Tensors

    def placeholder(self, dtype: DType, shape: Shape, stop_gradient: bool) -> Placeholder:
        return Placeholder(self, dense_array(dtype, shape), stop_gradient)

    def type_of(self, tensor: Tensor) -> TensorType:
        array = self._twins.get(id(tensor), tensor)._array
        shape = tuple(None if isinstance(size, SymInt) else size for size in array.shape)
        return TensorType(array.dtype.name, shape)

    def either(self, a: Any, b: Any) -> Any:
        """A new stand-in for one of two numbers, or of two tensors of one dtype and rank."""
        if is_number(a):
            return self.new_number(widest_kind(a, b))
        a, b = self.twin(a), self.twin(b)
        shape = tuple(
            x if x == y else unknown_size(max(hint(x), hint(y)))
            for x, y in zip(a._array.shape, b._array.shape, strict=True)
        )
        return self.placeholder(a._dtype, shape, a._stop_gradient and b._stop_gradient)

    # Numbers

    def sized(self, value: Value, size: Any) -> Number:
        self.free_uses += 1
        return Number(self, value, hint(size), size)

    def new_number(self, kind: type, value: Value | None = None) -> Number:
        return Number(self, value or self.new_value(), kind(1), unknown(1) if kind is int else None)

    def number(self, function: str, *inputs: Any, kind: type | None = None) -> Number:
        """`kind` is the result's type. Without it, the function is tried on the examples."""
        value = self.compute(function, *inputs)
        if kind is not None:
            return self.new_number(kind, value)
        examples = substitute(inputs, lambda x: x.hint if type(x) is Number else x)
        try:
            example = FUNCTIONS[function](*examples)
        except (ArithmeticError, ValueError):  # the real values need not be so unlucky
            example = FUNCTIONS[function](*substitute(examples, lambda x: type(x)(1)))
        size = _size_of(function, inputs, example) if type(example) is int else None
        return Number(self, value, example, size, (function, *inputs))

    def guess(self, holds: Number, guess: bool) -> bool:
        """Go on as if the test gave this, which the program verifies."""
        guess ^= self.guesses in self.reversed_guesses
        self.guesses += 1
        self.compute("expect", holds, guess)
        return guess

    def numpy(self, name: str, *args: Any) -> Any:
        return numpy_call(self, name, *args)

    def truth(self, value: Tensor | Number | TracedArray) -> Number:
        if isinstance(value, Number):
            return value if type(value.hint) is bool else self.number("bool", value)
        return self.number("bool", value, kind=bool)

    def show(self, value: Any, function: str, *args: Any) -> str:
        return f"\ufdd0{self.compute(function, value, *args).number}\ufdd1"

    # What a program cannot do

    def read(self, tensor: Any, how: str) -> Any:
        if how == "item":
            return self.number("item", tensor, kind=KINDS[tensor._dtype.kind])
        if how == "tolist" and type(size := tensor._array.size) is int and size <= _MAX_LISTED:
            return [row.tolist() for row in tensor] if tensor.ndim else tensor.item()
        if how == "numpy":
            return TracedArray.of(self, tensor)
        if how == "is_contiguous":
            return self.number("library", "Tensor.is_contiguous", (tensor,), {}, None, kind=bool)
        if how == "__index__":
            return self.number("index", tensor, kind=int)
        if how == "nonzero":
            found = self.placeholder(INT64, (unknown_size(0), tensor.ndim), True)
            return self.define_by_library(found, "sot.nonzero", tensor)
        if how == "__bool__":
            self.refuse_truth("a tensor")
        self.data_refusals += 1
        raise refusal(
            f"`{how}` needs the contents of a tensor, which are unknown while tracing:",
            "Keep to operations on tensors, or do this outside the function",
        )

    def refuse_truth(self, what: str) -> NoReturn:
        raise refusal(
            f"the truth of {what} is needed where control flow is not converted:",
            "Write it as an `if` or `while` statement of a converted function",
        )

    def refuse(self, reason: reasons.Reason) -> None:
        self.data_refusals += 1
        raise refusal(
            f"{reason.detail}, which cannot be part of a program:", "Do this outside the function"
        )

    def setting(self, owner: object, name: str) -> Any:
        self.settings.setdefault((id(owner), name), (owner, getattr(owner, name)))
        return getattr(owner, name)


def _refuse_stray(region: str) -> NoReturn:
    raise refusal(
        f"a value is used outside the {region} in which it was traced:",
        "Hand it on in a variable, a list, a dict or an attribute",
    )


def _spelling(number: Number) -> Any:
    return number.hint if number.size is None else number.size


def _as_input(value: Any) -> Array | Weak:
    if isinstance(value, Tensor):
        return value._array  # type: ignore[no-any-return]
    if not is_number(value):
        raise TypeError(f"a Tensor or a Python number is needed, not {type(value).__name__}")
    return Weak(widest_kind(value), value.hint if type(value) is Number else value)


def _size_of(function: str, inputs: tuple[Any, ...], example: int) -> Any:
    """A spelling for an int, which is never a constant unless the sizes cancel out."""
    sizes: list[Any] = [x.size if type(x) is Number else x for x in inputs]
    if all(type(size) in (int, SymInt) for size in sizes):
        if function in ("add", "sub", "mul", "neg"):
            return getattr(operator, function)(*sizes)
        if function == "floordiv" and (quotient := divide_exactly(*sizes)) is not None:
            return quotient
    return unknown(example)


def current_builder() -> Builder | None:
    return recorder if isinstance(recorder := state.recorder, Builder) else None


def needed_builder() -> Builder:
    builder = current_builder()
    assert builder is not None, "only a trace has traced values"
    return builder
