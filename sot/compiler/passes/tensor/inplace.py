"""Lets a result take the memory of an operand that is not needed afterwards.

It runs once the kernels are chosen, so that only arrays that are really stored are affected.
"""

from __future__ import annotations

import copy
from collections.abc import Container, Iterator, Sequence

from ....graph.arrays import Array, Buffer
from ....graph.graph import Graph, Node
from ....ops.primitives import Elementwise, Routine
from ....ops.tensor.dense import Product
from ..fusion import Task
from .permissions import Permissions
from .rewritten import Rewritten

_Group = Sequence[Task]


def _arrays(group: _Group) -> Iterator[Array]:
    return (array for task in group for array in (*task.node.inputs, *task.node.outputs))


def _pairs_in_product(node: Node) -> Iterator[tuple[Buffer, Buffer]]:
    """Every lane of a tile is read before its last result is stored."""
    result = node.outputs[-1]
    for position in node.op.overwritable:
        lane = node.inputs[position]
        is_alone = sum(array.buffer is lane.buffer for array in node.inputs) == 1
        lies_alike = lane.broadcast_strides(result.ndim) == result.broadcast_strides(result.ndim)
        if is_alone and lies_alike and lane.offset == result.offset:
            yield lane.buffer, result.buffer


def _pairs_in_kernel(group: _Group, permissions: Permissions) -> Iterator[tuple[Buffer, Buffer]]:
    """An operand that is only read, in one way, and a result that is written later in that way."""
    ways: dict[Buffer, set[object]] = {}
    readers: dict[Buffer, list[int]] = {}
    writers: dict[Buffer, int] = {}
    for place, task in enumerate(group):
        for access in filter(None, (*task.reads, *task.writes)):
            ways.setdefault(access.buffer, set()).add(access[1:])
        for array in task.node.inputs:
            readers.setdefault(array.buffer, []).append(place)
        for array in task.node.outputs:
            writers.setdefault(array.buffer, place)
    for operand, places in readers.items():
        tasks = [group[place] for place in places]
        if operand in writers or len(ways[operand]) > 1:
            continue
        if all(task.node.maker and permissions.may_overwrite(task.node) for task in tasks):
            for result, place in writers.items():
                if place >= places[-1] and ways.get(result) == ways[operand]:
                    yield operand, result


def _moved(graph: Graph, task: Task, homes: dict[Buffer, Buffer]) -> Task:
    def move(array: Array) -> Array:
        array = copy.copy(array)
        array.buffer = homes.get(array.buffer, array.buffer)
        return array

    if not any(array.buffer in homes for array in _arrays([task])):
        return task
    node = task.node
    inputs, outputs = ([move(array) for array in each] for each in (node.inputs, node.outputs))
    return Task(graph, Rewritten([node], node.op, inputs, outputs))


def reuse_operands(
    graph: Graph, groups: list[list[Task]], live: Container[Buffer], permissions: Permissions
) -> list[list[Task]]:
    """The operand moves into the result's buffer, since an exit may name that one."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    made: set[Buffer] = set()
    pinned: set[Buffer] = set()  # NumPy allocates or sees these, or they were there before
    for place, group in enumerate(groups):
        for array in _arrays(group):
            first.setdefault(array.buffer, place)
            last[array.buffer] = place
        for task in group:
            node = task.node
            if node.shows or not (task.split or isinstance(node.op, Elementwise | Routine)):
                pinned.update(array.buffer for array in _arrays([task]))
            (pinned if task.split else made).update(array.buffer for array in node.outputs)

    def is_free(buffer: Buffer) -> bool:
        return buffer in made and not (buffer in pinned or buffer.zeroed) and bool(buffer.shape)

    homes: dict[Buffer, Buffer] = {}
    for place, group in reversed(list(enumerate(groups))):
        if isinstance(group[0].node.op, Product):
            pairs = _pairs_in_product(group[0].node)
        else:
            pairs = _pairs_in_kernel(group, permissions) if group[0].shape else iter(())
        taken: set[Buffer] = set()
        for operand, result in pairs:
            is_stored = first[result] == place and (last[result] > place or result in live)
            dies = last[operand] == place and operand not in live and operand not in homes
            fits = operand.dtype == result.dtype and operand.nbytes == result.nbytes
            are_free = is_free(operand) and is_free(result) and result not in taken
            if is_stored and dies and fits and are_free:
                taken.add(result)
                homes[operand] = homes.get(result, result)
    return [[_moved(graph, task, homes) for task in group] for group in groups]
