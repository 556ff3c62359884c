"""One pass back over the tape. `_cfast/tensors/tape.pyx` has its inner loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..._cfast.tensors import tensors
from ..._cfast.tensors.tape import Node, Port, Walk
from ...ops.tensor import elementwise
from . import history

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


def _leads_on(node: Node, wanted: set[Node]) -> bool:
    return any(edge in wanted for edge in _edges(node))


def _edges(node: Node) -> Iterable[Node | None]:
    if type(node) is Port and (inner := node.joint.inner(node.index, is_watched=False)):
        return (inner,)
    return node.edges
