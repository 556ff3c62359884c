"""Turns a group's reads and writes of memory into values that flow from step to step.

A read of what the group wrote takes the value directly, and a write that nobody reads later is
dropped. That is all it takes for a temporary array never to exist.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ...graph.arrays import Array, Buffer, sort_axes
from ...ops.primitives import COPY, Roll, Take
from .fusion import Access, Task


class Value:
    __slots__ = ("itemsize", "loaded_from", "stores", "users")

    def __init__(self, itemsize: int, loaded_from: Access | None = None) -> None:
        self.itemsize, self.loaded_from = itemsize, loaded_from
        self.stores: list[Access] = []
        self.users: list[Step] = []  # last first


class Step:
    __slots__ = ("inputs", "note", "op", "outputs", "task")

    def __init__(self, task: Task, inputs: list[Value], outputs: list[Value]) -> None:
        self.task, self.op, self.inputs, self.outputs = task, task.node.op, inputs, outputs
        self.note = -1 if task.node.note is None else task.node.note.number


class Dataflow:
    """`live` holds the buffers that are read after the group, and gains those that it reads."""

    def __init__(self, group: Sequence[Task], live: set[Buffer]) -> None:
        self.group, self.shape = group, group[0].shape or ()
        self.can_fail = any(task.node.can_fail for task in group)
        self.shows = any(task.node.shows for task in group)
        current: dict[Any, Value] = {}
        written: dict[Any, None] = {}
        steps = []
        for task in group:
            inputs = []
            for access in filter(None, task.reads):
                if access not in current:
                    current[access] = Value(access.itemsize, access)
                inputs.append(current[access])
            if task.node.op is COPY or isinstance(task.node.op, Roll):
                outputs = inputs
            else:
                outputs = [Value(array.dtype.itemsize) for array in task.node.outputs]
                steps.append(Step(task, inputs, outputs))
            if not task.split:
                current.update(zip(task.writes, outputs, strict=True))
                written.update(dict.fromkeys(task.writes))

        self.stored: dict[Value, None] = {}
        for access in written:
            value = current[access]
            is_needed = access.buffer in live or access.buffer.origin is not None
            if is_needed and value.loaded_from != access:
                value.stores.append(access)
                self.stored[value] = None

        self.steps: list[Step] = []
        self.reductions: list[Step] = []
        for step in reversed(steps):
            if step.task.split:
                is_needed = step.task.node.outputs[0].buffer in live
            else:
                is_needed = any(value.stores or value.users for value in step.outputs)
            if is_needed or step.note >= 0 or step.task.node.can_fail:
                (self.reductions if step.task.split else self.steps).append(step)
                for value in step.inputs:
                    value.users.append(step)
        self.steps.reverse()
        self.reductions.reverse()

        used = [value for step in (*self.steps, *self.reductions) for value in step.inputs]
        self.loads = {v: v.loaded_from for v in (*used, *self.stored) if v.loaded_from is not None}
        self.tables: list[Array] = [s.task.inputs[-1] for s in self.steps if isinstance(s.op, Take)]
        live.update(each.buffer for each in self.tables)
        live.update(access.buffer for access in self.loads.values())

    def __bool__(self) -> bool:
        return bool(self.steps or self.reductions or self.stored)

    @functools.cached_property
    def order(self) -> Sequence[int]:
        """The axes, outermost first: as a reduction needs them, or else as the first write lies."""
        if self.reductions and (split := self.reductions[0].task.split):
            return split[0]
        accesses = (*(value.stores[0] for value in self.stored), *self.loads.values())
        return sort_axes([accesses[0].strides])

    @property
    def reduced(self) -> tuple[int, int]:
        """The range of `order` that the reductions run over."""
        split = self.reductions[0].task.split if self.reductions else None
        return split[1:] if split else (0, 0)

    def buffers(self) -> list[Buffer]:
        accesses = (*self.loads.values(), *(a for value in self.stored for a in value.stores))
        results = (step.task.node.outputs[0].buffer for step in self.reductions)
        return [*(access.buffer for access in accesses), *(x.buffer for x in self.tables), *results]
