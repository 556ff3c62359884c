"""Making placeholders real when a graph is left: their storage, views and history."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..._cfast.tensors import tensors
from ..._cfast.tensors.folded import Assembly, new_storage
from ..._cfast.tensors.tape import Node, Port
from ...graph.graph import Build
from ..autograd import followers, history
from ..autograd.custom import Call, Signature
from ..autograd.history import View
from ..autograd.steps import Saved, Step
from ..core import Tensor
from .recording import Boundary, Recording, Traced
from .symbols import Dim, Scalar, replaced
from .template import Blank, Kept, Recorded, Template


class _Numbering(dict[int, tuple[int, Any]]):
    """Numbers objects by identity, in the order in which they are first seen."""

    def of(self, item: Any) -> int:
        return self.setdefault(id(item), (len(self), item))[0]

    def all(self) -> list[Any]:
        return [item for _, item in self.values()]


class Ending:
    """Call `operand` for each placeholder that Python will see, and then `finish`.

    `make_real` gives the operand for what the tracer simulates: a hook, or a `PyLayer`'s class or
    context.
    """

    def __init__(self, recording: Recording, make_real: Callable[[Any], Any] | None = None) -> None:
        self.recording, self.call, self._make_real = recording, recording.reader.call, make_real
        self._outputs = _Numbering()
        self._operands: list[Build] = []
        self._links: dict[Node, list[Any]] = {}  # those two operands for each `Call`

    def operand(self, tensor: Traced) -> Any:
        if tensor._source is not None:
            return tensor._source
        if tensor._view is not None:
            self.operand(tensor._view.base)
        if (index := self._outputs.of(tensor)) == len(self._operands):
            self._operands.append(Build("call"))
        return self._operands[index]

    def _nodes_left(self, written: list[Any]) -> list[Node]:
        """All that Python can reach. What they hold becomes an output, and may lead to more."""
        recording, known = self.recording, -1
        ends: list[Any] = [x._node for x in written if type(x._node) is not Boundary]
        ends += [node for node in recording.boundaries if node.is_changed]
        while known < len(self._outputs):
            outputs, known = self._outputs.all(), len(self._outputs)
            for tensor in outputs:
                recording.settle(tensor)
            nodes = followers.reachable([*ends, *(x._node for x in outputs if x._node)])
            for node in nodes:
                if isinstance(node.grad, Traced) and _has_new_gradient(node):
                    self.operand(node.grad)
                if type(node) is Call and node.context is not None and self._make_real:
                    self._links[node] = [self._make_real(x) for x in (node.layer, node.context)]
        return sorted(nodes, key=lambda node: node.serial)

    def finish(self) -> list[Build]:
        """Complete the operands. The builds that this returns must run, before any of those."""
        recording, call, constant = self.recording, self.call, self.recording.guards.constant
        if recording.tape is not None:
            recording.tape.guard()
        builds = [call(history.set_stop_gradient, x, constant(to)) for x, to in recording.switches]
        inputs: list[Any] = list(recording.inputs.values())
        written = [x for x in inputs if x._storage.is_written]
        hooks = [
            call(Tensor.register_hook, self.operand(tensor), self._make_real(hook))
            for tensor, hook in recording.hooks
            if self._make_real and tensor._node.saved is not None
        ]
        nodes, outputs = self._nodes_left(written), self._outputs.all()
        storages = {
            id(x._storage) for x in outputs if not (x._storage.source or x._storage.version)
        }
        if not written and not nodes and len(storages) == len(outputs):
            for build, tensor in zip(self._operands, outputs, strict=True):
                build.args = call(tensors.wrap, tensor._array).args
            return builds
        builds.append(made := _Writer(recording, self._outputs, written).build(nodes))
        for index, build in enumerate(self._operands):
            build.args = call(operator.getitem, made, constant(index)).args
        for index, node in enumerate((x for x in nodes if type(x) is Call), len(outputs)):
            if node in self._links:
                real = call(operator.getitem, made, constant(index))
                builds.append(call(Call.link, real, *self._links[node]))
        return builds + hooks


def _has_new_gradient(node: Node) -> bool:
    return node.is_changed if type(node) is Boundary else node.grad is not None


def _milestones(nodes: list[Node]) -> list[float]:
    """The serials of the nodes that complete a bucket, where a compiled backward must pause.

    They change no result, so they need no guard.
    """
    buckets = [bucket for each in followers.ALL.values() for bucket in each.buckets()]
    oldest = {
        id(edge.source.value): node.serial
        for node in reversed(nodes)
        for edge in node.edges
        if type(edge) is Boundary
    }
    uses = ([oldest[id(x)] for x in bucket if id(x) in oldest] for bucket in buckets)
    return sorted(min(serials) for serials in uses if serials)


class _Writer:
    """Separates what is the same in every call, an `Assembly`, from that call's values."""

    def __init__(self, recording: Recording, outputs: _Numbering, written: list[Any]) -> None:
        self.recording, self.outputs, self.written = recording, outputs, written
        self.inputs, self.values, self.storages = (_Numbering() for _ in range(3))
        self.exposed = {id(x._storage) for x in outputs.all()}
        self.places: dict[Any, int] = {}  # the numbers of the assembly's nodes
        self.count = 0  # of those nodes

    def _blank(self, item: Any, nodes: Mapping[Node, int] = {}) -> Any:
        """`nodes` has the numbers that a saved tensor's history goes by."""
        if isinstance(item, Dim):
            return Blank(self.values.of(self.recording.guards.boxed(item.value)))
        if isinstance(item, Scalar):
            return Blank(self.values.of(item.source))
        if type(item) is not Saved:
            return item
        storage, writes = item.storage, item.storage.version - item.version
        is_exposed = writes or storage.source or id(storage) in self.exposed
        number = self.storages.of(storage) if is_exposed else None
        return Kept(self.values.of(item.array), number, writes, nodes.get(item.node, item.node))

    def _view(self, tensor: Any) -> Any:
        if (view := tensor._view) is None:
            return None
        steps, trail = [], view.trail
        while len(trail) > 1:
            trail, *step = trail
            steps.append(tuple(step))
        is_input = view.base._source is not None
        base = (self.inputs if is_input else self.outputs).of(view.base)
        way = replaced((trail, steps), self._blank)
        return functools.partial(_make_view, is_input, base, way, history.is_stale(tensor))

    def _place(self, nodes: Sequence[Node]) -> None:
        self.places.update(zip(nodes, itertools.count(self.count), strict=False))
        self.count += len(nodes)

    def _folded(self, steps: list[Any], seen_later: set[Node]) -> tuple[Any, ...]:
        outer = {edge: None for step in steps for edge in step.edges if edge in self.places}
        numbers = {node: number for number, node in enumerate((*outer, *steps))}
        blank = functools.partial(self._blank, nodes=numbers)
        recorded = [
            Recorded(x.op, tuple(map(numbers.get, x.edges)), *replaced((x.saved, x.types), blank))
            for x in steps
        ]
        self._place(ports := [step for step in steps if step in seen_later])
        strategy = self.recording.graph.strategy
        template = Template(recorded, len(outer), [numbers[step] for step in ports], strategy)
        return template, None, tuple(self.places[edge] for edge in outer), len(ports)

    def _joints(self, nodes: list[Any], ends: set[Node]) -> Iterator[tuple[Any, ...]]:
        """The tape in order. The steps between two `Call`s or milestones become one node."""
        milestones = _milestones(nodes)
        for (kind, _), run in itertools.groupby(
            (x for x in nodes if x.edges), lambda x: (type(x), bisect.bisect(milestones, x.serial))
        ):
            members = list(run)
            if kind is Step:
                later = (x for x in nodes if x.serial > members[-1].serial)
                yield self._folded(members, ends.union(*(x.edges for x in later)))
            elif kind is Port:  # they follow their call, whose ports are the last nodes so far
                first = self.count - len(members[0].joint.signature.outputs)
                self.places.update({port: first + port.index for port in members})
            else:
                (call,) = members
                make = functools.partial(_make_call, replaced(tuple(call.signature), self._blank))
                self.count += (ports := len(call.signature.outputs))
                yield None, make, tuple(map(self.places.get, call.edges)), ports

    def build(self, nodes: list[Any]) -> Build:
        recording, outputs, places = self.recording, self.outputs.all(), self.places
        rewritten = [x for x in self.written if type(x._node) is not Boundary]
        self._place(outer := [node for node in nodes if not node.edges])
        edges = [self.inputs.of(n.tensor) if type(n) is Boundary else None for n in outer]
        joints = list(self._joints(nodes, {x._node for x in (*outputs, *rewritten)}))
        made = [
            (
                self.values.of(x._array),
                self.storages.of(x._storage),
                places.get(x._node),
                x._stop_gradient,
                self._view(x),
            )
            for x in outputs
        ]
        histories = [(self.inputs.of(x), places[x._node]) for x in rewritten]
        writes = [(self.storages.of(x._storage), x._storage.version) for x in self.written]
        changed = {places[node]: node.grad for node in outer if _has_new_gradient(node)}
        given = [x for x in changed.values() if isinstance(x, Traced) and x._source]
        numbers = {id(x): self.inputs.of(x) for x in given}
        numbers |= {id(x): number for number, x in enumerate(outputs, len(self.inputs))}
        gradients = [(place, numbers.get(id(x), x)) for place, x in changed.items()]
        call, constant = recording.reader.call, recording.guards.constant
        storages = [s.source or call(new_storage, constant(s.version)) for s in self.storages.all()]
        inputs = [tensor._source for tensor in self.inputs.all()]
        parts = (Build("tuple", *part) for part in (inputs, self.values.all(), storages))
        return call(Assembly(edges, joints, made, histories, writes, gradients).run, *parts)


def _filled(structure: Any, values: Any) -> Any:
    return replaced(structure, lambda x: values[x.position] if type(x) is Blank else x)


def _make_call(signature: Any, edges: Any, values: Any) -> Call:
    return Call(edges, Signature(*_filled(signature, values)))


def _make_view(
    is_input: bool, number: int, way: Any, is_stale: bool, inputs: Any, made: Any, values: Any
) -> View:
    trail, steps = _filled(way, values)
    base = (inputs if is_input else made)[number]
    if base._view is not None:
        base, trail = base._view.base, base._view.trail
    for step in reversed(steps):
        trail = (trail, *step)
    return View(base, trail, history.OUTDATED if is_stale else base._node)
