"""`backward` and `grad`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..._cfast import tape, tensors
from ..._cfast.tape import Leaf, Node, Port, Walk
from ...ops.tensor import elementwise
from ..state import refuse_recording, state
from . import followers, history

# An addition under a name of its own, by which `enable_addto` knows it.
accumulate = elementwise.of_ufunc("accumulate_grad", np.add, "biufc", lambda g: g, lambda g: g)


class Pass(Walk):
    __slots__ = ("_blocked", "_surveyed", "found", "wrap")

    def __init__(
        self,
        retain_graph: bool,
        create_graph: bool = False,
        wrap: Callable[[Any, Any], Any] = tensors.wrap,
    ) -> None:
        self.retain_graph, self.create_graph, self.wrap = retain_graph, create_graph, wrap
        self.found: dict[Node | None, Any] = {}  # the gradients that `grad` was asked for

    def sum(self, so_far: Any, gradient: Any) -> Any:
        return accumulate(so_far, gradient)

    def copy(self, gradient: Any) -> Any:
        return elementwise.cast(gradient, dtype=gradient._array.dtype)

    def ones_like(self, tensor: Any) -> Any:
        array = np.empty(tensor._array.shape, tensor._array.dtype)
        array.fill(1)
        return tensors.wrap(array)

    def begin(self, goals: Sequence[Node | None] | None) -> None:
        """Called once it has its first gradients. `backward` has no goals."""

    def call_backward(self, layer: Any, context: Any, gradients: list[Any]) -> Any:
        return layer.backward(context, *gradients)

    def aim(self, goals: Sequence[Node | None], blocked: Sequence[Node | None]) -> None:
        """Go only where it leads to a goal, and never through a blocked node."""
        self.found, self._blocked = dict.fromkeys(goals), set(blocked)
        self._surveyed: set[Node] = set()
        self.wanted = {goal for goal in goals if goal and goal not in self._blocked}
        self._survey(self.gradients)

    def _survey(self, starts: Iterable[Node]) -> None:
        assert self.wanted is not None
        new, pending = [], list(starts)
        while pending:
            if (node := pending.pop()) not in self._surveyed:
                self._surveyed.add(node)
                new.append(node)
                if self.create_graph:
                    node.resolve()
                pending += filter(None, _edges(node))
        for node in sorted(new, key=lambda node: node.serial):
            if node not in self._blocked and _leads_on(node, self.wanted):
                self.wanted.add(node)

    def visit(self, node: Node, gradient: Any) -> bool:
        if node in self.found:
            self.found[node] = self.copy(gradient)
        self._survey((node, *filter(None, _edges(node))))  # a compiled node may have come apart
        return _leads_on(node, self.wanted or set())

    def through_hooks(self, node: Node, gradient: Any) -> Any:
        for hook in list((node.hooks or {}).values()):
            self.lent.add(gradient._storage)
            if (result := hook(gradient)) is not None:
                gradient = self.borrow(result, gradient._dims, gradient._dtype, "a hook's result")
        return gradient

    def borrow(self, gradient: Any, shape: tuple[int, ...], dtype: Any, what: str) -> Any:
        """Accept a gradient from the user's code."""
        if not isinstance(gradient, tensors.TensorBase):
            raise TypeError(f"{what} must be a Tensor, not {type(gradient).__name__}")
        if (own := gradient._dims) != shape:  # type: ignore[attr-defined]
            raise ValueError(f"{what} has the shape {list(own)}, not {list(shape)}")
        self.lent.add(gradient._storage)
        return (
            gradient if gradient._array.dtype == dtype else elementwise.cast(gradient, dtype=dtype)
        )

    def seed(self, outputs: Sequence[Any], gradients: Sequence[Any]) -> None:
        if len(outputs) != len(gradients):
            raise ValueError(f"{len(gradients)} gradients are given for {len(outputs)} tensors")
        for output, gradient in zip(outputs, gradients, strict=False):
            if (node := history.edge(output)) is None:
                continue
            if gradient is None:
                self.add(node, self.ones_like(output))
            else:
                self.add(
                    node, self.borrow(gradient, output._dims, output._dtype, "the first gradient")
                )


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


