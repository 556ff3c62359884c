"""The nodes that remember how tensors were made. A node refers only to older ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .engine import Pass

ZEROS: Any = object()  # a cleared gradient, which costs nothing until it is read
next_serial = itertools.count().__next__


class Node:
    """Where a tensor's gradient is summed. Backward visits the newest first."""

    __slots__ = ("edges", "hooks", "keeper", "serial")

    def __init__(self, edges: tuple[Node | None, ...]) -> None:
        self.edges, self.serial = edges, float(next_serial())
        self.hooks: dict[HookHandle, Callable[[Any], Any]] | None = None
        self.keeper: Keeper | None = None

    def backward(self, gradient: Any, run: Pass) -> None:
        """Pass the gradient on along the edges."""
        raise NotImplementedError

    def resolve(self) -> Node:
        """The node that sees all of this one's gradient, for whoever wants to watch that."""
        return self

    def keep(self) -> Keeper:
        self.keeper = self.keeper or Keeper()
        return self.keeper

    def add_hook(self, hook: Callable[[Any], Any]) -> HookHandle:
        self.hooks = {} if self.hooks is None else self.hooks
        handle = HookHandle(self.hooks)
        self.hooks[handle] = hook
        return handle


class Keeper:
    """Holds a `grad`."""

    __slots__ = ("grad",)

    def __init__(self) -> None:
        self.grad: Any = None


class Leaf(Node):
    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(())
        self.keeper = Keeper()


class Joint(Node):
    """A node with several outputs. Its gradient is a dict, filled in by their ports."""

    __slots__ = ()

    def inner(self, index: int, is_watched: bool) -> Node | None:
        """The node that stands in for one of its outputs, if it has been taken apart."""
        return None


class Port(Node):
    __slots__ = ("index", "joint")

    def __init__(self, joint: Joint, index: int) -> None:
        super().__init__((joint,))
        self.joint, self.index = joint, index

    def resolve(self) -> Node:
        return self.joint.inner(self.index, is_watched=True) or self

    def backward(self, gradient: Any, run: Pass) -> None:
        if inner := self.joint.inner(self.index, is_watched=run.create_graph):
            run.add(inner, gradient)
        else:
            run.put(self.joint, {**run.gradients.get(self.joint, {}), self.index: gradient})


class HookHandle:
    __slots__ = ("_hooks",)

    def __init__(self, hooks: dict[HookHandle, Any]) -> None:
        self._hooks = hooks

    def remove(self) -> bool:
        return self._hooks.pop(self, None) is not None


def keeper_of(node: Node | None) -> Keeper | None:
    if type(node) is Port:
        node = node.joint.inner(node.index, is_watched=False) or node
    return None if node is None else node.keeper


def already_freed() -> SystemError:
    return SystemError(
        "backward has already run through this graph and freed it; "
        "pass retain_graph=True to the first call if there is to be a second"
    )


def check_version(version: int, snapshot: int) -> None:
    if version != snapshot:
        raise RuntimeError(
            "(PermissionDenied) Tensor '' used in gradient computation has been modified by an "
            f"inplace operation. Its version is {version} but the expected version is {snapshot}. "
            "Write to a clone of it instead. [Hint: Expected tensor_version == "
            f"wrapper_version_snapshot, but received tensor_version:{version} != "
            f"wrapper_version_snapshot:{snapshot}.]"
        )
