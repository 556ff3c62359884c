"""Runs the tensor library's own functions for real, on placeholders, instead of simulating them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .... import _reasons as reasons
from ...._errors import Unsupported, WillRaise, is_interruption
from ....graph.arrays import Array
from ....graph.graph import NeedsCheckpoint
from ....graph.symbolic import SymInt
from ....guards.history import Retrace
from ....guards.sources import Source
from ....ops.tensor.layout import own_copy
from ....tensor.autograd import custom, followers, modes
from ....tensor.core import Size, Tensor
from ....tensor.dtypes import BY_NUMPY, Permanent
from ....tensor.functions import conversion, creation, indexing, properties
from ....tensor.operators import OPERATORS
from ....tensor.state import state, switched_to
from ....tensor.tracing.ending import Ending
from ....tensor.tracing.plans import Reader
from ....tensor.tracing.recording import Traced
from ....tensor.tracing.symbols import Dim, Scalar
from ....tensor.tracing.tape import TracedTape
from ...bytecode import origin
from ...interpreter.values import (
    Function,
    Instance,
    ListValue,
    Method,
    Number,
    Value,
    describe,
    type_of,
)
from ...protocols import attributes, calls, constants, containers, iteration, operators
from ..registry import handles
from . import layers, optimizers  # noqa: F401
from .sizes import SizeFollowing

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

# These treat an array as they do the tensor that is made of it.
_TAKING_ARRAYS = {*OPERATORS.values(), indexing.__getitem__, indexing.__setitem__, creation.assign}
_MISUSES = (ValueError, TypeError, IndexError, RuntimeError, SystemError)


class Bridge:
    """A tensor that the trace made is an `Instance` with a placeholder."""

    def __init__(self, t: Tracer) -> None:
        self.t = t
        self.recording = SizeFollowing(Reader(t.graph, t.guards, t.history), self._before_change)
        self.recording.tape = TracedTape(self.recording, self._call_backward, self._call_hook)
        self.steps_taken: tuple[tuple[Source, Any], ...] = ()  # see `optimizers.py`
        self.backward_depth = 0  # how many hooks and `PyLayer`s a traced pass is within
        self.switched: bool | None = None  # what the traced code made of the grad mode
        self._values: dict[int, tuple[Traced, Value]] = {}

    def _before_change(self, owner: object, field: str) -> None:
        self.t.journal.set(_Fields(owner), field, getattr(owner, field))

    @property
    def grad_enabled(self) -> bool:
        if self.switched is None:
            return bool(self.recording.setting(state, "grad_enabled"))
        return self.switched

    @property
    def has_tape(self) -> bool:
        """Whether the trace has computed a tensor that needs a gradient."""
        return any(not (x._stop_gradient or x._source) for x, _ in self._values.values())

    def ending(self, make_real: Callable[[Value], Any]) -> Ending:
        return Ending(self.recording, make_real)

    def _call_backward(self, layer: Value, context: Value, gradients: list[Any]) -> Any:
        backward = attributes.require(self.t, layer, "backward")
        return self._call_users(backward, [context, *map(self.simulated, gradients)])

    def _call_hook(self, hook: Value, gradient: Any) -> Any:
        return self._call_users(hook, [self.simulated(gradient)])

    def _call_users(self, function: Value, args: list[Value]) -> Any:
        """From the engine, which runs for real, back to the user's code, which is simulated."""
        t, before = self.t, self.switched
        t.journal.set(self, "switched", state.grad_enabled)
        self.backward_depth += 1
        try:
            result = self.real(calls.call(t, function, args))
        finally:
            self.backward_depth -= 1
            t.journal.set(self, "switched", before)
        return result

    def real(self, value: Value, any_float: bool = False) -> Any:
        """What a tensor function is given for a simulated value."""
        t = self.t
        value = t.resolve(value)
        if isinstance(value, Instance):
            return self._real_object(value)
        if type(value) is SymInt:
            return self.recording.number(value)
        if any_float and type(value) is Number and value.cls in (float, complex):
            return Scalar(value.source)
        if type(value) is Number and value.cls is np.float64 and any_float:
            return Scalar(t.guards.call(float, value.source))
        if type(value) is tuple:
            return tuple(map(self.real, value))
        if type(value) is slice:
            return slice(*self.real((value.start, value.stop, value.step)))
        if isinstance(value, ListValue):
            return value.cls(map(self.real, containers.items(t, value)))
        if isinstance(value, Array):
            raise Unsupported("a tensor function is given a NumPy array")
        return constants.of(t, value)

    def _real_object(self, value: Instance) -> Any:
        if value.placeholder is not None:
            return value.placeholder
        if (source := value.source) is not None:
            if issubclass(value.cls, Tensor):
                tensor = self.recording.lift(source)
                self._values[id(tensor)] = tensor, value
                return tensor
            if issubclass(value.cls, Permanent):
                return self.t.guards.pin(source)
            if value.cls is Size:
                return Size(map(self.real, self.t.inputs.read_items(source)))
        raise Unsupported(f"a tensor function is given {describe(value)}")

    def simulated(self, real: Any) -> Value:
        """The simulated value for what a tensor function returned."""
        if isinstance(real, Traced):
            if id(real) not in self._values and real._source is not None:
                return real._source
            if id(real) not in self._values:
                value = Instance(Tensor)
                value.placeholder = real
                self._values[id(real)] = real, value
            return self._values[id(real)][1]
        if isinstance(real, Dim):
            return real.value
        if isinstance(real, Scalar):
            return real.source
        if isinstance(real, Permanent):
            return self.t.guards.constant(real)
        if type(real) is tuple:
            return tuple(map(self.simulated, real))
        if isinstance(real, tuple):  # a named one
            cls = self.t.guards.constant(type(real))
            return calls.call(self.t, tuple.__new__, [cls, self.simulated(tuple(real))])
        if type(real) in (list, Size):
            items = ListValue(tuple(map(self.simulated, real)))
            items.cls = type(real)
            return items
        if isinstance(real, Iterator):
            return iteration.iterate(self.t, self.simulated(tuple(real)))
        return constants.wrap(real)

    def run(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Value:
        self.t.extend_step()
        with switched_to(self.recording, self.grad_enabled):
            try:
                return self.simulated(function(*args, **kwargs))
            except (Unsupported, NeedsCheckpoint, Retrace, RecursionError):
                raise
            except Exception as error:
                if is_interruption(error):
                    raise
                if isinstance(error, _MISUSES):
                    raise WillRaise(f"{type(error).__name__}: {error}") from None
                raise Unsupported(f"{function.__name__} needs real tensors") from None


class _Fields:
    """Lets the journal restore a placeholder's field, which must not count as a new change."""

    def __init__(self, owner: object) -> None:
        vars(self)["owner"] = owner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.owner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self.owner, name, value)


