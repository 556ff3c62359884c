"""The C of a loop region. It starts at the top of the outermost loop, from the machine's slots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..regions.language import Code, Instruction, Label, Register
from ..regions.services import Pass
from . import passes, text
from .analysis import InnerLoop
from .inner_loops import Stretches


class _Writer:
    def __init__(self, code: Code) -> None:
        first_turn = next(i for i, line in enumerate(code) if line.name == "turn")
        self.code = code[first_turn - 1 :]
        self.labels = {x: f"L{i}" for i, x in enumerate(self.code) if isinstance(x, Label)}
        self.lines = [line for line in self.code if isinstance(line, Instruction)]
        self.assigned = {register for line in self.lines for register in line.writes}

    def _declarations(self) -> Iterator[str]:
        """Only what is fixed, or moved into, can hold a value from before the first turn."""
        carried = {line.out for line in self.lines if line.name.startswith("move")}
        used = dict.fromkeys(x for line in self.lines for x in (*line.args, *line.writes))
        for register in used:
            if register.value is None:
                is_read = register in carried or register not in self.assigned
                start = f" = {text.slot(register)}" if is_read else ""
                yield f"{text.TYPES[register.kind]} {register}{start};"

    def _to_slots(self, registers: list[Register]) -> str:
        changed = (x for x in dict.fromkeys(registers) if x in self.assigned)
        return "".join(f"{text.slot(register)} = {register}; " for register in changed)

    def spell(self, line: Instruction | Label, labels: Mapping[Label, str]) -> str:
        if isinstance(line, Label):
            return f"{labels[line]}:;"
        spelt = text.spell(line, labels[line.label] if line.label else "")
        if line.request is None:
            return spelt
        results = "".join(f" {register} = {text.slot(register)};" for register in line.writes)
        return self._to_slots([*line.request.reads]) + spelt + results

    def function(self) -> Iterator[str]:
        yield "i64 loop(Run *run) {"
        yield "Slot *const slots = run->slots; i64 fuel = run->fuel;"
        yield from self._declarations()
        index = 0
        while index < len(self.code):
            if (inner := InnerLoop.at(self.code, index)) is None:
                yield self.spell(self.code[index], self.labels)
            else:
                yield from Stretches(inner, self.labels, self.spell).write()
            index += len(inner.code) if inner else 1
        yield "}"


def write(code: Code, work: Mapping[int, Pass]) -> tuple[str, list[int]]:
    """The source, and the numbers of the passes that have a function in it."""
    functions = {i: found for i, each in work.items() if (found := passes.write(f"pass{i}", each))}
    parts = [text.PRELUDE, passes.PRELUDE * bool(functions), *functions.values()]
    return "\n".join([*parts, *_Writer(code).function(), ""]), list(functions)
