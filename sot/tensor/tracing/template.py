"""A recorded stretch of the tape, and its compiled backward."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _events
from ..._cfast.tensors import tensors
from ..._cfast.tensors.folded import Folded
from ..._cfast.tensors.tape import Leaf
from ...graph.arrays import Array
from ...graph.graph import Build
from ...guards.sources import Source
from ...ops.tensor.layout import is_fresh, lies_in, own_copy
from ...ops.tensor.op import Op
from ..autograd.steps import Saved, Step
from ..autograd.walk import Pass
from ..state import switched_to
from .plans import Plans, Reader
from .recording import Recording, TracedStorage
from .symbols import replaced


class Blank(NamedTuple):
    """The place of one of a call's values: a saved array, a size or a float."""

    position: int


class Kept(NamedTuple):
    """A saved tensor. Its storage is None if nobody can write to it."""

    array: int
    storage: int | None
    writes_since: int
    node: Any  # a reference, ITSELF or None


class Recorded(NamedTuple):
    """A step. It refers to nodes by number: first the outer edges, then the steps."""

    op: Op
    edges: tuple[int | None, ...]
    saved: dict[str, Any] | None  # None if a backward pass in the graph has freed it
    types: list[Any]


class Template:
    def __init__(
        self, steps: list[Recorded], edges: int, outputs: list[int], strategy: Any
    ) -> None:
        self.steps, self.edges, self.outputs, self.strategy = steps, edges, outputs, strategy
        saved: list[Any] = []
        replaced([step.saved for step in steps], saved.append)
        self.kept = [item for item in saved if type(item) is Kept]
        self.kept_storages = tuple({kept.storage for kept in self.kept} - {None})
        self.is_sound = all(step.saved is not None for step in steps) and not any(
            kept.writes_since for kept in self.kept
        )
        self.backwards: dict[Any, _Backward] = {}

    def unfold(
        self,
        edges: Sequence[Any],
        value: Callable[[int], Any],
        storage: Callable[[Kept], tuple[Any, int]],
    ) -> list[Any]:
        """All the nodes, by their numbers. `storage` gives a saved tensor's, and its version."""
        nodes = list(edges)

        def fill(item: Any) -> Any:
            if type(item) is Kept:
                node = nodes[item.node] if type(item.node) is int else item.node
                return Saved(value(item.array), *storage(item), node)
            return value(item.position) if type(item) is Blank else item

        for op, numbers, saved, types in self.steps:
            own_edges = tuple(None if number is None else nodes[number] for number in numbers)
            nodes.append(Step(op, own_edges, replaced(saved, fill), replaced(types, fill)))
        return nodes

    def unfold_call(self, call: Folded) -> list[Any]:
        """The steps that eager code would have made, in their place in the order of creation."""

        def storage(kept: Kept) -> tuple[Any, int]:
            if kept.storage is None:
                return tensors.Storage(), 0
            return call.storages[kept.storage], call.versions[kept.storage] - kept.writes_since

        nodes = self.unfold(call.edges, call.values.__getitem__, storage)
        for number, node in enumerate(nodes[self.edges :], self.edges):
            node.serial = call.serial + number / len(nodes)
            if number in (call.freed or ()):
                node.saved = None
        return nodes

    def add_backward(self, key: tuple[Any, ...]) -> _Backward:
        return self.backwards.setdefault(key, _Backward(self, key))


class _Backward(Plans):
    """The compiled backward for one choice of outputs with a gradient, and of running sums.

    Its roots are the outputs' gradients, the running sums, the saved values and their storages.
    """

    def __init__(self, template: Template, key: tuple[Any, ...]) -> None:
        super().__init__()
        self.template, self.strategy = template, template.strategy
        self.given, self.firsts, self.running = key
        reached = {template.outputs[index] for index in self.given}
        for number, step in reversed(list(enumerate(template.steps, template.edges))):
            if number in reached:
                reached.update(edge for edge in step.edges if edge is not None)
        self.visits = frozenset(number for number in reached if number >= template.edges)

    def build(self, reader: Reader, roots: list[Source]) -> Any:
        template, recording = self.template, Recording(reader)
        *gradients, values, storages = roots
        guards = reader.guards
        read: dict[int, Any] = {}
        owners = {kept.array: kept.storage for kept in template.kept}

        def value(position: int) -> Any:
            if position not in read:
                source = guards.sequence_item(values, position)
                if type(source.value) is not np.ndarray:
                    read[position] = recording.number(reader.number(source).value)
                elif (owner := owners[position]) is None:
                    read[position] = reader.array(source)
                else:
                    read[position] = reader.array(source, guards.sequence_item(storages, owner))
            return read[position]

        leaves = [Leaf() for _ in self.firsts]
        edges = [leaves[first] for first in self.firsts]
        nodes = template.unfold(edges, value, lambda _: (TracedStorage(recording), 0))
        run = Pass(retain_graph=True, wrap=recording.wrap)
        starts = [*(template.outputs[index] for index in self.given), *self.running]
        for number, source in zip(starts, gradients, strict=True):
            run.put(nodes[number], recording.wrap(reader.data_of(source)))
        before = dict(run.gradients)
        with switched_to(recording, False):
            run.run()
        taken: list[Array] = []
        results: list[Any] = []
        for leaf in leaves:
            if (gradient := run.gradients.get(leaf)) is None or gradient is before.get(leaf):
                results.append(guards.constant(None))
                continue
            array = gradient._array
            if not (is_fresh(array, taken) and lies_in(reader.graph, array)):
                array = own_copy(reader.graph, array)
            taken.append(array)
            results.append(reader.call(tensors.wrap, array))
        _events.record(_events.Event("translations", "a backward pass", "<tape>", 0, "backward"))
        return [], Build("tuple", *results)
