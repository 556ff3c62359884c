"""Lets somebody act on a model's gradients as they become complete, while `backward` goes on.

The walk visits nodes newest first. So a leaf's gradient is complete once the walk has passed the
oldest node that uses the leaf, and a `Milestone` with that place in the order says when.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol

from ..._cfast.tensors.tape import Joint, Leaf, Node
from ..state import state
from . import history

if TYPE_CHECKING:
    from .walk import Pass


class Exchange(Protocol):
    def finish(self) -> None:
        """Called when every gradient is in its leaf."""


class Follower:
    """It joins each backward pass through a use of `parameters` from before `follow_so_far`."""

    parameters: list[Any]

    def __init__(self, parameters: list[Any]) -> None:
        self.__setstate__({"parameters": parameters})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy, which has copies of the parameters, is a follower in its own right."""
        vars(self).update(state)
        self.key, self.until = next(_keys), 0.0
        ALL[self.key] = self

    def follow_so_far(self) -> None:
        if state.recorder is None:
            self.until = Leaf().serial
        else:
            state.recorder.note_later(Follower.follow_so_far, self)

    def buckets(self) -> list[list[Any]]:
        """The parameters that it acts on together, and should get before `backward` is over."""
        return []

    def join(self, run: Pass, parameters: list[Any], last_uses: list[float]) -> Exchange:
        """`parameters` need gradients. Each one's is complete after the node with that serial."""
        raise NotImplementedError


ALL: weakref.WeakValueDictionary[int, Follower] = weakref.WeakValueDictionary()
_keys = itertools.count()


class Milestone(Node):
    """Calls a function once the walk has passed the node with this serial."""

    __slots__ = ("function",)

    def __init__(self, serial: float, function: Callable[[], None]) -> None:
        super().__init__((None,))
        self.serial, self.function = serial - 0.5, function

    def backward(self, gradient: Any, run: Pass) -> None:
        self.function()


def reachable(starts: Iterable[Node]) -> list[Node]:
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        for edge in pending.pop().edges:
            if edge is not None and edge not in found:
                found[edge] = None
                pending.append(edge)
    return list(found)


def join(run: Pass, following: Iterable[tuple[Follower, list[Any], float]]) -> list[Exchange]:
    last_uses: dict[Node | None, float] = {}
    last_custom = math.inf  # the user's own `backward` may add to any leaf's `grad`
    for node in sorted(reachable(run.gradients), key=lambda node: -node.serial):
        last_uses.update(dict.fromkeys(node.edges, node.serial))
        if isinstance(node, Joint) and hasattr(node, "context"):
            last_custom = node.serial
    exchanges = []
    for follower, parameters, until in following:
        trained = [p for p in parameters if history.edge(p) is not None]
        serials = [min(last_uses.get(p._node, math.inf), last_custom) for p in trained]
        if min(serials, default=math.inf) < until:
            exchanges.append(follower.join(run, trained, serials))
    return exchanges
