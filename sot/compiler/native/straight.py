"""Rewrites a turn of a counted loop as one run of lines, which a C compiler can give to vectors.

Brief loops inside it are unrolled. Both arms of a branch are computed and one result is selected,
so a check may now fail where the original would not. The original is there to fall back on.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ..._errors import Unsupported
from ..regions.flow import SUMS, Makers, makers_in
from ..regions.language import OPERATIONS, Builder, Code, Instruction, Label, Register
from .analysis import BRANCHES, CALLS, sources

_MAX_LINES = 600
_MAX_GUESSES = 24  # what may be computed in vain on a turn, in additions
_COSTS = {"plus": 0, "minus": 0, "times": 0, "index": 0, "divide": 6, "sqrt": 6}

_Place = tuple[str, Register, Register]  # a store's name, base and offset


class Local(Register):
    """It has no slot."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"s{self.number}"


class _Builder(Builder):
    def register(self, kind: str = "i", value: Any = None) -> Register:
        self.registers.append(Local(kind, len(self.registers), value))
        return self.registers[-1]


class _Path(NamedTuple):
    taken: Register
    values: dict[Register, Register]  # what stands for each of the original's
    stores: list[tuple[_Place, Register]]  # put off, in case that the other arm has the same


class Straight(NamedTuple):
    code: Code
    guesses: bool  # whether it computes floats that the original may not


