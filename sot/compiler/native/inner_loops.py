"""A second, faster copy of each innermost counted loop, which runs it a stretch at a time.

An index that is linear in the counter is in range throughout a stretch if it is at both ends, so
its checks move in front. If the turn can be made straight, the other checks wait for the end of the
stretch, which lets the C compiler use vectors: a stretch that fails is undone. The careful copy
takes the turns that the fast one will not, and more of them each time that this happens in a row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from ..regions.flow import PRODUCTS, SUMS
from ..regions.language import Code, Instruction, Label, Register
from . import text
from .analysis import InnerLoop
from .late_checks import LateChecks, can_wait
from .recurrences import EXTREMES, Recurrences
from .straight import Local, Straight
from .text import Names

_STRETCH, _SHORTEST, _MAX_STORES = 512, 4, 8
_UNCHECKED = {**SUMS, **PRODUCTS, "index": "move_i"}
_ONE = Register("i", -1, 1)

Spell = Callable[[Instruction | Label, Mapping[Label, str]], str]


def _unchecked(line: Instruction, names: Names = text.name) -> str:
    if line.name == "modulo":
        return f"{names(line.writes[0])} = {names(line.args[0])} - {line.out}_laps;"
    return text.spell(line._replace(name=_UNCHECKED[line.name]), "", names) if line.out else ""


def _can_be_undone(loop: InnerLoop) -> bool:
    return (
        all(map(can_wait, loop.checks))
        and not any(x.name.startswith("borrow") for x in loop.lines)  # it may clear the flags
        and all(loop.is_regular(x) for x in loop.lines if x.name.startswith(("load", "store")))
        and len(loop.stores) <= _MAX_STORES
    )


def _fails_cleanly(loop: InnerLoop) -> bool:
    """Whether its checks are cheap ones, and a turn changes nothing until it has passed them."""
    last = max(i for i, line in enumerate(loop.lines) if line in loop.checks)
    return not any(x.name.startswith(("store", "check_")) for x in loop.lines[: last + 1])


def stretches(
    code: Code, straight: Straight | None, labels: Mapping[Label, str], spell: Spell
) -> Stretches | None:
    """For a counted loop, if it is an innermost one or can be made so."""
    if straight and (loop := InnerLoop.of(straight.code)) and _can_be_undone(loop):
        return Stretches(loop, straight, labels, spell)
    return Stretches(loop, None, labels, spell) if (loop := InnerLoop.of(code)) else None


class Stretches:
    def __init__(
        self, loop: InnerLoop, straight: Straight | None, labels: Mapping[Label, str], spell: Spell
    ) -> None:
        self.loop, self.labels, self.spell = loop, labels, spell
        top = loop.code[0]
        assert isinstance(top, Label)
        self.top, self.name = top, labels[top]
        self.moving = dict.fromkeys((*loop.counters, *(x for y in loop.linear for x in y.writes)))
        self.recurrences = Recurrences(loop)
        self.relays = self.recurrences.relays
        self.is_serial = self.recurrences.is_serial
        self.straight = straight
        waits = straight and loop.checks and not (self.is_serial and _fails_cleanly(loop))
        self.late = LateChecks(self.recurrences, straight.guesses) if straight and waits else None

    def _names(self, suffix: str) -> Names:
        return lambda x: f"{x}_{suffix}" if x in self.moving else text.name(x)

    def _at_turn(self, turn: str, suffix: str, otherwise: str = "") -> Iterator[str]:
        """The linear lines for one turn of the stretch, into registers of their own."""
        names = self._names(suffix)
        yield "".join(f"i64 {names(x)}; " for x in self.moving)
        for counter in self.loop.counters:
            wraps = f"__builtin_add_overflow({counter}, {turn}, &{names(counter)})"
            yield f"if ({wraps}) goto {otherwise};" if otherwise else f"{wraps};"
        for line in self.loop.linear:
            if not otherwise:
                yield _unchecked(line, names)
            elif line.name in ("index", "modulo"):  # linear until it wraps around
                out, value, size = map(names, (*line.writes, *line.args))
                laps = f"{line.out}_laps" if line.name == "modulo" else "0"
                if line.name == "modulo" and suffix == "first":
                    rest = f"floor_modulo({value}, {size})"
                    yield f"i64 {laps}; if ({size} <= 0) goto {otherwise};"
                    yield f"if (__builtin_sub_overflow({value}, {rest}, &{laps})) goto {otherwise};"
                yield f"if (__builtin_sub_overflow({value}, {laps}, &{out})) goto {otherwise};"
                yield f"if ((u64){out} >= (u64){size}) goto {otherwise};"
            elif line.name.startswith("checked"):
                yield text.spell(line._replace(args=(*line.args[:2], _ONE)), otherwise, names)
            else:
                yield text.spell(line, otherwise, names)

    def _before(self) -> Iterator[str]:
        name, refuse = self.name, f"{self.name}_refused"
        yield from (text.spell(line, refuse) for line in self.loop.fixed)
        yield from self._at_turn("0", "first", refuse)
        yield f"i64 cut = 1; if (0) {{ {name}_shorter: turns -= cut; cut *= 2;"
        yield f"if (turns < {_SHORTEST}) goto {refuse}; }}"
        yield from self._at_turn("turns - 1", "last", f"{name}_shorter")
        first, last = self._names("first"), self._names("last")
        for load, _, rivals in self.relays:
            for rival in rivals:
                ends = (text.address(x, names) for x in (load, rival) for names in (first, last))
                yield f"if (!lie_apart({', '.join(ends)})) goto {refuse};"
            yield f"{text.STORED[load.name[-2:]]} {load.out}_relay = {text.place(load, first)};"

    def _turn(self) -> Iterator[str]:
        loop = self.loop
        own = {x: f"{self.labels[x]}_fast" for x in loop.code if isinstance(x, Label)}
        labels, relayed = {**self.labels, **own}, {relay.load.out for relay in self.relays}
        for line in loop.body:
            if isinstance(line, Label):
                yield self.spell(line, labels)
            elif line in loop.linear:
                yield _unchecked(line)
            elif line.out in relayed:
                yield f"{line.out} = {line.out}_relay;"
            elif line.name in EXTREMES and (reordered := self._relay_last(line)):
                yield reordered
            elif self.late and (spelt := self.late.spell(line)) is not None:
                yield spelt
            elif line.name.startswith("store"):
                yield from self._store(line)
            elif line in loop.fixed:
                continue
            elif line.name.startswith("select") and self._blends(line):
                yield f"{line.out} = blend_{line.name[-1]}({', '.join(map(text.name, line.args))});"
            elif self.straight and line is not loop.body[-1]:
                yield text.spell(line, f"{self.name}_refused")
            else:
                yield self.spell(line, labels)
                if self.recurrences.steers_a_load(line):
                    yield '__asm__ volatile("");'  # a select would make each load wait for the last
        yield f"{own[self.top]}:;"

    def _blends(self, select: Instruction) -> bool:
        """Whether to keep the C compiler from making a branch of it again."""
        if self.straight is None or None not in (x.value for x in select.args[1:]):
            return False
        return self.is_serial if select.name == "select_i" else self.straight.guesses

    def _store(self, line: Instruction) -> Iterator[str]:
        if self.late:
            number = next(i for i, store in enumerate(self.loop.stores) if store is line)
            yield f"old{number}[turn] = {text.place(line)};"
        yield "".join(f"if ({text.name(x)}) " for x in line.args[3:]) + text.spell(line)
        for load, store, _ in self.relays:
            if store is line:
                yield f"{load.out}_relay = {text.name(line.args[2])};"

    def _relay_last(self, line: Instruction) -> str | None:
        """Of three ints or more, compare first those that need not wait for the last turn."""
        relayed = {relay.load.out for relay in self.relays}
        rivals = self.recurrences.rivals_of(line)
        late = [x for x in rivals if not relayed.isdisjoint(self.loop.sources(x))]
        early = [x for x in rivals if x not in late]
        if not late or len(early) < 2:
            return None
        steps = [text.spell(line._replace(args=(*line.writes, x))) for x in (*early[1:], *late)]
        steps.insert(len(early) - 1, f'__asm__("" : "+r"({line.out}));')  # or it is reordered back
        return f"{line.out} = {text.name(early[0])}; {' '.join(steps)}"

    def _undoable(self, late: LateChecks, turns: Iterable[str]) -> Iterator[str]:
        stores = list(enumerate(self.loop.stores))
        carried = [x.writes[0] for x in self.loop.lines if x.name.startswith("move")]
        carried = [x for x in carried if not isinstance(x, Local)]
        yield from late.before(self._names("first"), self._names("last"))
        yield "".join(f"{text.TYPES[x.kind]} {x}_before = {x}; " for x in carried)
        yield "".join(f"{text.STORED[x.name[-2:]]} old{i}[{_STRETCH}]; " for i, x in stores)
        yield from turns
        yield from late.after()
        yield "if (__builtin_expect(failures != 0, 0)) {"
        yield "".join(f"{register} = {register}_before; " for register in carried)
        yield "for (i64 turn = turns; turn--;) {"
        yield from self._at_turn("turn", "then")
        for number, store in reversed(stores):  # volatile, so that no time goes on tuning this
            stored, address = text.STORED[store.name[-2:]], text.address(store, self._names("then"))
            yield f"*(volatile {stored} *){address} = old{number}[turn];"
        yield f"}} run->clear(); {self.name}_pause += turns; goto {self.name}_refused; }}"

    def write(self, careful: Callable[[Mapping[Label, str]], Iterable[str]]) -> Iterator[str]:
        """Its function has to declare the `variables`."""
        name = self.name
        counter, length = map(text.name, self.loop.code[2].args)
        yield f"{name}: {{ i64 turns = {length} - {counter};"
        yield f"if (turns < {_SHORTEST}) {{ {name}_resume = __INT64_MAX__; goto {name}_careful; }}"
        yield f"if (turns > {_STRETCH}) turns = {_STRETCH};"
        yield self.spell(self.loop.code[1], self.labels)
        made = (line.out for line in self.loop.lines)
        yield "".join(f"{text.TYPES[x.kind]} {x}; " for x in made if isinstance(x, Local))
        yield from self._before()
        turns = ["for (i64 turn = 0; turn < turns; turn++) {", *self._turn(), "}"]
        yield from self._undoable(self.late, turns) if self.late else turns
        yield f"fuel -= turns; {name}_pause = 1; goto {name}; }}"
        yield f"{name}_refused: {name}_resume = (u64){counter} + {name}_pause;"
        yield f"{name}_pause += {name}_pause < 1 << 20 ? {name}_pause : 0;"
        yield f"{name}_careful: if ({counter} >= {name}_resume) goto {name};"
        yield from careful({**self.labels, self.top: f"{name}_careful"})

    def variables(self) -> str:
        """The turn at which the fast copy is tried again, and how long it is left next time."""
        return f"i64 {self.name}_resume, {self.name}_pause = 1;"
