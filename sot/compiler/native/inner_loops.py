"""A second, faster copy of each innermost counted loop, which runs it a stretch at a time.

An index that is linear in the counter is in range throughout a stretch if it is at both ends, so
its checks move in front. If only floating-point checks remain, they wait for the end of the
stretch, which lets the C compiler use vectors: a stretch that fails is undone, and run again by the
careful copy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..regions.language import Instruction, Label, Register
from . import text
from .analysis import PRODUCTS, SUMS, InnerLoop

_STRETCH, _SHORTEST, _MAX_STORES = 512, 4, 8
_UNCHECKED = {**SUMS, **PRODUCTS, "index": "move_i"}
_CAN_WAIT = {
    "check_d": "flaws_d |= flaw_d({0});",
    "check_f": "flaws_f |= flaw_f({0});",
    "require": "failures |= !{0};",
    "require_equal_if": "failures |= ({0} != {1}) & ({2} != 0);",
}
_EXTREMES = ("smaller_i", "larger_i")
_ONE = Register("i", -1, 1)

Spell = Callable[[Instruction | Label, Mapping[Label, str]], str]
Names = Callable[[Register], str]


def _address(access: Instruction, names: Names) -> str:
    return f"((char *){names(access.args[0])} + {names(access.args[1])})"


def _place(access: Instruction, names: Names = text.name) -> str:
    return f"*({text.STORED[access.name[-2:]]} *){_address(access, names)}"


def _unchecked(line: Instruction, names: Names = text.name) -> str:
    return text.spell(line._replace(name=_UNCHECKED[line.name]), "", names) if line.out else ""


class Stretches:
    def __init__(self, loop: InnerLoop, labels: Mapping[Label, str], spell: Spell) -> None:
        self.loop, self.labels, self.spell = loop, labels, spell
        top = loop.code[0]
        assert isinstance(top, Label)
        self.top, self.careful = top, f"{labels[top]}_careful"
        self.moving = sorted(
            {*loop.counters, *(x for line in loop.linear for x in line.writes)},
            key=lambda register: register.number,
        )
        self.relays = loop.relays()
        self.stores = [line for line in loop.lines if line.name.startswith("store")]
        rest = [line for line in loop.body if line not in loop.fixed and line not in loop.linear]
        self.checks_wait = (
            all(line.name and (not line.label or line.name in _CAN_WAIT) for line in rest[:-1])
            and any(line.name in _CAN_WAIT for line in rest)
            and all(map(loop.is_regular, self.stores))
            and len(self.stores) <= _MAX_STORES
        )

    def _names(self, suffix: str) -> Names:
        return lambda x: f"{x}_{suffix}" if x in self.moving else text.name(x)

    def _at_turn(self, turn: str, suffix: str, checks: bool = True) -> Iterator[str]:
        """The linear lines for one turn of the stretch, into registers of their own."""
        names = self._names(suffix)
        yield "".join(f"i64 {names(x)}; " for x in self.moving)
        yield "".join(f"{names(x)} = (u64){x} + {turn}; " for x in self.loop.counters)
        for line in self.loop.linear:
            if not checks:
                yield _unchecked(line, names)
            elif line.name == "index":  # one that counts from the end is not linear
                index, size = map(names, line.args)
                yield f"if ((u64){index} >= (u64){size}) goto {self.careful};"
                yield _unchecked(line, names)
            elif line.name.startswith("checked"):
                yield text.spell(line._replace(args=(*line.args[:2], _ONE)), self.careful, names)
            else:
                yield text.spell(line, self.careful, names)

    def _before(self) -> Iterator[str]:
        yield from (text.spell(line, self.careful) for line in self.loop.fixed)
        yield from self._at_turn("0", "first")
        yield from self._at_turn("turns - 1", "last")
        first, last = self._names("first"), self._names("last")
        for load, _, rivals in self.relays:
            for rival in rivals:
                ends = (_address(x, names) for x in (load, rival) for names in (first, last))
                yield f"if (!lie_apart({', '.join(ends)})) goto {self.careful};"
            yield f"{text.STORED[load.name[-2:]]} {load.out}_relay = {_place(load, first)};"

    def _turn(self, late_checks: list[str]) -> Iterator[str]:
        loop = self.loop
        own = {x: f"{self.labels[x]}_fast" for x in loop.code if isinstance(x, Label)}
        labels, relayed = {**self.labels, **own}, {relay.load.out for relay in self.relays}
        needed, running = loop.needed()
        for line in loop.body:
            if isinstance(line, Label):
                yield self.spell(line, labels)
            elif line in loop.linear:
                yield _unchecked(line)
            elif line.out in relayed:
                yield f"{line.out} = {line.out}_relay;"
            elif line.name in _EXTREMES and (reordered := self._relay_last(line)):
                yield reordered
            elif self.checks_wait and line.name in _CAN_WAIT and line not in loop.fixed:
                holder = line.name.startswith("check") and loop.outlasts(line.args[0], self.relays)
                if holder:
                    name = f"{holder}_relay" if holder in relayed else str(holder)
                    late_checks.append(_CAN_WAIT[line.name].format(name))
                elif line.name.startswith("check") and line.args[0] in needed:
                    late_checks += (f"finish({x});" for x in running)
                    late_checks.append("flaws_d |= -(u64)(has_raised(run) != 0);")
                else:
                    yield _CAN_WAIT[line.name].format(*map(text.name, line.args))
            elif line not in loop.fixed:
                for number, store in enumerate(self.stores):
                    if store is line and self.checks_wait:
                        yield f"old{number}[turn] = {_place(line)};"
                yield self.spell(line, labels)
                for load, store, _ in self.relays:
                    if store is line:
                        yield f"{load.out}_relay = {text.name(line.args[2])};"
        yield f"{own[self.top]}:;"

    def _relay_last(self, line: Instruction) -> str | None:
        """Of three ints or more, compare first those that need not wait for the last turn."""
        relayed, rivals = {relay.load.out for relay in self.relays}, self.loop.rivals_of(line)
        late = [x for x in rivals if relayed & {*self.loop.sources(x, lambda y: len(y.args))}]
        early = [x for x in rivals if x not in late]
        if not late or len(early) < 2:
            return None
        steps = [text.spell(line._replace(args=(*line.writes, x))) for x in (*early[1:], *late)]
        steps.insert(len(early) - 1, f'__asm__("" : "+r"({line.out}));')  # or it is reordered back
        return f"{line.out} = {text.name(early[0])}; {' '.join(steps)}"

    def _undo(self, carried: list[Register]) -> Iterator[str]:
        yield "".join(f"{register} = {register}_before; " for register in carried)
        yield "for (i64 turn = turns; turn--;) {"
        yield from self._at_turn("turn", "then", checks=False)
        for number, store in reversed(list(enumerate(self.stores))):
            yield f"{_place(store, self._names('then'))} = old{number}[turn];"
        yield "}"

    def write(self) -> Iterator[str]:
        loop, name, careful = self.loop, self.labels[self.top], self.careful
        counter, length = map(text.name, loop.code[2].args)
        carried = list(dict.fromkeys(x.out for x in loop.lines if x.out and "move" in x.name))
        late_checks: list[str] = []
        yield f"{name}: {{ i64 turns = {length} - {counter};"
        yield f"if (turns < {_SHORTEST}) goto {careful};"
        yield f"if (turns > {_STRETCH}) turns = {_STRETCH};"
        yield self.spell(loop.code[1], self.labels)
        yield from self._before()
        if self.checks_wait:
            yield f"{text.FLAWS} i64 failures = 0;"
            yield "".join(f"{text.TYPES[x.kind]} {x}_before = {x}; " for x in carried)
            for number, store in enumerate(self.stores):
                yield f"{text.STORED[store.name[-2:]]} old{number}[{_STRETCH}];"
        yield from ("for (i64 turn = 0; turn < turns; turn++) {", *self._turn(late_checks), "}")
        if self.checks_wait:
            yield from dict.fromkeys(late_checks)
            yield f"if (__builtin_expect(failures || ({text.ANY_FLAW} && run->raised(run)), 0)) {{"
            yield from self._undo(carried)
            yield f"run->clear(); goto {careful}; }}"
        yield f"fuel -= turns; goto {name}; }}"
        yield from (self.spell(line, {**self.labels, self.top: careful}) for line in loop.code)