class _Straightener:
    def __init__(self, code: Code, carried: set[Register], all_makers: Makers) -> None:
        self.code, self.carried, self.all_makers = code, carried, all_makers
        self.makers = makers_in(code)
        self.places = {x: i for i, x in enumerate(code) if isinstance(x, Label)}
        self.ends = {x.label: i for i, x in enumerate(code)}
        self.b = _Builder(Label)
        self.waiting: dict[tuple[float, int], list[_Path]] = {}  # by when, and where, they go on
        self.sums: dict[tuple[Register, Register], Instruction] = {}  # by condition and result
        self.replaced: set[Register | None] = set()
        self.steps, self.cost, self.guesses = 0, 0, False

    def run(self) -> Straight:
        self._follow(_Path(self.b.one, {}, []), 3)
        while True:
            when, place = min(self.waiting)
            path = self._meet(self.waiting.pop((when, place)))
            if not place:
                break
            self._follow(path, place)
        self._flush(path)
        self.b.move_all([(x, value) for x, value in path.values.items() if x in self.carried])
        code = [*self.code[:3], *self._without_unused(), self.code[-1]]
        return Straight(code, self.guesses)

    def _value(self, path: _Path, x: Register) -> Register:
        return path.values.get(x, x) if x.value is None else self.b.constant(x.value, x.kind)

    def _follow(self, path: _Path, start: int) -> None:
        for place, line in enumerate(self.code[start:], start):
            self.steps += 1
            if self.steps > _MAX_LINES or self.cost > _MAX_GUESSES:
                raise Unsupported("the turn is too long")
            if isinstance(line, Label):
                if place == start:
                    continue
                return self._wait(path, line, place)
            args = [self._value(path, x) for x in line.args]
            if line.name == "turn":
                test = self.code[place + 1]
                if None in (self._value(path, x).value for x in test.args) or len(test.args) != 2:
                    raise Unsupported("a loop inside has no fixed length")
            elif line.name in BRANCHES or line.label in self.places:
                jumps = self._test(line, args)
                if jumps.value != 0:
                    self._flush(path) if jumps.value is None else None
                    self._wait(self._narrowed(path, jumps), line.label, place)
                    if jumps.value:
                        return None
                    path = self._narrowed(path, self.b.emit("equal_i", jumps, 0))
            else:
                self._compute(path, line, args)
        return None

    def _test(self, line: Instruction, args: list[Register]) -> Register:
        """Whether it jumps, as 0 or 1."""
        if line.name == "jump":
            return self.b.one
        if line.name == "jump_unless_less":
            return self.b.emit("less_equal_i", args[1], args[0])
        if line.name not in BRANCHES or self._may_ask_for_a_type(line.args[0]):
            raise Unsupported("the branch has to stay")
        return self.b.emit("not_equal_i" if line.name == "jump_if" else "equal_i", args[0], 0)

    def _may_ask_for_a_type(self, test: Register) -> bool:
        """Where a variable is not an array, the registers for its address hold anything."""
        lines = [self.all_makers.get(x) for x in sources(self.all_makers, test)]
        return any(
            line.name == "equal_i"
            and line.args[1].value is not None
            and getattr(self.all_makers.get(line.args[0]), "name", "select_i") == "select_i"
            for line in lines
            if line
        )

    def _narrowed(self, path: _Path, test: Register) -> _Path:
        if test.value:
            return path
        taken = test if path.taken is self.b.one else self.b.emit("and", path.taken, test)
        return _Path(taken, dict(path.values), [])

    def _wait(self, path: _Path, label: Any, here: int) -> None:
        if label not in self.places:
            raise Unsupported("a path leaves the loop")
        place = self.places[label]
        when = place if place >= here else self.ends[label] + 0.5
        self.waiting.setdefault((when, place), []).append(path)

    def _meet(self, paths: list[_Path]) -> _Path:
        b, met = self.b, paths.pop()
        for path in paths:
            if [place for place, _ in path.stores] != [place for place, _ in met.stores]:
                self._flush(path)
                self._flush(met)
            pairs = zip(path.stores, met.stores, strict=True)
            stores = [(at, self._select(path.taken, x, y)) for (at, x), (_, y) in pairs]
            values = met.values | path.values
            for x in values:
                if x in self.carried or (x in path.values and x in met.values):
                    values[x] = self._join(x, path, met)
            met = _Path(b.emit("or", path.taken, met.taken), values, stores)
        return met if self.waiting else met._replace(taken=b.one)

    def _select(self, test: Register, yes: Register, no: Register) -> Register:
        return self.b.emit(f"select_{yes.kind}", test, yes, no)

    def _join(self, x: Register, path: _Path, other: _Path) -> Register:
        """A total that grows on some turns only is easier on vectors if it grows by 0 on others."""
        for grown, kept in ((path, other), (other, path)):
            line = self.sums.get((grown.taken, self._value(grown, x)))
            if line and line.args[0] is self._value(kept, x):
                self.replaced.add(line.out)
                total, step, *rest = line.args
                step = self._select(grown.taken, step, self.b.zero)
                return self.b.emit(line.name, total, step, *rest)
        return self._select(path.taken, self._value(path, x), self._value(other, x))

    def _without_unused(self) -> Code:
        kept, used = [], set(self.carried)
        for line in reversed(self.b.code):
            is_check = line.label and line.out not in self.replaced
            if is_check or not line.out or line.out in used or line.name.startswith("dot"):
                kept.append(line)
                used.update(line.args)
        return kept[::-1]

    def _flush(self, path: _Path) -> None:
        for (name, base, offset), value in path.stores:
            condition = () if path.taken is self.b.one else (path.taken,)
            self.b.emit(name, base, offset, value, *condition)
        path.stores.clear()

    def _compute(self, path: _Path, line: Instruction, args: list[Register]) -> None:
        b, name = self.b, line.name
        if name.startswith("move"):
            path.values[line.writes[0]] = args[0]
            return
        if name.startswith("store"):
            path.stores.append(((name, args[0], args[1]), args[2]))
            return
        if OPERATIONS[name].kind != "pure" and not name.startswith("check"):
            self._flush(path)
        if path.taken is not b.one:
            self.cost += _MAX_GUESSES + 1 if name.startswith(CALLS) else 0
            self.cost += _COSTS.get(name.removesuffix("_d").removesuffix("_f"), 1)
            self.guesses |= any(x.kind != "i" for x in args)
            if name.startswith("check_"):
                args = [self._select(path.taken, args[0], b.constant(0, args[0].kind))]
            elif name == "require" and {x.kind for x in sources(self.makers, line.args[0])} > {"i"}:
                args = [self._select(path.taken, args[0], b.one)]  # as for a guarded division
        size, result = len(b.code), b.emit(name, *args)
        self.replaced.discard(result)
        if name in SUMS and args[0] in self.carried and len(b.code) > size:
            self.sums[path.taken, result] = line._replace(out=result, args=tuple(args))
        elif name in SUMS:  # another path has it too
            self.sums = {key: x for key, x in self.sums.items() if x.out is not result}
        if line.out:
            path.values[line.out] = result


def straighten(code: Code, carried: set[Register], all_makers: Makers) -> Straight | None:
    """`code` goes from the loop's top to its last jump back. `carried` outlives a turn."""
    try:
        return _Straightener(code, carried, all_makers).run()
    except Unsupported:
        return None
