"""Where gradients are kept, for eager code or for whoever is recording."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from ..._cfast.tensors import tape, tensors
from ..._cfast.tensors.tape import Leaf
from ..state import refuse_recording, state
from . import followers
from .walk import Pass


class Tape:
    """Where gradients are kept, and how passes begin. A tracer has one of its own."""

    def gradient_of(self, tensor: Any) -> Any:
        """None, `ZEROS` or a tensor."""
        return tape.gradient_of(tensor)

    def gradients_to_apply(self, parameters: Sequence[Any]) -> list[Any]:
        found = [None if p._stop_gradient else p._node.grad for p in parameters]
        if object in map(type, found):  # a cleared gradient, whose zeros are made when it is read
            return [None if p._stop_gradient else p.grad for p in parameters]
        return found

    def set_gradient(self, tensor: Any, gradient: Any) -> None:
        tensor._node = tensor._node or Leaf()
        tensor._node.resolve().grad = gradient

    def clear(self, tensors: Sequence[Any], set_to_zero: bool) -> None:
        tape.clear_gradients(tensors, set_to_zero)

    def apart(self, part: Any) -> Any:
        """A tensor of its own on a part of a buffer, which nothing else will use."""
        return tensors.wrap(part._array)

    def is_leaf(self, tensor: Any) -> bool:
        return tensor._node is None or type(tensor._node) is Leaf

    def followers(self) -> list[tuple[Any, list[Any], float]]:
        """Each follower, with its `parameters` and its `until`."""
        return [(x, x.parameters, x.until) for x in followers.ALL.values()] if followers.ALL else []

    def one_step(self) -> contextlib.AbstractContextManager[None]:
        """A context for work that Python could not take over half way."""
        return _NO_CONTEXT

    def new_pass(self, retain_graph: bool, create_graph: bool = False) -> Pass:
        return Pass(retain_graph, create_graph)


_EAGER, _NO_CONTEXT = Tape(), contextlib.nullcontext()


def current_tape(what: str) -> Tape:
    """`what` describes its use, for a recorder that cannot follow gradients."""
    if (recorder := state.recorder) is None:
        return _EAGER
    if recorder.tape is None:
        refuse_recording(what)
    return recorder.tape or _EAGER


def keeper_of_gradients(what: str) -> Tape:
    return (state.recorder and state.recorder.gradients) or current_tape(what)


def clear_gradients(tensors: Sequence[Any], set_to_zero: bool) -> None:
    keeper_of_gradients("gradients are cleared").clear(tensors, set_to_zero)


def gradients_to_apply(parameters: Sequence[Any]) -> list[Any]:
    """Each one's `grad`, or None if it stops gradients."""
    return current_tape("an optimiser takes a step").gradients_to_apply(parameters)


def in_order_of(parameters: Sequence[Any], pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    """The gradient that each parameter is paired with, or None."""
    gradients = {id(parameter): gradient for parameter, gradient in pairs}
    return [gradients.get(id(parameter)) for parameter in parameters]
