"""The C of a loop region. It starts at the top of the outermost loop, from the machine's slots."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping

from ..regions.flow import bits_of_moved, is_brief, live_bits, makers_in, tops_in
from ..regions.language import Code, Instruction, Label, Register
from ..regions.services import Pass
from . import kernels, late_checks, passes, text
from .analysis import counted_loop
from .inner_loops import Stretches, stretches
from .straight import straighten


class _Writer:
    def __init__(self, code: Code, functions: Mapping[Pass, tuple[str, kernels.Function]]) -> None:
        self.functions = functions
        top = tops_in(code)[0]  # a function begins with a turn too, which nothing jumps to
        self.code = code[top:] if top >= 0 and isinstance(code[top], Label) else code[top + 1 :]
        self.places = {x: i for i, x in enumerate(self.code) if isinstance(x, Label)}
        self.labels = {label: f"L{place}" for label, place in self.places.items()}
        self.lines = [line for line in self.code if isinstance(line, Instruction)]
        self.makers = makers_in(code)
        self.assigned = {register for line in self.lines for register in line.writes}
        self.bits = bits_of_moved(self.code)

    def _declarations(self) -> Iterator[str]:
        """Only what is fixed, or moved into, can hold a value from before the first turn."""
        used = dict.fromkeys(x for line in self.lines for x in (*line.reads, *line.writes))
        for work, (_, function) in self.functions.items():
            used.update(dict.fromkeys(work.addresses[x] for x in function.borrowed))
        for register in used:
            if register.value is None:
                is_read = register in self.bits or register not in self.assigned
                start = f" = {text.slot(register)}" if is_read else ""
                yield f"{text.TYPES[register.kind]} {register}{start};"

    def _to_slots(self, registers: list[Register]) -> str:
        changed = (x for x in dict.fromkeys(registers) if x in self.assigned)
        return "".join(f"{text.slot(register)} = {register}; " for register in changed)

    def spell(self, line: Instruction | Label, labels: Mapping[Label, str]) -> str:
        if isinstance(line, Label):
            return f"{labels[line]}:;"
        spelt = late_checks.spell_in_place(line, labels[line.label] if line.label else "")
        if line.request is None:
            return spelt
        results = "".join(f" {register} = {text.slot(register)};" for register in line.writes)
        spelt, work = self._to_slots([*line.request.reads]) + spelt + results, line.request.work
        if isinstance(work, Pass) and work in self.functions:
            return passes.call(work, *self.functions[work], spelt)
        return spelt

    def _is_brief(self, index: int) -> bool:
        """Whether a loop starts here that has a few turns, and is inside another."""
        return index > 0 and is_brief(self.code, index)

    @functools.cached_property
    def _live(self) -> list[int]:
        return live_bits(self.code, self.bits)

    def _fast_copy(self, index: int) -> tuple[Stretches | None, int]:
        """Of a loop that starts here, and how many lines that takes."""
        if self._is_brief(index) or not (loop := counted_loop(self.code, index)):
            return None, 1
        moved = {line.out for line in loop if line.name.startswith("move")}
        carried = {x for x in moved if x and self._live[index] & self.bits[x]}
        fast = stretches(loop, straighten(loop, carried, self.makers), self.labels, self.spell)
        return fast, len(loop) if fast else 1

    def _spell_all(self, start: int, end: int, labels: Mapping[Label, str]) -> Iterator[str]:
        for index in range(start, end):
            # Without its turn, the C compiler can unroll a brief loop.
            if self.code[index].name != "turn" or not self._is_brief(index - 1):
                yield self.spell(self.code[index], labels)

    def function(self) -> list[str]:
        head = ["i64 loop(Run *run) {", "Slot *const slots = run->slots; i64 fuel = run->fuel;"]
        body: list[str] = []
        index = 0
        while index < len(self.code):
            fast, length = self._fast_copy(index)
            if fast:
                head.append(fast.variables())
                body += fast.write(functools.partial(self._spell_all, index + 1, index + length))
            else:
                body += self._spell_all(index, index + 1, self.labels)
            index += length
        return [*head, *self._declarations(), *body, "}"]


def write(code: Code, work: Iterable[Pass]) -> tuple[str, dict[Pass, tuple[str, kernels.Function]]]:
    """The source, and the passes that have a function in it, with its name."""
    names: dict[kernels.Function, str] = {}
    functions = {
        each: (names.setdefault(function, f"pass{len(names)}"), function)
        for each in work
        if (function := kernels.write(each.nest))
    }
    parts = [text.PRELUDE, late_checks.PRELUDE, kernels.PRELUDE * bool(names)]
    parts += [x.named(names[x]) for x in names]
    return "\n".join([*parts, *_Writer(code, functions).function(), ""]), functions