def clear_gradients(tensors: Sequence[Any], set_to_zero: bool) -> None:
    current_tape("gradients are cleared").clear(tensors, set_to_zero)


def gradients_to_apply(parameters: Sequence[Any]) -> list[Any]:
    """Each one's `grad`, or None if it stops gradients."""
    return current_tape("an optimiser takes a step").gradients_to_apply(parameters)


def in_order_of(parameters: Sequence[Any], pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
    """The gradient that each parameter is paired with, or None."""
    gradients = {id(parameter): gradient for parameter, gradient in pairs}
    return [gradients.get(id(parameter)) for parameter in parameters]


def _leads_on(node: Node, wanted: set[Node]) -> bool:
    return any(edge in wanted for edge in _edges(node))


def _edges(node: Node) -> Iterable[Node | None]:
    if type(node) is Port and (inner := node.joint.inner(node.index, is_watched=False)):
        return (inner,)
    return node.edges


def backward(outputs: Sequence[Any], gradients: Sequence[Any], retain_graph: bool) -> None:
    current = current_tape("`backward` is called")
    was_enabled, state.grad_enabled = state.grad_enabled, False
    is_nested, state.is_in_backward = state.is_in_backward, True
    try:
        run = current.new_pass(retain_graph)
        run.seed(outputs, gradients)
        run.begin(None)
        following = () if is_nested else current.followers()
        exchanges = followers.join(run, following) if following else ()
        with current.one_step():
            run.run()
            run.keep_on_leaves(list(run.gradients))
            for exchange in exchanges:
                exchange.finish()
    finally:
        state.grad_enabled, state.is_in_backward = was_enabled, is_nested


def listed(given: Any, what: str, optional: bool = False) -> list[Any]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not (isinstance(item, tensors.TensorBase) or (optional and item is None)):
            raise TypeError(f"{what} must be tensors, not {type(item).__name__}")
    return items


def refuse_dump(path: str | None) -> None:
    if path is not None:
        raise NotImplementedError("sot writes no backward graph; `sot explain -v` shows a plan")


def backward_from(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """`Tensor.backward`, from several tensors at once."""
    refuse_dump(dump_backward_graph_path)
    outputs = listed(tensors, "tensors")
    given = [None] * len(outputs) if grad_tensors is None else grad_tensors
    backward(outputs, listed(given, "grad_tensors", optional=True), retain_graph)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the outputs' sum for each input. No tensor's `grad` changes."""
    refuse_dump(dump_backward_graph_path)
    current = current_tape("`grad` is called")
    if not only_inputs:
        raise ValueError("only_inputs=False is not supported; call backward() instead")
    outputs = listed(outputs, "outputs")
    given = [None] * len(outputs) if grad_outputs is None else grad_outputs
    goals, blocked = (
        [(node := history.edge(x)) and node.resolve() for x in listed(tensors, what)]
        for tensors, what in ((inputs, "inputs"), (no_grad_vars or [], "no_grad_vars"))
    )
    was_enabled, state.grad_enabled = state.grad_enabled, bool(create_graph)
    try:
        run = current.new_pass(create_graph if retain_graph is None else retain_graph, create_graph)
        run.seed(outputs, listed(given, "grad_outputs", optional=True))
        run.begin(goals)
        run.aim(goals, blocked)
        found = run.found
        with current.one_step():
            run.run()
        for leaf, gradient in run.gradients.items():
            if leaf in found:
                found[leaf] = run.owned(run.through_hooks(leaf, gradient))
    finally:
        state.grad_enabled = was_enabled
    results = [found[goal] for goal in goals]
    for position, result in enumerate(results):
        if result is None and not allow_unused:
            raise ValueError(
                f"input {position} stops gradients or has no part in the outputs; "
                "pass allow_unused=True to get None for it"
            )
    return results


class HookHandle:
    def __init__(self, node: Node, hook: Callable[[Any], Any]) -> None:
        self._hooks = node.hooks = {} if node.hooks is None else node.hooks
        self._key = object()
        self._hooks[self._key] = hook

    def remove(self) -> bool:
        return self._hooks.pop(self._key, None) is not None
