"""Decides which nodes share a kernel, and in what order the kernels run.

Two nodes that touch the same memory, one of them writing, depend on each other. The gap between
them is 0 if they touch it element for element, so that one kernel can do both, and otherwise 1.
Each node gets a level that respects its gaps. Nodes of one level that share data become a kernel.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...graph.arrays import Array, Buffer, surely_disjoint
from ...graph.graph import Graph, Node
from ...graph.symbolic import Int, Shape, hint, product
from ...ops.primitives import Elementwise, Reduce, Roll, Take

_SMALL = 512  # elements; below this, one kernel for unrelated nodes saves more than it costs
_LARGE_BYTES = 1 << 18
# Nodes move freely only within a window. These limits keep the time spent here linear, and
# keep an unrolled loop from having the temporaries of all its turns alive at once.
_MAX_LARGE_TEMPORARIES = 2
_MAX_WRITES = 32
_FUSABLE = (Elementwise, Reduce, Roll, Take)
FLAG_SIZE, _BULK = 16, 4096  # elements


class Access(NamedTuple):
    """The memory that a node visits, in step with its iteration."""

    buffer: Buffer
    offset: Int
    shape: Shape
    strides: Shape
    itemsize: int
    shifts: Shape = ()  # if it is rolled

    def rolled(self, shifts: Shape) -> Access:
        both = zip(shifts, self.shifts or (0,) * len(shifts), strict=True)
        return self._replace(shifts=tuple(a + b for a, b in both))


class Task:
    """A node with the axes of length 1 left out, and its place among the others."""

    __slots__ = (
        *("after", "before", "group", "level", "node"),
        *("inputs", "reads", "shape", "split", "writes"),
    )

    def __init__(self, graph: Graph, node: Node) -> None:
        self.node, self.inputs = node, list(node.inputs)
        self.after: list[tuple[Task, int]] = []
        self.before: list[tuple[Task, int]] = []
        self.level = 0
        self.group = self
        self.shape: Shape | None = None
        self.split: tuple[tuple[int, ...], int, int] | None = None  # a reduction's order and run
        self.reads: list[Access | None] = [None] * len(node.inputs)
        self.writes: Sequence[Access | None] = [None] * len(node.outputs)
        if not isinstance(node.op, _FUSABLE):
            return
        full = (node.inputs if isinstance(node.op, Reduce) else node.outputs)[0].shape
        axes = [axis for axis, dim in enumerate(full) if dim != 1]
        self.shape = shape = tuple([graph.canonical(full[axis]) for axis in axes])

        def access(array: Array) -> Access:
            strides = array.broadcast_strides(len(full))
            steps = strides if len(axes) == len(full) else tuple([strides[axis] for axis in axes])
            return Access(array.buffer, array.offset, shape, steps, array.dtype.itemsize)

        if isinstance(node.op, Take):  # any element of the table may be read
            self.reads = [*map(access, node.inputs[:-1]), None]
        elif isinstance(node.op, Roll):
            self.reads = [access(node.inputs[0]).rolled(tuple(node.op.shifts[i] for i in axes))]
        else:
            self.reads = [access(array) for array in node.inputs]
        if isinstance(node.op, Reduce):
            run = [place for place, axis in enumerate(node.op.order) if axis in node.op.axes]
            self.split = (tuple(map(axes.index, node.op.order)), run[0], run[-1] + 1)
        else:
            self.writes = [access(array) for array in node.outputs]

    def leader(self) -> Task:
        task = self
        while task.group is not task:
            task.group = task.group.group
            task = task.group
        return task


_Touch = tuple[Task, Array, Access | None]
_MayFuse = Callable[[Node, Node], bool] | None


class _Window:
    def __init__(self, regions: Mapping[Buffer, Any], may_fuse: _MayFuse) -> None:
        self.regions, self.may_fuse = regions, may_fuse
        self.tasks: list[Task] = []
        self.reads: dict[Any, list[_Touch]] = {}
        self.writes: dict[Any, list[_Touch]] = {}
        self.splits: dict[tuple[int, Shape | None], Any] = {}
        self.large_temporaries: set[Buffer] = set()
        self.last_failure = -1  # the highest level of a node that can fail
        self.first_write: int | None = None  # the lowest level of a write that shows

    def _conflicts(
        self, earlier: Sequence[_Touch], array: Array, access: Access | None
    ) -> Iterator[tuple[Task, int]]:
        for task, other, other_access in earlier:
            if access is not None and access == other_access:
                yield task, 0
            elif other.buffer is not array.buffer or not surely_disjoint(array, other):
                yield task, 1

    def add(self, task: Task) -> bool:
        """Give the task its earliest level, or return False if it belongs in a new window."""
        node, after, producers = task.node, [], []
        for array, access in zip(task.inputs, task.reads, strict=True):
            if writes := self.writes.get(self.regions.get(array.buffer)):
                found = list(self._conflicts(writes, array, access))
                producers += [(array.buffer, *edge) for edge in found]
                after += found
        for array, access in zip(node.outputs, task.writes, strict=True):
            region = self.regions[array.buffer]
            if len(self.writes.get(region, ())) >= _MAX_WRITES:
                return False
            for touches in (self.reads, self.writes):
                after += self._conflicts(touches.get(region, ()), array, access)
        if self.may_fuse:
            after = [(t, gap or int(not self.may_fuse(t.node, node))) for t, gap in after]
        level = max((earlier.level + gap for earlier, gap in after), default=0)
        self.large_temporaries.update(
            buffer
            for buffer, producer, gap in producers
            if (gap or (producer.level < level and producer.before))  # else it will sink to here
            and hint(buffer.nbytes) > _LARGE_BYTES
        )
        if len(self.large_temporaries) > _MAX_LARGE_TEMPORARIES:
            return False

        task.after, task.level = after, level
        for earlier, gap in after:
            earlier.before.append((task, gap))
        if task.split:
            while self.splits.setdefault((task.level, task.shape), task.split) != task.split:
                task.level += 1
        if node.shows:
            task.level = max(task.level, self.last_failure + 1)
            if self.first_write is None:
                self.first_write = self.last_failure + 1
        if node.can_fail:
            self.last_failure = max(self.last_failure, task.level)
        self._remember(task)
        return True

    def _remember(self, task: Task) -> None:
        self.tasks.append(task)
        for array, access in zip(task.inputs, task.reads, strict=True):
            if array.buffer in self.regions:
                self.reads.setdefault(self.regions[array.buffer], []).append((task, array, access))
        for array, access in zip(task.node.outputs, task.writes, strict=True):
            region = self.regions[array.buffer]
            for touches in (self.reads, self.writes):  # this write now stands for its equals
                if access is not None and region in touches:
                    touches[region] = [touch for touch in touches[region] if touch[2] != access]
            self.writes.setdefault(region, []).append((task, array, access))

    def _sink(self) -> None:
        """Move each elementwise task down to its users, so that its result need not be stored."""
        for task in reversed(self.tasks):
            if task.shape is None or task.split or task.node.shows or not task.before:
                continue
            latest = min(later.level - gap for later, gap in task.before)
            if task.node.can_fail and self.first_write is not None:
                latest = min(latest, self.first_write - 1)
            if any(not gap and later.level == latest for later, gap in task.before):
                task.level = latest

    def groups(self) -> list[list[Task]]:
        self._sink()
        firsts: dict[tuple[Any, ...], Task] = {}
        for task in self.tasks:
            if task.shape is None:
                continue
            partners = [t for t, gap in task.after if not gap and t.level == task.level]
            size = product(task.shape)
            if isinstance(size, int) and size <= _SMALL:
                shared: list[Any] = [task.shape]
            else:  # one pass over an operand serves all who read it
                shared = [read for read in task.reads if read and 0 not in read.strides]
            partners += [firsts.setdefault((task.level, common), task) for common in shared]
            for partner in partners:
                if not self.may_fuse or self.may_fuse(partner.node, task.node):
                    task.leader().group = partner.leader()
        members: dict[Task, list[Task]] = {}
        for task in self.tasks:
            members.setdefault(task.leader(), []).append(task)
        # Scalars go first, so as not to come between kernels that could share bands.
        return sorted(members.values(), key=lambda group: (group[0].level, group[0].shape != ()))


class _Rolls:
    """Has those who read a rolled array read its source instead, so that it need not be made."""

    def __init__(self, regions: Mapping[Buffer, Any]) -> None:
        self.regions = regions
        self.current: dict[Access | None, Task] = {}

    def forward(self, task: Task) -> None:
        # First, since a task cannot read rolled what it overwrites itself.
        written = {self.regions[array.buffer] for array in task.node.outputs}
        self.current = {
            result: roll
            for result, roll in list(self.current.items())[-_MAX_WRITES:]
            if not any(
                self.regions.get(array.buffer) in written
                for array in (*roll.inputs, *roll.node.outputs)
            )
        }
        for place, read in enumerate(task.reads):
            if read and (roll := self.current.get(read._replace(shifts=()))):
                source = roll.reads[0]
                assert source is not None
                task.inputs[place] = roll.inputs[0]
                task.reads[place] = source.rolled(read.shifts) if read.shifts else source
        if isinstance(task.node.op, Roll):
            self.current[task.writes[0]] = task


def _role(node: Node, regions: Mapping[Buffer, Any]) -> str | None:
    """Whether it may use a flag or a counter that others look at, or may release the GIL.

    The two must keep their order, or a thread could see `ready[0] = 1` before the data.
    """
    arrays = (*node.inputs, *node.outputs)
    sizes = [product(array.shape) for array in arrays if array.shape]
    largest = max((size if isinstance(size, int) else math.inf for size in sizes), default=1)
    if largest > _BULK:
        return "bulk"
    if largest <= FLAG_SIZE and not node.maker:
        return "flag" if any(x.buffer.origin and x.buffer in regions for x in arrays) else None
    return None


def fuse(
    graph: Graph, nodes: Sequence[Node], regions: Mapping[Buffer, Any], may_fuse: _MayFuse = None
) -> list[list[Task]]:
    """Group the nodes of one segment. `regions` is equal for written buffers that may overlap."""
    groups, window = [], _Window(regions, may_fuse)
    rolls, last_role = _Rolls(regions), None
    has_flags = any(node.shows and _role(node, regions) == "flag" for node in nodes)
    for node in nodes:
        role = (has_flags and _role(node, regions)) or last_role
        is_apart, last_role = last_role not in (None, role), role
        task = Task(graph, node)
        if rolls.current or isinstance(node.op, Roll):
            rolls.forward(task)
        if is_apart or not window.add(task):
            groups += window.groups()
            window = _Window(regions, may_fuse)
            window.add(task)
        if node.stage:  # what follows may have sizes that are unknown until here
            groups += window.groups()
            window = _Window(regions, may_fuse)
    return groups + window.groups()
