"""Strings a run of float arithmetic into a program for the accumulator of `c/kernels/chain.inc`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from ..._cfast.kernels.kernels import Kernel
from ...graph.symbolic import hint
from ..passes.dataflow import Step, Value
from .lanes import OPERAND, SPILL, Lane, Lanes

_NO_LANE = (OPERAND, 0)
_INNER = {"add", "subtract", "subtract from", "multiply"}
# The link that does the same when the accumulator and the operand have changed places.
_OUTER = {"add": "add", "subtract from": "subtract", "multiply": "multiply"}
_NEARBY_BYTES = 256


class _Link(NamedTuple):
    name: str
    lane: Lane
    note: int = -1
    inner: str = ""  # if set, the operand is this operation on `lane` and `other_lane`
    other_lane: Lane = _NO_LANE
    is_read_once: bool = False  # of a store to a spill lane


def _paired(name: str, load: _Link, operation: _Link) -> _Link:
    if operation.name == "subtract from":
        return _Link(name, operation.lane, inner="subtract", other_lane=load.lane)
    return _Link(name, load.lane, inner=operation.name, other_lane=operation.lane)


def _pair_up(plain: Sequence[_Link]) -> list[_Link]:
    """Fewer links for the same work: `a * b - c * d` needs two, and no spill."""
    links: list[_Link] = []
    for link in plain:
        last = links[-1] if links else None
        if last is None or last.name != "load":
            links.append(link)
        elif not last.inner and link.name in _INNER:
            links[-1] = _paired("load", last, link)
        elif (
            last.inner
            and link.name in _OUTER
            and len(links) > 1
            and links[-2].is_read_once
            and links[-2].lane == link.lane
        ):
            links[-2:] = [last._replace(name=_OUTER[link.name])]
        else:
            links.append(link)
    return links


class Chain:
    def __init__(self, steps: Sequence[Step], lanes: Lanes) -> None:
        self.lanes, self.itemsize = lanes, steps[0].outputs[0].itemsize
        self.links: list[_Link] = []
        self.overwrites = any(step.outputs[0] in lanes.overwriting for step in steps)
        members = set(steps)
        held: Value | None = None
        for step, following in itertools.zip_longest(steps, steps[1:]):
            first, second = step.inputs[0], step.inputs[-1]
            name = step.op.links[0]
            if held is second and held is not first:
                first, second, name = second, first, step.op.links[1]
            if held is not first:
                self.links.append(_Link("load", lanes.of[first]))
            operand = lanes.of[second] if len(step.inputs) == 2 else _NO_LANE
            self.links.append(_Link(name, operand, step.note))
            lanes.retire(step, SPILL)
            held = step.outputs[0]
            if held.stores or held.users not in ([following], []):
                lane = lanes.place(held, spill=members.issuperset(held.users))
                once = lane[0] == SPILL and len(held.users) == 1
                self.links.append(_Link("store", lane, is_read_once=once))

    def _streams(self) -> list[int]:
        """The operands to prefetch: writes first, then reads from the furthest ahead."""
        used = {link.lane[1] for link in self.links if link.lane[0] == OPERAND}
        operands = self.lanes.operands
        streams: dict[object, int] = {}
        for i in sorted(
            used, key=lambda i: ("read" in operands[i][0], -hint(operands[i][1].offset))
        ):
            access = operands[i][1]
            if self.itemsize in access.strides and 0 not in access.strides:
                streams.setdefault((access.buffer, hint(access.offset) // _NEARBY_BYTES), i)
        return list(streams.values())

    def add_to(self, kernel: Kernel) -> None:
        number = self.lanes.number
        plain, paired = (
            [(x.name, number(x.lane), x.note, x.inner, number(x.other_lane)) for x in links]
            for links in (self.links, _pair_up(self.links))
        )
        kernel.add_chain(self.itemsize, plain, paired, self._streams(), self.overwrites)
