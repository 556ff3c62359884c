"""`backward`, `grad` and each tensor's `grad`, on placeholders.

The engine is eager code's own, so a traced pass adds to the graph just the operations that an
eager one performs. It must end at the graph's inputs, which therefore have to be leaves.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ... import _reasons as reasons
from ..._cfast.tensors import tape as real
from ..._cfast.tensors.tape import Leaf, LeafState, Node
from ..._errors import Unsupported
from ...guards.sources import Source
from ...ops.tensor import views, writes
from ...ops.tensor.layout import lies_in
from ..autograd import followers, history
from ..autograd.custom import Call
from ..autograd.steps import Step
from ..autograd.tape import Tape
from ..autograd.walk import Pass
from .recording import UNREAD, Boundary, Recording, Traced

_OUTSIDE = "it reaches a tensor that was computed before this graph"


def _none_leads_to(starts: tuple[Any, ...], goals: tuple[Any, ...]) -> bool:
    """Whether no real tensor of the first kind has been computed from one of the second."""
    wanted = {real.holder(x._node) for x in goals if x._node is not None}
    oldest = min((node.serial for node in wanted if node), default=float("inf"))
    seen, pending = set(), [edge for x in starts for edge in x._node.edges]
    while pending:
        if (node := pending.pop()) is not None and node not in seen and node.serial >= oldest - 1:
            if real.holder(node) in wanted:
                return False
            seen.add(node)
            pending += node.edges
    return True


def _hooks_of(leaf: Any) -> tuple[Any, ...]:
    return tuple((leaf._node.hooks or {}).values())


class TracedTape(Tape):
    """The two callables trace the user's code: a `PyLayer`'s backward, and a gradient's hook."""

    def __init__(
        self, recording: Recording, call_backward: Callable[..., Any], call_hook: Callable[..., Any]
    ) -> None:
        self.recording, self.call_backward, self.call_hook = recording, call_backward, call_hook
        self.followed: tuple[tuple[Source, float], ...] = ()  # see `Follower.until`
        self._examined: dict[Boundary, Source] = {}

    def states_of(self, boundaries: Iterable[Boundary]) -> list[int]:
        """What the real nodes are like. `guard` later makes sure of it, for all in one call."""
        boundaries = list(boundaries)
        self._examined.update({each: each.source for each in boundaries})
        found = real.leaf_states(tuple(source.value for source in self._examined.values()))
        if LeafState.SHARED in found:
            raise Unsupported("two tensors from outside have one history")
        states = dict(zip(self._examined, found, strict=True))
        return [states[each] for each in boundaries]

    def guard(self) -> None:
        if self._examined:
            guards = self.recording.guards
            tensors = guards.pack(list(self._examined.values()))
            guards.pin_equal(guards.call(real.leaf_states, tensors))

    def _examine(self, boundary: Boundary) -> None:
        if boundary not in self._examined:
            self.states_of([boundary])

    def read(self, boundary: Boundary) -> None:
        """Give the node the `grad` that the real one has as the call begins."""
        if boundary.is_known:
            return
        self._examine(boundary)
        recording = self.recording
        source = recording.guards.call(real.gradient_of, boundary.source)
        if source.value is None or source.value is real.ZEROS:
            found = recording.guards.pin(source)
        else:
            recording.reader.check_tensor(source)
            found = recording.lift(source)
        self._set(boundary, found=found, grad=found)

    def _set(self, node: Any, **fields: Any) -> None:
        for name, value in fields.items():
            self.recording.before_change(node, name)
            setattr(node, name, value)

    def _node_of(self, tensor: Any) -> Any:
        return self.recording.adopt(tensor)._node

    def gradient_of(self, tensor: Any) -> Any:
        if type(node := self._node_of(tensor)) is Boundary:
            self.read(node)
        return None if node is None else node.grad

    def gradients_to_apply(self, parameters: Sequence[Any]) -> list[Any]:
        self.states_of(x._node for x in parameters if type(x._node) is Boundary)
        return [None if p._stop_gradient else p.grad for p in parameters]

    def set_gradient(self, tensor: Any, gradient: Any) -> None:
        if (node := self._node_of(tensor)) is None:
            node = tensor._node = Leaf()
        if type(node) is Boundary:
            self._examine(node)
            if node.found is UNREAD:
                self._set(node, found=object())  # whatever it was, it is replaced
        elif type(node) is not Leaf:
            raise Unsupported("the `grad` of a computed tensor is set")
        self._set(node, grad=gradient)

    def clear(self, tensors: Sequence[Any], set_to_zero: bool) -> None:
        self.states_of(node for x in tensors if type(node := self._node_of(x)) is Boundary)
        for tensor in tensors:
            if self.gradient_of(tensor) is not None:
                self._set(tensor._node, grad=real.ZEROS if set_to_zero else None)

    def apart(self, part: Any) -> Any:
        return self.recording.wrap(part._array)

    def is_leaf(self, tensor: Any) -> bool:
        if type(node := self._node_of(tensor)) is Boundary:
            return not self.states_of([node])[0] & LeafState.COMPUTED
        return super().is_leaf(tensor)

    def follow(self, follower: Source) -> None:
        self._set(self, followed=(*self.followed, (follower, Leaf().serial)))

    def followers(self) -> list[tuple[Any, list[Any], float]]:
        recording, guards, found = self.recording, self.recording.guards, {}
        for source, until in self.followed:
            follower, listed = guards.pin_weakly(source), guards.attribute(source, "parameters")
            items = [guards.sequence_item(listed, i) for i in range(len(follower.parameters))]
            found[follower] = follower, list(map(recording.lift, items)), until
        return list(found.values())

    def one_step(self) -> contextlib.AbstractContextManager[None]:
        self._set(self.recording.graph, trains=True)
        return self.recording.graph.trusting(True)

    def new_pass(self, retain_graph: bool, create_graph: bool = False) -> Pass:
        return _TracedPass(self, retain_graph, create_graph)

    def prepare(self, starts: Iterable[Node], goals: Sequence[Node | None] | None) -> None:
        """Check that a pass stays within the graph, and see to it that it can be undone."""
        reached = followers.reachable(starts)
        outer = [node for node in reached if type(node) is Boundary]
        states = dict(zip(outer, self.states_of(outer), strict=True))
        for leaf in (node for node in outer if states[node] & LeafState.HOOKED):
            if states[leaf] & LeafState.COMPUTED:
                raise Unsupported(reasons.TRAINING_STEP.of(_OUTSIDE))
            self._read_hooks(leaf)
        computed = [node.source for node in outer if states[node] & LeafState.COMPUTED]
        if goals is not None:
            self._keep_apart(computed, [node for node in goals if type(node) is Boundary])
        elif computed:
            raise Unsupported(reasons.TRAINING_STEP.of(_OUTSIDE))
        for node in reached:
            if goals is None and states.get(node, 0) & LeafState.HAS_GRADIENT:  # type: ignore[call-overload]
                self.read(node)  # type: ignore[arg-type]
            field = {Step: "saved", Call: "context"}.get(type(node), "grad")
            self.recording.before_change(node, field)

    def _read_hooks(self, leaf: Boundary) -> None:
        guards = self.recording.guards
        hooks = guards.call(_hooks_of, leaf.source)
        guards.equal(guards.symbol(guards.length(hooks)), count := len(hooks.value))
        self._set(leaf, hooks=None)
        for position in range(count):
            self._add_hook(leaf, guards.sequence_item(hooks, position))

    def _add_hook(self, node: Node, hook: Any) -> None:
        def traced(gradient: Any) -> Any:
            with self.recording.graph.trusting(False):
                return self.call_hook(hook, gradient)

        self._set(node, hooks={**(node.hooks or {}), object(): traced})

    def register_hook(self, tensor: Any, hook: Any) -> None:
        """On a tensor that this graph computes. `Ending` repeats it if the node is left over."""
        if type(node := history.edge(tensor)) is not Step:
            raise Unsupported("a hook is registered on a tensor that this graph does not compute")
        self._add_hook(node, hook)
        alias = views.detach(tensor)  # a write would give the tensor itself another node
        alias._node, alias._stop_gradient = node, False
        self._set(self.recording, hooks=(*self.recording.hooks, (alias, hook)))

    def _keep_apart(self, computed: list[Source], goals: list[Boundary]) -> None:
        guards = self.recording.guards
        self.states_of(goals)
        if computed and goals:
            packed = guards.pack(computed), guards.pack([goal.source for goal in goals])
            if not guards.pin(guards.call(_none_leads_to, *packed)):
                raise Unsupported(reasons.TRAINING_STEP.of(_OUTSIDE))


class _TracedPass(Pass):
    __slots__ = ("_tape",)

    def __init__(self, tape: TracedTape, retain_graph: bool, create_graph: bool) -> None:
        super().__init__(retain_graph, create_graph, tape.recording.wrap)
        self._tape = tape

    def ones_like(self, tensor: Any) -> Any:
        return writes.full(1, shape=tensor._dims, dtype=tensor._dtype)

    def begin(self, goals: Sequence[Node | None] | None) -> None:
        self._tape.prepare(self.gradients, goals)

    def call_backward(self, layer: Any, context: Any, gradients: list[Any]) -> Any:
        with self._tape.recording.graph.trusting(False):
            return self._tape.call_backward(layer, context, gradients)

    def owned(self, gradient: Traced) -> Any:
        storage: Any = gradient._storage
        is_dense = storage.loose is gradient or (
            storage.loose is None and lies_in(self._tape.recording.graph, gradient._array)
        )
        if storage in self.lent or not is_dense:
            return self.copy(gradient)
        self.lent.add(storage)
        gradient._view = None
        return gradient
