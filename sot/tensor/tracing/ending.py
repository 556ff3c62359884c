"""Making placeholders real when a graph is left: their storage, views and history."""

from __future__ import annotations

import functools
import operator
from typing import Any

from ..._cfast import tensors
from ..._cfast.folded import Assembly, new_storage
from ...graph.graph import Build
from ..autograd import history
from ..autograd.history import View
from ..autograd.steps import Saved, Step
from ..state import switched_to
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
    """Call `operand` for each placeholder that Python will see, and then `finish`."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.call = recording, recording.reader.call
        self._outputs = _Numbering()
        self._operands: list[Build] = []

    def operand(self, tensor: Traced) -> Any:
        if tensor._source is not None:
            return tensor._source
        if tensor._view is not None:
            self.operand(tensor._view.base)
        if (index := self._outputs.of(tensor)) == len(self._operands):
            self._operands.append(Build("call"))
        return self._operands[index]

    def finish(self) -> list[Build]:
        """Complete the operands. The builds that this returns must run, before any of those."""
        recording, outputs = self.recording, self._outputs.all()
        with switched_to(recording, True):
            for tensor in outputs:
                history.edge(tensor)
                recording.settle(tensor)
        inputs: list[Any] = list(recording.inputs.values())
        written = [x for x in inputs if x._storage.is_written]
        storages = {
            id(x._storage) for x in outputs if not (x._storage.source or x._storage.version)
        }
        if not written and len(storages) == len(outputs) and not any(x._node for x in outputs):
            for build, tensor in zip(self._operands, outputs, strict=True):
                build.args = self.call(tensors.wrap, tensor._array).args
            return []
        made = _Writer(recording, self._outputs, written).build()
        for index, build in enumerate(self._operands):
            build.args = self.call(operator.getitem, made, recording.guards.constant(index)).args
        return [made]


class _Writer:
    """Separates what is the same in every call, an `Assembly`, from that call's values."""

    def __init__(self, recording: Recording, outputs: _Numbering, written: list[Any]) -> None:
        self.recording, self.outputs, self.written = recording, outputs, written
        self.inputs, self.values, self.storages, self.nodes = (_Numbering() for _ in range(4))
        self.exposed = {id(x._storage) for x in outputs.all()}

    def _blank(self, item: Any) -> Any:
        if isinstance(item, Dim):
            return Blank(self.values.of(self.recording.guards.boxed(item.value)))
        if isinstance(item, Scalar):
            return Blank(self.values.of(item.source))
        if type(item) is not Saved:
            return item
        storage, writes = item.storage, item.storage.version - item.version
        is_exposed = writes or storage.source or id(storage) in self.exposed
        node = self.nodes.of(item.node) if id(item.node) in self.nodes else item.node
        number = self.storages.of(storage) if is_exposed else None
        return Kept(self.values.of(item.array), number, writes, node)

    def _trace_back(self, ends: list[Any]) -> tuple[list[Any], list[Step]]:
        """The nodes that these lead back to: those without edges, then the steps in order."""
        found, pending = _Numbering(), list(ends)
        while pending:
            if id(node := pending.pop()) not in found:
                found.of(node)
                pending += filter(None, node.edges)
        nodes = sorted(found.all(), key=lambda node: (type(node) is Step, node.serial))
        for node in nodes:
            self.nodes.of(node)
        return [n for n in nodes if type(n) is not Step], [n for n in nodes if type(n) is Step]

    def _view(self, tensor: Any) -> Any:
        if (view := tensor._view) is None:
            return None
        steps, trail = [], view.trail
        while len(trail) > 1:
            trail, *step = trail
            steps.append(tuple(step))
        is_input = view.base._source is not None
        base = (self.inputs if is_input else self.outputs).of(view.base)
        return functools.partial(_make_view, is_input, base, replaced((trail, steps), self._blank))

    def _recorded(self, step: Step) -> Recorded:
        edges = tuple(None if edge is None else self.nodes.of(edge) for edge in step.edges)
        return Recorded(step.op, edges, *replaced((step.saved, step.types), self._blank))

    def build(self) -> Build:
        recording, outputs = self.recording, self.outputs.all()
        rewritten = [x for x in self.written if type(x._node) is Step]
        outer, steps = self._trace_back([x._node for x in (*outputs, *rewritten) if x._node])
        ports = _Numbering()

        def reference(node: Any) -> int | None:
            if type(node) is Step:
                return len(outer) + ports.of(node)
            return None if node is None else self.nodes.of(node)

        edges = [self.inputs.of(n.tensor) if type(n) is Boundary else None for n in outer]
        made = [
            (
                self.values.of(x._array),
                self.storages.of(x._storage),
                reference(x._node),
                x._stop_gradient,
                self._view(x),
            )
            for x in outputs
        ]
        histories = [(self.inputs.of(x), reference(x._node)) for x in rewritten]
        writes = [(self.storages.of(x._storage), x._storage.version) for x in self.written]
        template = None
        if steps:
            ends = [self.nodes.of(node) for node in ports.all()]
            recorded = list(map(self._recorded, steps))
            template = Template(recorded, len(outer), ends, recording.graph.strategy)
        call, constant = recording.reader.call, recording.guards.constant
        storages = [s.source or call(new_storage, constant(s.version)) for s in self.storages.all()]
        inputs = [tensor._source for tensor in self.inputs.all()]
        parts = (Build("tuple", *part) for part in (inputs, self.values.all(), storages))
        return call(Assembly(edges, template, made, histories, writes).run, *parts)


def _make_view(is_input: bool, number: int, way: Any, inputs: Any, made: Any, values: Any) -> View:
    trail, steps = replaced(way, lambda x: values[x.position] if type(x) is Blank else x)
    base = (inputs if is_input else made)[number]
    if base._view is not None:
        base, trail = base._view.base, base._view.trail
    for step in reversed(steps):
        trail = (trail, *step)
    return View(base, trail, base._node)