def bridge_of(t: Tracer) -> Bridge:
    if t.tensors is None:
        t.tensors = Bridge(t)
    return t.tensors


def is_simulated(t: Tracer, function: Function) -> bool:
    """Whether it, or the function that it wraps, is not to be run for real."""
    if origin.is_simulated(function.code):
        return True
    real = function.source and t.guards.pin_weakly(function.source)
    code = getattr(getattr(real, "__wrapped__", None), "__code__", None)
    return code is not None and origin.is_simulated(code)


def call(t: Tracer, function: Function, args: list[Value], kwargs: dict[str, Value]) -> Value:
    if function.source is None:
        raise Unsupported(reasons.CALL.of(describe(function)))
    bridge, real = bridge_of(t), t.guards.pin_weakly(function.source)
    if real is conversion.to_tensor and args and isinstance(t.resolve(args[0]), Array):
        args = [_from_numpy(bridge, t.resolve(args[0])), *args[1:]]
    elif real is conversion.numpy and len(args) == 1 and not kwargs:
        return _to_numpy(bridge, args[0])
    elif real is properties.size and _is_loading_a_method(t):
        return Method(t.guards.constant(properties.size_along), args[0])
    elif real is vars(Tensor)["inplace_version"].fget:
        real = vars(Traced)["inplace_version"].fget
    elif real is custom.attach:  # the class and the context stay simulated
        return bridge.run(real, [*args[:2], *map(bridge.real, args[2:])], {})
    elif real is followers.Follower.follow_so_far:
        return _follow(bridge, t.resolve(args[0]))
    elif real is Tensor.register_hook and len(args) == 2 and _can_defer_a_hook(t):
        return bridge.run(bridge.recording.tape.register_hook, [bridge.real(args[0]), args[1]], {})
    elif real in _TAKING_ARRAYS:
        args = [_without_arrays(bridge, arg) for arg in args]
    any_float = getattr(real, "_takes_any_float", False)
    return bridge.run(
        real,
        [bridge.real(arg, any_float) for arg in args],
        {name: bridge.real(arg, any_float) for name, arg in kwargs.items()},
    )


def _follow(bridge: Bridge, follower: Value) -> None:
    """Both a traced backward and a later, real one must know."""
    bridge.recording.tape.follow(follower.source)
    bridge.t.journal.record("call", followers.Follower.follow_so_far, follower)


def _is_loading_a_method(t: Tracer) -> bool:
    frame = t.frames[-1]
    return any(name == "null" for name, _ in frame.code.unit(frame.position).operations)


def _can_defer_a_hook(t: Tracer) -> bool:
    """Whether its handle is dropped, and a `backward` may follow in this graph.

    Otherwise a break is better, since a hook within a folded node makes that node come apart.
    """
    code = (frame := t.frames[-1]).code
    is_dropped = code.unit(code.unit(frame.position).end).name == "POP_TOP"
    return is_dropped and any("backward" in x.function.code.co_names for x in t.frames)


def _from_numpy(bridge: Bridge, array: Array) -> Value:
    """A stand-in for the array, which `to_tensor` copies."""
    if array.dtype not in BY_NUMPY or array.dtype.char == "q":
        raise Unsupported(f"an array of {array.dtype} becomes a tensor")
    return bridge.simulated(bridge.recording.wrap(array.view(array.shape, array.strides)))


def _without_arrays(bridge: Bridge, value: Value) -> Value:
    if type(value := bridge.t.resolve(value)) is tuple:
        return tuple(_without_arrays(bridge, part) for part in value)
    if not isinstance(value, Array) or value.is_scalar:
        return value
    return bridge.run(conversion.to_tensor, [bridge.real(_from_numpy(bridge, value))], {})


def _to_numpy(bridge: Bridge, tensor: Value) -> Array:
    if not issubclass(type_of(bridge.t.resolve(tensor)), Tensor):
        raise Unsupported("`numpy` is called on something else")
    return own_copy(bridge.t.graph, bridge.real(tensor)._array)


@handles(modes.is_grad_enabled)
def _is_grad_enabled(t: Tracer) -> bool:
    return bridge_of(t).grad_enabled


@handles(modes.switch)
def _switch(t: Tracer, enabled: Value) -> bool:
    bridge, enabled = bridge_of(t), operators.truth(t, enabled)
    before = bridge.grad_enabled
    t.journal.set(bridge, "switched", enabled)
    if not bridge.backward_depth:  # a backward pass restores the mode itself
        t.journal.effects.append(("call", modes.switch, enabled))
    return before
