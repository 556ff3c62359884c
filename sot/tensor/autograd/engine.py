"""`backward` and `grad`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ... import _reasons as reasons
from ..._cfast import tensors
from ..._cfast.tape import Node, Port, Walk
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
        if gradient._array.shape != shape:
            raise ValueError(
                f"{what} has the shape {list(gradient._array.shape)}, not {list(shape)}"
            )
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
                array = np.empty(output._array.shape, output._array.dtype)
                array.fill(1)
                self.add(node, tensors.wrap(array))
            else:
                self.add(
                    node, self.borrow(gradient, output._dims, output._dtype, "the first gradient")
                )


def _leads_on(node: Node, wanted: set[Node]) -> bool:
    return any(edge in wanted for edge in _edges(node))


def _edges(node: Node) -> Iterable[Node | None]:
    if type(node) is Port and (inner := node.joint.inner(node.index, is_watched=False)):
        return (inner,)
    return node.edges


def backward(outputs: Sequence[Any], gradients: Sequence[Any], retain_graph: bool) -> None:
    refuse_recording("`backward` is called", reasons.TRAINING_STEP)
    was_enabled, state.grad_enabled = state.grad_enabled, False
    is_nested, state.is_in_backward = state.is_in_backward, True
    try:
        run = Pass(retain_graph)
        run.seed(outputs, gradients)
        exchanges = followers.join(run) if followers.ALL and not is_nested else ()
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


def backward_from(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """`Tensor.backward`, from several tensors at once."""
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
) -> list[Any]:
    """The gradient of the outputs' sum for each input. No tensor's `grad` changes."""
    refuse_recording("`grad` is called")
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
        run = Pass(create_graph if retain_graph is None else retain_graph, create_graph)
        run.seed(outputs, listed(given, "grad_outputs", optional=True))
        run.aim(goals, blocked)
        found = run.found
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
