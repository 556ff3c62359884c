"""Where each value of a kernel is while a block is evaluated."""

from __future__ import annotations

from ..passes.dataflow import Dataflow, Step, Value
from ..passes.fusion import Access

OPERAND, TEMPORARY, SPILL = range(3)

Lane = tuple[int, int]  # its kind, and its number among that kind


def _can_replace(flow: Dataflow, old: Value, new: Value) -> bool:
    """Whether `old` is done with when a chain makes `new`. One that may warn is run twice."""
    place = next((i for i, step in enumerate(flow.steps) if new in step.outputs), None)
    if place is None or old.stores or not flow.steps[place].op.links:
        return False
    later = {*flow.steps[place + 1 :], *flow.reductions}
    return later.isdisjoint(old.users) and all(
        step.note < 0 for step in flow.steps + flow.reductions
    )


class Lanes:
    """Operands, block temporaries and chain spills. The last two are reused once they are free."""

    def __init__(self, flow: Dataflow) -> None:
        self.operands: list[tuple[str, Access]] = []
        self.temporaries: list[int] = []
        self.spills = 0
        self.of: dict[Value, Lane] = {}
        self.copies: list[tuple[Value, Lane]] = []
        self._free_temporaries: dict[int, list[Lane]] = {}
        self._free_spills: list[Lane] = []

        dense = {step.inputs[0] for step in flow.reductions}
        dense.update(step.inputs[i] for step in flow.steps for i in step.op.dense_inputs)
        for value, access in flow.loads.items():
            self.of[value] = self._operand("read dense" if value in dense else "read", access)
        loaded = {access: value for value, access in flow.loads.items()}
        self.overwriting: set[Value] = set()  # what a chain writes straight over an input
        for value in flow.stored:
            for access in value.stores:
                is_late = access in loaded
                if is_late and value not in self.of and _can_replace(flow, loaded[access], value):
                    self.overwriting.add(value)
                    is_late = False
                lane = self._operand("write late" if is_late else "write", access)
                if self.of.setdefault(value, lane) != lane:
                    self.copies.append((value, lane))

    def _operand(self, role: str, access: Access) -> Lane:
        self.operands.append((role, access))
        return OPERAND, len(self.operands) - 1

    def place(self, value: Value, spill: bool = False) -> Lane:
        if value not in self.of:
            if spill and not self._free_spills:
                self._free_spills.append((SPILL, self.spills))
                self.spills += 1
            elif not spill and not self._free_temporaries.setdefault(value.itemsize, []):
                self._free_temporaries[value.itemsize].append((TEMPORARY, len(self.temporaries)))
                self.temporaries.append(value.itemsize)
            free = self._free_spills if spill else self._free_temporaries[value.itemsize]
            self.of[value] = free.pop()
        return self.of[value]

    def retire(self, step: Step, kind: int) -> None:
        """Free the lanes of this kind that no later step needs."""
        for value in dict.fromkeys((*step.inputs, *step.outputs)):
            lane = self.of.get(value)
            if lane is None or lane[0] != kind:
                continue
            # Reductions run after all the steps.
            if not value.users or (
                value.users[0] is step and not any(user.task.split for user in value.users)
            ):
                free = (
                    self._free_spills if kind == SPILL else self._free_temporaries[value.itemsize]
                )
                free.append(lane)

    def number(self, lane: Lane) -> int:
        kind, index = lane
        if kind == OPERAND:
            return index
        return index + len(self.operands) + len(self.temporaries) * (kind == SPILL)
