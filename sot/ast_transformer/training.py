"""Gradients, optimisers and schedules in AST mode. The program uses them when it runs."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from ..nn.clipping import clip_grad_norm_, clip_grad_value_
from ..optimizer.base import Optimizer
from ..optimizer.lr import LRScheduler
from ..program.errors import is_ours, refusal, user_place
from ..program.library import results_like
from ..program.placeholders import StandIn
from ..program.steps import Place, Value
from ..tensor.core import Tensor
from .deferred import later, refers_to_stand_ins
from .names import Use, uses_in
from .state import Snapshot, changed_keys
from .substitutes import instead_of
from .trace import Trace, needed_trace

_CLEARING = frozenset({"clear_grad", "clear_gradients", "zero_grad"})
_UPDATING = _CLEARING | {"step", "minimize"}
_READING = frozenset({"get_lr", "__call__"})
DELEGATED_METHODS = _UPDATING | _READING | {"set_lr"}


class _Result(StandIn):
    """What a call will return, which the function can only pass on."""

    def __init__(self, trace: Trace, value: Value) -> None:
        self.builder, self.value = trace, value


def is_delegated(trace: Trace, method: Any) -> bool:
    """Whether the program is to call this method. Outside a training step a rate is just state."""
    if type(method) is not types.MethodType or trace.is_saving:
        return False
    owner, name = method.__self__, getattr(method, "__name__", "")
    if not isinstance(owner, Optimizer | LRScheduler) or id(owner) not in trace.outside.objects:
        return False
    trains = bool(trace.delegated) or not _CLEARING.isdisjoint(trace.uses)
    if name in DELEGATED_METHODS:
        return trains or (isinstance(owner, Optimizer) and name in _UPDATING)
    if trains and is_ours(method.__code__.co_filename):
        reason = f"`{name}` would be called once, while the function takes a step on every call:"
        raise refusal(reason, "Call it outside the function")
    return False


def delegate(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    trace, owner, name = needed_trace(), method.__self__, method.__name__
    if any(callable(x) and refers_to_stand_ins(trace, x) for x in (*args, *kwargs.values())):
        reason = "this closure refers to a traced value, which is gone when the optimiser calls it:"
        raise refusal(reason, "Convert the closure itself")
    if id(owner) not in trace.delegated:
        state = Snapshot([owner])
        if any(trace.outside.changes(holder) for holder, _ in state.holders.values()):
            trace.note_volatile(f"the settings of a {type(owner).__name__}")
        trace.delegated[id(owner)] = owner, state, user_place()
    call = later(method.__func__, owner, *args, **kwargs)
    if name in _READING:
        return trace.number("float", call, kind=float)
    if name == "minimize":
        return None, _Result(trace, trace.compute("getitem", call, 1))
    return _Result(trace, call) if name == "step" and any(map(callable, args)) else None


def check_delegated(trace: Trace) -> None:
    """What the function does to them while tracing would come before the program's calls."""
    for owner, state, place in trace.delegated.values():
        kind = type(owner).__name__
        for holder, contents in state.holders.values():
            if changed_keys(contents, holder.read()):
                reason = f"the function changes its {kind}'s settings after this call:"
                raise refusal(reason, "Change them outside the function", place)
        for name in _advancing(owner):
            if trace.uses.get(name) is Use.READ:
                reason = f"the function reads `{name}` of the {kind} that it uses here:"
                raise refusal(reason, "Call the optimiser's `get_lr`", place)


def check_unconverted(trace: Trace, code: types.CodeType) -> None:
    """Code that is not rewritten, such as a property, would read a rate once, while tracing."""
    if trace.delegated and not {"get_lr", "last_lr"}.isdisjoint(uses_in(code)):
        reason = "this reads a learning rate, and is not converted with the training step:"
        place = Place(code.co_filename, code.co_firstlineno, code.co_name)
        raise refusal(reason, "Call the optimiser's `get_lr` in the step itself", place)


def _advancing(owner: Any) -> list[str]:
    """The attributes that its delegated methods may change."""
    if is_ours(type(owner).step.__code__.co_filename):
        names = ["last_lr", "last_epoch", "_learning_rate"]
    else:
        names = list(vars(owner))
    return [name for name in names if isinstance(vars(owner).get(name), int | float)]


class Gradients:
    """Stands in for the tape, as far as it keeps each tensor's `grad`."""

    are_used = False

    def gradient_of(self, tensor: Tensor) -> Tensor:
        trace, self.are_used = needed_trace(), True
        result = trace.either(tensor, tensor)
        result._stop_gradient, trace.optional[id(result)] = True, result
        trace.define(trace.value_of(result), later(getattr, tensor, "grad"))
        return result  # type: ignore[no-any-return]

    def set_gradient(self, tensor: Tensor, gradient: Tensor | None) -> None:
        later(setattr, tensor, "grad", gradient)

    def clear(self, tensors: Any, set_to_zero: bool) -> None:
        self.are_used = True
        for tensor in tensors:
            later(Tensor.clear_gradient, tensor, set_to_zero)


@instead_of(clip_grad_norm_, clip_grad_value_)
def _(original: Any, parameters: Any, *args: Any, **kwargs: Any) -> Any:
    trace = needed_trace()
    listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    call = later(original, listed, *args, **kwargs)
    if original is clip_grad_value_:
        return None
    is_double = any(each.element_size() == 8 for each in listed)
    like = trace.placeholder(np.dtype("float64" if is_double else "float32"), (), True)
    return results_like(trace, call, like)
