"""A second, faster copy of each innermost counted loop, which runs it a stretch at a time.

An index that is linear in the counter is in range throughout a stretch if it is at both ends, so
its checks move in front. If only floating-point checks remain, they wait for the end of the
stretch, which lets the C compiler use vectors: a stretch that fails is undone, and run again by the
careful copy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..regions.language import OPERATIONS, Code, Instruction, Label, Register
from . import text

_STRETCH, _SHORTEST, _MAX_STORES = 512, 4, 8
_SUMS = {"plus": "plus", "checked_add": "plus", "minus": "minus", "checked_subtract": "minus"}
_PRODUCTS = {"times": "times", "checked_multiply": "times"}
_UNCHECKED = {**_SUMS, **_PRODUCTS, "index": "move_i"}
_LIMITS = ("index", "require_between", "jump_unless_less")
_CAN_WAIT = {
    "check_d": "flaws_d |= flaw_d({0});",
    "check_f": "flaws_f |= flaw_f({0});",
    "require": "failures |= !{0};",
    "require_equal_if": "failures |= ({0} != {1}) & ({2} != 0);",
}
_STORED = {"i1": "char", "u1": "char", "i2": "short", "u2": "short", "i4": "int", "u4": "int"}
_STORED |= {"i8": "i64", "f4": "float", "f8": "double"}

Spell = Callable[[Instruction | Label, Mapping[Label, str]], str]


class InnerLoop:
    """`code` is its top, its turn, its test and its body."""

    def __init__(self, code: Code) -> None:
        self.code, self.body = code, code[3:]
        self.lines = [line for line in self.body if isinstance(line, Instruction)]
        self.assigned = {line.out for line in self.lines}
        self.counters = self._find_counters()
        self.fixed: list[Instruction] = []  # the same on every turn
        self.linear: list[Instruction] = []
        self._sort_lines()

    @staticmethod
    def at(code: Code, index: int) -> InnerLoop | None:
        if [line.name for line in code[index : index + 3]] != ["", "turn", "jump_unless_less"]:
            return None
        end = max((i for i, line in enumerate(code) if line.label is code[index]), default=0)
        names = {line.name for line in code[index + 2 : end]}
        if end < index or code[end].name != "jump" or names & {"turn", "serve", "allocate"}:
            return None
        loop = InnerLoop(code[index : end + 1])
        counter, length = code[index + 2].args
        return loop if counter in loop.counters and length not in loop.assigned else None

    def _find_counters(self) -> list[Register]:
        """The registers that every way back to the top adds 1 to."""
        makers = {line.out: line for line in self.lines}
        moves: dict[Register, list[Register]] = {}
        for line in self.lines:
            if line.name == "move_i" and line.out:
                moves.setdefault(line.out, []).append(line.args[0])

        def is_next(register: Register, counter: Register) -> bool:
            line = makers.get(register)
            is_sum = line is not None and _SUMS.get(line.name) == "plus"
            return (
                is_sum and line is not None and line.args[0] is counter and line.args[1].value == 1
            )

        ways_back = sum(line.label is self.code[0] for line in self.lines)
        ends_turn = self._moves_before_jumps_back()
        return [
            counter
            for counter, sources in moves.items()
            if ends_turn.count(counter) == len(sources) == ways_back
            and all(is_next(source, counter) for source in sources)
        ]

    def _moves_before_jumps_back(self) -> list[Register | None]:
        found: list[Register | None] = []
        run: list[Register | None] = []
        for line in self.body:
            if line.name == "jump" and line.label is self.code[0]:
                found += run
            run = [*run, line.out] if line.name.startswith("move") else []
        return found

    def _sort_lines(self) -> None:
        """Of the lines that every turn runs. The others' checks may be of what is never reached."""
        moving, same = set(self.counters), set()
        skipped_to: set[Label | None] = set()
        inside = {line for line in self.code if isinstance(line, Label)}
        for line in self.body:
            if isinstance(line, Label):
                skipped_to.discard(line)
                continue
            if line.label in inside:
                skipped_to.add(line.label)
                continue
            is_same = [x not in self.assigned or x in same for x in line.args]
            if (skipped_to and line.label) or any(x.kind != "i" for x in line.args):
                continue
            if not all(stays or x in moving for x, stays in zip(line.args, is_same, strict=True)):
                continue
            if all(is_same) and OPERATIONS[line.name].kind == "pure":
                self.fixed.append(line)
                same.add(line.out)
            elif (
                line.name in _SUMS
                or (line.name in _PRODUCTS and any(is_same[:2]))
                or (line.name in _LIMITS and all(is_same[1:]))
            ):
                self.linear.append(line)
                moving.update(line.writes)

    def _at_turn(self, turn: str, careful: str | None) -> Iterator[str]:
        """The linear lines for one turn of the stretch, into registers of their own."""
        own = {*self.counters, *(line.out for line in self.linear if line.out)}

        def names(register: Register) -> str:
            return f"{register}_" if register in own else text.name(register)

        yield "".join(f"i64 {x}_; " for x in sorted(own, key=lambda x: x.number))
        yield "".join(f"{counter}_ = (u64){counter} + {turn}; " for counter in self.counters)
        for line in self.linear:
            if careful is None:
                yield self._unchecked(line, names)
            elif line.name == "index":  # one that counts from the end is not linear
                index, size = map(names, line.args)
                yield f"if ((u64){index} >= (u64){size}) goto {careful}; {line.out}_ = {index};"
            elif line.name.startswith("checked"):
                yield text.spell(line._replace(args=(*line.args[:2], _ONE)), careful, names)
            else:
                yield text.spell(line, careful, names)

    def _unchecked(self, line: Instruction, names: Callable[[Register], str] = text.name) -> str:
        return text.spell(line._replace(name=_UNCHECKED[line.name]), "", names) if line.out else ""

    def _stores_if_checks_can_wait(self, rest: Code) -> list[Instruction] | None:
        known = {line.out for line in (*self.fixed, *self.linear)} | {*self.counters}
        stores = [x for x in rest if isinstance(x, Instruction) and x.name.startswith("store")]
        places = (register for store in stores for register in store.args[:2])
        is_straight = all(x.name and (not x.label or x.name in _CAN_WAIT) for x in rest[:-1])
        is_regular = all(x in known or x not in self.assigned for x in places)
        has_checks = any(line.name in _CAN_WAIT for line in rest)
        return (
            stores
            if is_straight and is_regular and has_checks and len(stores) <= _MAX_STORES
            else None
        )

    def _undo(self, stores: list[Instruction], carried: list[Register]) -> Iterator[str]:
        yield "".join(f"{register} = {register}_before; " for register in carried)
        yield "for (i64 turn = turns; turn--;) {"
        yield from self._at_turn("turn", None)
        own = {*self.counters, *(line.out for line in self.linear)}
        for number, store in reversed(list(enumerate(stores))):
            yield f"{_place(store, own)} = old{number}[turn];"
        yield "}"

    def write(self, labels: Mapping[Label, str], spell: Spell) -> Iterator[str]:
        top, (counter, length) = self.code[0], self.code[2].args
        assert isinstance(top, Label)
        name, careful = labels[top], f"{labels[top]}_careful"
        fast = {**labels, **{x: f"{labels[x]}_fast" for x in self.code if isinstance(x, Label)}}
        fixed, linear = ({id(line) for line in lines} for lines in (self.fixed, self.linear))
        rest = [line for line in self.body if id(line) not in fixed | linear]
        stores = self._stores_if_checks_can_wait(rest)
        carried = list(dict.fromkeys(x.out for x in self.lines if x.out and "move" in x.name))

        yield f"{name}: {{ i64 turns = {text.name(length)} - {counter};"
        yield f"if (turns < {_SHORTEST}) goto {careful};"
        yield f"if (turns > {_STRETCH}) turns = {_STRETCH};"
        yield spell(self.code[1], labels)
        yield from (text.spell(line, careful) for line in self.fixed)
        for turn in ("0", "turns - 1"):
            yield from ("{", *self._at_turn(turn, careful), "}")
        if stores is not None:
            yield f"{text.FLAWS} i64 failures = 0;"
            yield "".join(f"{text.TYPES[x.kind]} {x}_before = {x}; " for x in carried)
            yield "".join(
                f"{_STORED[x.name[-2:]]} old{i}[{_STRETCH}]; " for i, x in enumerate(stores)
            )
        yield "for (i64 turn = 0; turn < turns; turn++) {"
        for line in self.body:
            if id(line) in fixed or isinstance(line, Label):
                yield spell(line, fast) if isinstance(line, Label) else ""
            elif id(line) in linear:
                yield self._unchecked(line)
            elif stores is not None and line.name in _CAN_WAIT:
                yield _CAN_WAIT[line.name].format(*map(text.name, line.args))
            else:
                for number in (i for i, store in enumerate(stores or ()) if store is line):
                    yield f"old{number}[turn] = {_place(line, set())};"
                yield spell(line, fast)
        yield f"{fast[top]}:; }}"
        if stores is not None:
            yield f"if (__builtin_expect(failures || ({text.ANY_FLAW} && run->raised(run)), 0)) {{"
            yield from self._undo(stores, carried)
            yield f"goto {careful}; }}"
        yield f"fuel -= turns; goto {name}; }}"
        yield from (spell(line, {**labels, top: careful}) for line in self.code)


_ONE = Register("i", -1, 1)


def _place(store: Instruction, own: set[Register | None]) -> str:
    address, offset = (f"{x}_" if x in own else text.name(x) for x in store.args[:2])
    return f"*({_STORED[store.name[-2:]]} *)((char *){address} + {offset})"
