"""A recorded graph and its plan, in words."""

from __future__ import annotations

import collections
import linecache
import re
from typing import Any

import numpy as np

from .._events import Where
from .._wording import expression
from ..graph.arrays import Array, Buffer
from ..graph.symbolic import Int, SymInt, hint
from ..guards.sources import Source
from ..guards.wording import GuardList
from ..opcode_executor.cache import records
from ..opcode_executor.cache.sites import CodeSite
from .report import Graph, Location, Operation, counted

_GIVE_A_VALUE = ("binary", "unary", "call", "get_", "load", "build_", "iterate", "next", "constant")


def locate(where: Where) -> Location:
    return Location(*where, linecache.getline(*where[:2]).strip())


def maybe_locate(where: Where | None) -> Location | None:
    return None if where is None else locate(where)


def _origin_of_slot(site: CodeSite, slot: int) -> str:
    """The expression whose value is in this slot of the stack, where that is plain to see."""
    cache, depths = site.cache, site.cache.flow.depths
    for unit in reversed([unit for unit in cache.flow.units if unit.position < site.position]):
        names = [name for name, _ in unit.operations] or [""]
        first, last = names[0], names[-1]
        if depths.get(unit.end, -1) <= slot or first in ("swap", "copy", "jump", "unpack"):
            break
        if depths[unit.end] == slot + 1 and last.startswith(_GIVE_A_VALUE):
            text = expression(cache.filename, cache.decoded.span(unit.position))
            spelt = {"iterate": "iter({})", "next": "next({})", "binary": "({})", "unary": "({})"}
            return text and spelt.get(last, "{}").format(text)
    return ""


def in_users_terms(text: str, site: CodeSite) -> str:
    """After a break in mid-expression, some values have no name but their place on the stack."""
    slots = r"(?<![\w.])stack\[(\d+)\]"
    if "stack" in site.cache.decoded.slot_names:
        return text
    return re.sub(slots, lambda slot: _origin_of_slot(site, int(slot[1])) or slot[0], text)


class _Names:
    """Inputs are named as the function names them, and the arrays that it makes are numbered."""

    def __init__(self, guards: GuardList) -> None:
        self.guards = guards
        self.made: dict[Buffer, str] = {}

    def size(self, value: Int) -> str:
        if not isinstance(value, SymInt):
            return str(value)
        terms = []
        for symbols, factor in sorted(value.terms.items(), key=lambda term: not term[0]):
            factors = [str(factor)] * (factor != 1 or not symbols)
            terms.append("*".join(factors + [self.guards.name(s.origin) for s in symbols]))
        return " + ".join(terms).replace("+ -", "- ")

    def type(self, array: Array) -> str:
        return f"{array.dtype}[{', '.join(map(self.size, array.shape))}]"

    def buffer(self, buffer: Buffer) -> str:
        if isinstance(buffer.origin, Source):
            if isinstance(buffer.origin.value, np.generic):
                return str(buffer.origin.value)
            return self.guards.name(buffer.origin)
        if isinstance(buffer.origin, int | SymInt):
            return self.size(buffer.origin)
        return self.made.setdefault(buffer, f"t{len(self.made)}")

    def _slices(self, array: Array) -> list[str] | None:
        """A view as slices of its buffer, if it is one."""
        whole, offset = array.buffer, hint(array.offset)
        steps = [hint(stride) for stride in whole.strides]
        if array.strides != whole.strides or min(steps, default=0) <= 0:
            return None
        parts = [""] * array.ndim
        for axis in sorted(range(array.ndim), key=lambda axis: -steps[axis]):
            start, offset = divmod(offset, steps[axis])
            stop = start + array.shape[axis]
            short = stop - whole.shape[axis]
            if isinstance(short, int) and -short < hint(stop):
                stop = short
            parts[axis] = f"{start or ''}:{self.size(stop) if stop != 0 else ''}"
        return parts

    def array(self, array: Array) -> str:
        name, whole = self.buffer(array.buffer), array.buffer
        if (array.shape, array.strides, array.offset) == (whole.shape, whole.strides, 0):
            return name
        if isinstance(array.offset, int) and (parts := self._slices(array)):
            return f"{name}[{', '.join(parts)}]"
        return f"view({name}, {self.type(array)})"


