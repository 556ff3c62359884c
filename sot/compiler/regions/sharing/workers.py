"""Makes the *worker* of a loop: a region of its own, which takes a chunk of the turns."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from ...._errors import Unsupported
from ....ops.primitives import Loop as UfuncLoop
from ....ops.primitives import is_numpys
from ..language import Builder, Code, Instruction, Label, Register, Request
from ..loop import Loop
from .carried import Carried
from .offers import Candidate
from .survey import Access, Survey

_MOST_ACCESSES = 64
_DONE, _FAILED = 2, 3  # its exits
_STORES = {"i": "store_i8", "d": "store_f8", "f": "store_f4"}


class _Writer:
    """A turn starts with nothing carried, and logs what it would have handed on."""

    def __init__(self, candidate: Candidate, b: Builder, done: Label, failed: Label) -> None:
        self.code, self.carried, self.b = candidate.code, candidate.carried, b
        self.done, self.failed, self.log, self.end = done, failed, b.register(), b.register()
        kept = (x for each in self.carried if each.kind == "keeps" for x in each.family)
        self.is_new = {register: b.register() for register in kept}  # whether this turn gave it

    def _move(self, to: Register, source: Register) -> None:
        self.b.code.append(Instruction(f"move_{to.kind}", to, (source,)))

    def _begin_turn(self) -> None:
        for register, kind, _ in self.carried:
            if kind == "adds":  # adding a negative zero changes no float
                self._move(register, self.b.constant(-0.0, register.kind))
            elif kind == "keeps":
                self._move(self.is_new[register], self.b.zero)

    def _end_turn(self) -> None:
        b = self.b
        for place, (register, kind, _) in enumerate(self.carried):
            if kind != "counts":
                b.emit(_STORES[register.kind], self.log, 16 * place, register)
            if kind == "keeps":
                b.emit("store_i8", self.log, 16 * place + 8, self.is_new[register])
        self._move(self.log, b.emit("plus", self.log, 16 * len(self.carried)))

    def write(self, cells: Sequence[Instruction]) -> None:
        b, (top, turn, test, *body), again = self.b, self.code, Label()
        assert isinstance(top, Label) and isinstance(turn, Instruction)
        b.code += [top, turn._replace(label=self.failed)]
        b.jump(test.name, self.done, test.args[0], self.end)
        b.code += cells
        self._begin_turn()
        labels: dict[Any, Label] = {x: x for x in body if isinstance(x, Label)} | {top: again}
        for line in body:
            if isinstance(line, Instruction):
                label = line.label and labels.get(line.label, self.failed)
                line = _with_own_pass(line._replace(label=label))
            b.code.append(line)
            if line.out in self.is_new and line.name.startswith("move"):
                self._move(self.is_new[line.out], self.is_new.get(line.args[0], b.one))
        b.code.append(again)
        self._end_turn()
        b.jump("jump", top)


def _with_own_pass(line: Instruction) -> Instruction:
    """A pass belongs to one region, whose native code it is given."""
    if line.request is None:
        return line
    ops = (step.op for step in line.request.work.steps)
    if any(isinstance(op, UfuncLoop) and not is_numpys(op.ufunc) for op in ops):
        raise Unsupported("another library's loop may keep state in its thread")
    return line._replace(request=line.request._replace(work=copy.copy(line.request.work)))


def _packed(access: Access, zero: Register) -> tuple[Any, ...]:
    origin, step, axes = access.reach or (zero, zero, None)
    packed = axes and [(*((x or zero).number for x in axis), not axis.first) for axis in axes]
    return access.base.number, origin.number, step.number, access.itemsize, access.writes, packed


def _kind_of(carried: Carried) -> str:
    return f"adds_{carried.register.kind}" if carried.kind == "adds" else carried.kind


def make_worker(candidate: Candidate, region: Code, registers: Sequence[Register]) -> Any:
    """The arguments of `Sharing.employ`, or None if the turns cannot be told apart."""
    done, failed, top = Label(), Label(), candidate.code[0]
    assert isinstance(top, Label)
    b = Builder(lambda: failed, registers)
    counters = [each.register for each in candidate.carried if each.kind == "counts"]
    try:
        writer = _Writer(candidate, b, done, failed)
        b.jump("jump_if", top, writer.log)
        survey = Survey(candidate.code, counters, b, region)
        accesses = survey.accesses()
        if len(accesses) > _MOST_ACCESSES or any(
            survey.holds_own_memory(each.family) for each in candidate.carried
        ):
            return None
        results = Request(None, b.registers[len(registers) :])
        b.code.append(Instruction("leave", None, (b.constant(_DONE),), None, results))
        b.known = {}
        cells = [x for x in region if isinstance(x, Instruction) and x.name == "slots_address"]
        writer.write([line for line in cells if line.out not in survey.assigned])
    except (Unsupported, RecursionError):
        return None
    for label, number in ((done, _DONE), (failed, _FAILED)):
        b.code += [label, Instruction("leave", None, (b.constant(number),))]
    carried = [(each.register.number, _kind_of(each)) for each in candidate.carried]
    packed = [_packed(access, b.zero) for access in accesses]
    return Loop(b, offers_turns=False), writer.log.number, writer.end.number, packed, carried
