"""How views and in-place writes enter the tape.

A view knows its base, and the operations that lead from there to it. A write through a view
gives the base a new node. Every view then notices, and derives its own node again. It does so at
its next use and no sooner, since the order of nodes is the order in which gradients are added.
"""

from __future__ import annotations

from typing import Any

from ..._cfast.tensors.tape import Leaf, Node
from ...ops.tensor import views, writes
from ...ops.tensor.op import Op
from ..state import state, switched_to
from .steps import Step

Path = tuple[tuple[Op, tuple[tuple[str, Any], ...]], ...]
OUTDATED: Any = object()  # a `View.seen` that is no base's node


class View:
    """`seen` is the node that the base had when the view got its own."""

    __slots__ = ("base", "seen", "trail")

    def __init__(self, base: Any, trail: tuple[Any, ...], seen: Node | None) -> None:
        self.base, self.trail, self.seen = base, trail, seen  # a trail links back to a shape

    @classmethod
    def of(cls, parent: Any, op: Op, attrs: dict[str, Any]) -> View:
        if (view := parent._view) is None:
            return cls(parent, ((parent._dims,), op, attrs), parent._node)
        return cls(view.base, (view.trail, op, attrs), view.base._node)

    def path(self) -> Path:
        steps, trail = [], self.trail
        while len(trail) > 1:
            trail, op, attrs = trail
            steps.append((op, tuple(attrs.items())))
        if trail[0] != self.base._dims:  # the base has been reshaped in place
            steps.append((views.reshape, (("shape", trail[0]),)))
        return tuple(reversed(steps))


def is_stale(tensor: Any) -> bool:
    """Whether it is a view whose base has had a new node since it got its own."""
    return (view := tensor._view) is not None and view.base._node is not view.seen


def awaits_nodes(tensor: Any) -> bool:
    """Whether `edge` would add to the tape."""
    if not is_stale(tensor) or _is_left_behind(tensor):
        return False
    return not (base := tensor._view.base)._stop_gradient and type(base._node) is not Leaf


def edge(tensor: Any) -> Node | None:
    """Where a tensor's gradient goes, or None if it stops gradients."""
    if (view := tensor._view) is not None and view.base._node is not view.seen:
        _derive_again(tensor, view)
    return None if tensor._stop_gradient else tensor._node


def _is_left_behind(view: Any) -> bool:
    """Whether its base has since been given other memory, as `cast_` does."""
    return view._view.base._storage is not view._storage


def _derive_again(tensor: Any, view: View) -> None:
    twin = view.base
    if _is_left_behind(tensor):
        tensor._view = None
        return
    if awaits_nodes(tensor):
        with switched_to(state.recorder if hasattr(tensor, "_recording") else None, True):
            for op, attrs in view.path():
                twin = op(twin, **dict(attrs))
        tensor._node, tensor._stop_gradient = twin._node, False
    tensor._view = View(view.base, view.trail, view.base._node)


def is_trainable_leaf(tensor: Any) -> bool:
    return type(edge(tensor)) is Leaf


def check_writable(tensor: Any) -> None:
    if state.recorder is not None:
        state.recorder.before_write(tensor)
    if state.grad_enabled and is_trainable_leaf(tensor):
        raise ValueError(
            "a leaf tensor that doesn't stop gradient can't use inplace strategy. "
            "Write to it under no_grad(), or to a clone of it"
        )


def record_write(target: Any, value: Any) -> None:
    """`value`, which may be a number, has just been written over all of `target`."""
    value_edge = edge(value) if hasattr(value, "_node") else None
    view = target._view
    # A leaf stays one, so a write through its view changes the history of that view alone.
    is_through = view is not None and not (is_trainable_leaf(view.base) or _is_left_behind(target))
    base, path = (view.base, view.path()) if is_through else (target, ())
    base_edge = edge(base) if path or value_edge is None else None
    if base_edge or value_edge:
        edges = base_edge, value_edge
        base._node = Step.of(writes.assign, (base, value), {"path": path}, (), edges)
        base._stop_gradient = False


def set_stop_gradient(tensor: Any, stop: bool) -> None:
    if stop != (edge(tensor) is None):
        tensor._stop_gradient, tensor._view = stop, None
        if tensor._node is None:
            tensor._node = Leaf()


def become(tensor: Any, view: Any) -> None:
    check_writable(tensor)
    tensor._storage.version += 1
    if view._storage is not tensor._storage:
        view._storage.version = tensor._storage.version
    if edge(view) is not None:
        tensor._node = view._node
    if state.grad_enabled:
        tensor._stop_gradient = view._stop_gradient
    tensor._array, tensor._storage = view._array, view._storage
    tensor._view = tensor._view and view._view