def _plan(translation: records.Translation) -> tuple[list[str], dict[int, str]]:
    """A line for each step, and the label of the step that does each operation."""
    lines, labels = [], {}
    numbers: collections.Counter[str] = collections.Counter()
    for kind, groups, in_place in translation.steps:
        parts = []
        for group in groups:
            numbers[kind] += 1
            label = f"{kind} {numbers[kind]}"
            labels.update(dict.fromkeys(group, label))
            names = [translation.operations[position].name for position in group]
            parts.append(f"{label} ({names[0] if len(names) == 1 else f'{len(names)} fused'})")
        lines.append(
            " with ".join(parts) + " in bands of rows" * (len(groups) > 1) + " in place" * in_place
        )
    return lines, labels


def _tier(code: Any) -> str:
    return (
        "native code" if code.tier == 2 else ", as ".join(filter(None, ["kernel set", code.status]))
    )


def _lines_of_loop(site: CodeSite) -> list[int]:
    decoded, flow = site.cache.decoded, site.cache.flow
    span = next((each for each in flow.loops if site.position in each), range(0))
    return sorted({decoded.line(unit.position) for unit in flow.units_in(span)} - {0})


def _describe_loop(site: CodeSite, loop: Any) -> Graph:
    operations, location = [], locate(site.where())
    for line, text in zip(loop.code, str(loop).split("\n"), strict=False):
        reads, writes = ([*map(str, getattr(line, name, ()))] for name in ("reads", "writes"))
        name = getattr(line, "name", "label")
        operations.append(Operation(name, text.strip(), "", reads, writes, location, "loop"))
    plan = [f"one loop of {counted(len(operations), 'step')}"]
    return Graph(operations, plan, _tier(loop), loop.source, _lines_of_loop(site))


def describe_procedure(site: CodeSite) -> Graph:
    """By its largest unit, which has its hottest loop."""
    assert site.procedure is not None
    if units := site.procedure.units:
        return _describe_loop(site, max(units, key=lambda unit: len(unit.code)))
    plan = [f"blocks of {counted(site.procedure.size, 'step')}"]
    return Graph([], plan, "kernel set, as it is not hot", "", _lines_of_loop(site))


def _label_merged(operations: list[Operation]) -> None:
    """An operation with no step of its own, such as a roll, is done by the step that reads it."""
    readers: dict[str, str] = {}
    for operation in reversed(operations):
        if operation.name == "roll" and not operation.step:
            operation.step = readers.get(operation.writes[0], "")
        readers.update(dict.fromkeys(operation.reads if operation.step else (), operation.step))


def describe_graph(site: CodeSite, translation: records.Translation) -> Graph | None:
    if translation.loop is not None:
        return _describe_loop(site, translation.loop)
    if not translation.operations:
        return None
    names, (plan, labels) = _Names(translation.guards), _plan(translation)
    operations = []
    for position, (name, inputs, outputs, where) in enumerate(translation.operations):
        arguments, results = (", ".join(map(names.array, each)) for each in (inputs, outputs))
        operation = Operation(
            name,
            in_users_terms(f"{results} = " * bool(results) + f"{name}({arguments})", site),
            ", ".join(map(names.type, outputs)),
            [names.buffer(array.buffer) for array in inputs],
            [names.buffer(array.buffer) for array in outputs],
            maybe_locate(where),
            labels.get(position, ""),
        )
        operations.append(operation)
    _label_merged(operations)
    native = translation.native
    return Graph(operations, plan, _tier(native), native.source if native.tier == 2 else None, [])
