"""Writes a loop of the baseline again, with each read and check done as seldom as it can be.

Registers are assigned once here, but where paths meet. Each kind of memory has a *state*, which
is replaced whenever that kind changes and counts as an operand of all that read it. An operation
is then dropped if the path has done it before, and otherwise goes before the outermost loop in
which none of its operands changes.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Sequence
from typing import Any, NamedTuple

from ..._cfast.machine.procedure import StubKind
from ..regions.language import OPERATIONS, Builder, Code, Instruction, Label, Register, Request
from ..scalars.integers import LARGEST
from . import effects
from .nests import Loop, Node
from .program import Point

_MOST_KNOWN = 400
_AS_BRANCHES = {"require": "jump_unless", "require_not": "jump_if"}
_PROTECT_NO_READ = {"check_d", "check_f", "require", "require_not", "require_finite"}
_TESTS = {"require_less": "less_i", "require_equal": "equal_i", "require_unequal": "not_equal_i"}


class Exit(NamedTuple):
    """`lesson` says what to do otherwise if it is taken often, and is None if that is normal."""

    point: Point
    values: tuple[Register, ...]
    lesson: Hashable


STALE, NEW_CODE = "releases run finalisers", "the baseline has grown"


class _Scope:
    """A loop that is being written. What is hoisted out of it goes to `before`."""

    def __init__(self, loop: Loop | None, outer: _Scope | None) -> None:
        self.loop, self.outer = loop, outer
        self.depth: int = outer.depth + 1 if outer else 0
        self.is_open, self.hoists = True, True
        self.before: Code = []
        self.known: dict[tuple[Any, ...], Register] = {}
        self.entry: dict[Register, Register] = {}  # the values with which it is entered
        self.carried: dict[Register, Register] = {}
        self.top = Label()
        self.only_cleared: set[Hashable] = set()


class _Path(NamedTuple):
    values: dict[Register, Register]  # for those of the baseline
    known: dict[tuple[Any, ...], Register]
    states: dict[Hashable, Register]
    fences: dict[int, int]  # what may rest on a check at one depth stays as deep as that is

    def copy(self, live: Sequence[Register]) -> _Path:
        known = self.known
        known = dict(list(known.items())[-_MOST_KNOWN:] if len(known) > _MOST_KNOWN else known)
        return _Path({x: self.values[x] for x in live}, known, dict(self.states), dict(self.fences))


class _Edge(NamedTuple):
    path: _Path
    code: Code  # to which the moves and the jump are yet to be added


class Optimiser:
    """`code` begins with the values of `inputs`, which are those that the head's point has live."""

    def __init__(self, loop: Loop, is_cyclic: bool, lessons: Container[Hashable]) -> None:
        self.lessons, self.builder = lessons, Builder(Label)
        self.exits: dict[Exit, Label] = {}
        self._chunks: list[Code] = []
        self._has_released = False
        self._edges: dict[Node, list[_Edge]] = {}
        self._inside = set(loop.nodes())
        self._heads: dict[Node, _Scope] = {}
        self._scope = self._outermost = _Scope(None, None)
        self._homes: dict[Register, _Scope] = {}  # where each register is assigned
        self._first_state = Register("i", -1)
        self.inputs = [self.builder.register(each.kind) for each in loop.head.point.live]
        path = _Path(dict(zip(loop.head.point.live, self.inputs, strict=True)), {}, {}, {})
        self._loop(loop, path, is_cyclic)
        self.code = [line for chunk in self._chunks for line in chunk]
        for number, (way_out, label) in enumerate(self.exits.items()):
            reads = Request(None, way_out.values)
            leave = Instruction("leave", None, (self.builder.constant(number),), None, reads)
            self.code += [label, leave]

    # Registers and states

    def _new(self, kind: str, scope: _Scope | None = None) -> Register:
        self._homes[register := self.builder.register(kind)] = scope or self._scope
        return register

    def _mark(self, scope: _Scope | None = None) -> Register:
        """Stands for a state, or for a check that has been made. It has no slot."""
        self._homes[mark := Register("i", -1)] = scope or self._scope
        return mark

    def _depth(self, register: Register) -> int:
        scope = self._homes.get(register, self._outermost)
        while not scope.is_open:
            scope = scope.outer  # type: ignore[assignment]
        return scope.depth

    def _value(self, path: _Path, register: Register) -> Register:
        if register.value is not None:
            return self.builder.constant(register.value, register.kind)
        return (
            path.values[register]
            if register.start is None
            else self.builder.address(register.start)
        )

    def _change(self, path: _Path, kinds: Sequence[Hashable]) -> None:
        for kind in kinds:
            path.states[kind] = self._mark()

    # Paths

    def _exit(self, point: Point, values: dict[Register, Register], lesson: Hashable) -> Label:
        way_out = Exit(point, tuple(values[register] for register in point.live), lesson)
        return self.exits.setdefault(way_out, Label())

    def _move(self, code: Code, moves: Sequence[tuple[Register, Register]], label: Label) -> None:
        self.builder.code = code
        self.builder.move_all(moves)
        code.append(Instruction("jump", None, (), label))

    def _follow(self, node: Node, point: Point, path: _Path, code: Code) -> None:
        """End this code with a jump."""
        target = node.targets.get(point)
        if target is None or target not in self._inside:
            code.append(
                Instruction("jump", None, (), self._exit(point, path.values, _lesson(point)))
            )
        elif (scope := self._heads.get(target)) and scope.is_open:
            self._move(code, [(to, path.values[x]) for x, to in scope.carried.items()], scope.top)
        else:
            self._edges.setdefault(target, []).append(_Edge(path.copy(point.live), code))

    def _meet(self, node: Node) -> _Path | None:
        if not (edges := self._edges.pop(node, None)):
            return None
        first, *others = (edge.path for edge in edges)
        differing = [
            x for x, y in first.values.items() if any(z.values[x] is not y for z in others)
        ]
        met, label = {register: self._new(register.kind) for register in differing}, Label()
        for path, code in edges:
            self._move(code, [(to, path.values[register]) for register, to in met.items()], label)
        self._chunks += [code for _, code in edges if code.is_aside]  # type: ignore[attr-defined]
        self._chunks.append(_Chunk([label]))
        first.values.update(met)
        for other in others:
            for key in [key for key, x in first.known.items() if other.known.get(key) is not x]:
                del first.known[key]
            kinds = first.states.keys() | other.states.keys()
            self._change(
                first, [x for x in kinds if first.states.get(x) is not other.states.get(x)]
            )
            for depth, fence in other.fences.items():
                first.fences[depth] = max(fence, first.fences.get(depth, 0))
        return first

    def _loop(self, loop: Loop, path: _Path, is_cyclic: bool = True) -> None:
        lines = [line for node in loop.nodes() for line in node.point.code]
        assigned = {line.out for line in lines}
        scope = self._heads[loop.head] = _Scope(loop, self._scope)
        scope.entry, scope.hoists, self._scope = dict(path.values), is_cyclic, scope
        scope.carried = {x: self._new(x.kind) for x in path.values if x in assigned}
        changed = {kind for line in lines if line.name != "clear" for kind in effects.changes(line)}
        cleared = {kind for line in lines if line.name == "clear" for kind in effects.changes(line)}
        if loop.head.point not in self.lessons and is_cyclic:
            scope.only_cleared = cleared - changed
        if STALE in self.lessons and any(line.name.startswith(effects.RELEASERS) for line in lines):
            changed.add(effects.EVERYTHING)
        moves: Code = []
        self._move(moves, [(to, path.values[x]) for x, to in scope.carried.items()], scope.top)
        self._chunks += [scope.before, moves, _Chunk([scope.top])]
        path.values.update(scope.carried)
        self._change(path, list((changed | cleared) - scope.only_cleared))
        self._node(loop.head, path, pauses=scope.depth == 1 and bool(loop.inner()))
        for member in loop.members[1:]:
            if (met := self._meet(member.head if isinstance(member, Loop) else member)) is None:
                continue
            if isinstance(member, Loop):
                self._loop(member, met)
            else:
                self._node(member, met)
        scope.is_open, self._scope = False, scope.outer  # type: ignore[assignment]

    # Instructions

    def _node(self, node: Node, path: _Path, pauses: bool = False) -> None:
        *body, last = node.point.code
        code, start = self._chunks[-1], dict(path.values)
        moves: list[Instruction] = []
        for line in body:
            if line.name.startswith("move"):
                moves.append(line)
            elif OPERATIONS[line.name].kind == "effect" and not line.name.startswith("check"):
                self._effect(node, line, path)
            else:
                self._operation(node, line, path)
        for line in moves:
            path.values[line.out] = self._value(path, line.args[0])  # type: ignore[index]
        assert isinstance(last.label, Point)
        target = last.label.current
        if pauses:
            code.append(
                Instruction("require_unpaused", None, (), self._exit(node.point, start, None))
            )
        self._notice_finalisers(body, target, path)
        self._follow(node, target, path, code)

    def _notice_finalisers(self, body: Sequence[Instruction], target: Point, path: _Path) -> None:
        """Freeing an object may have run any code. That is so rare that the unit is left then."""
        releases = any(line.name.startswith(effects.RELEASERS) or line.request for line in body)
        runs_python = any(effects.EVERYTHING in effects.changes(line) for line in body)
        if runs_python or (releases and STALE in self.lessons):
            self._change(path, [effects.EVERYTHING])
            name, lesson = "refresh", None
        elif releases and self._has_released:
            name, lesson = "require_fresh", STALE
        else:
            return
        self._chunks[-1].append(
            Instruction(name, None, (), self._exit(target, path.values, lesson))
        )
        self._has_released = False

    def _label(self, node: Node, line: Instruction, path: _Path) -> Label | None:
        if not isinstance(line.label, Point):
            return None
        point = line.label.current
        if node.targets.get(point) not in self._inside:
            return self._exit(point, path.values, _lesson(point))
        aside = _Chunk([label := Label()], is_aside=True)
        self._follow(node, point, path, aside)
        return label

    def _effect(self, node: Node, line: Instruction, path: _Path) -> None:
        if line.name == "clear" and not (line := self._needed_part(line, path)):  # type: ignore[assignment]
            return
        args = tuple(self._value(path, arg) for arg in line.args)
        request = line.request
        if request:
            request = request._replace(reads=[self._value(path, x) for x in request.reads])
        given = path.known.get(self._peek(path, args[1])) if line.name == "give" else None
        self._change(path, effects.changes(line))
        out = line.out and self._new(line.out.kind)
        self._chunks[-1].append(
            Instruction(line.name, out, args, self._label(node, line, path), request)
        )
        self._has_released |= line.name.startswith(effects.RELEASERS) or bool(request)
        if line.out and out:
            path.values[line.out] = out
        if content := (args[1] if line.name == "assign" else given or out):
            path.known[self._peek(path, args[0])] = content
        emptied = (
            effects.changes(line)[line.name == "give" :] if line.name in ("give", "clear") else ()
        )
        for kind in emptied:
            path.known["empty", kind, path.states[kind]] = self._first_state

    def _peek(self, path: _Path, cell: Register) -> tuple[Any, ...]:
        return "peek", cell, path.states.get(effects.cell(cell.value), self._first_state)

    def _needed_part(self, line: Instruction, path: _Path) -> Instruction | None:
        """Of a `clear`. A cell that a loop never fills need only be empty as it begins."""
        needed = []
        for kind in effects.changes(line):
            scope, key = self._scope, ("empty", kind, path.states.get(kind))
            while scope.outer and kind in scope.outer.only_cleared:
                scope = scope.outer
            if kind in scope.only_cleared and key not in path.known and kind not in scope.known:
                assert scope.loop is not None
                head = scope.loop.head.point
                cell, label = self.builder.constant(kind[1]), self._before(scope, head)  # type: ignore[index]
                scope.before.append(Instruction("require_empty", None, (cell,), label))
                scope.known[kind] = cell  # type: ignore[index]
            elif kind not in scope.only_cleared and key not in path.known:
                needed.append(kind[1])  # type: ignore[index]
        if not needed:
            return None
        return line._replace(
            args=tuple(map(self.builder.constant, (needed[0], needed[-1] - needed[0] + 1)))
        )

    def _before(self, scope: _Scope, lesson: Point) -> Label:
        """The exit for a check that fails before a loop. The baseline then takes a turn."""
        assert scope.loop is not None
        return self._exit(scope.loop.head.point.past_turn, scope.entry, lesson)

    def _operation(self, node: Node, line: Instruction, path: _Path) -> None:
        args = tuple(self._value(path, arg) for arg in line.args)
        states = [path.states.get(kind, self._first_state) for kind in effects.reads(line)]
        key = (line.name, *(args[:2] if line.name == "entry" else args), *states)
        natural = max(map(self._depth, args), default=0)
        found, scope = path.known.get(key), self._scope
        while found is None and scope.outer:
            found, scope = scope.known.get(key), scope.outer
        if found is None and not states and all(arg.value is not None for arg in args):
            found = self.builder.folded(line.name, args)
        if found is None:
            depth = max([natural, *map(self._depth, states)])
            depth = max([depth, *(x for at, x in path.fences.items() if at <= depth)])
            found = self._place(node, line, path, args, key, depth)
        if line.out:
            path.values[line.out] = found
        elif (placed := self._depth(found)) > natural and line.name not in _PROTECT_NO_READ:
            path.fences[natural] = max(placed, path.fences.get(natural, 0))

    def _place(
        self, node: Node, line: Instruction, path: _Path, args: Any, key: Any, depth: int
    ) -> Register:
        scope, left = self._scope, None
        may_move = node.point not in self.lessons and not line.name.startswith("check")
        is_a_choice = isinstance(line.label, Point) and not _lesson(line.label.current)
        if may_move and (not is_a_choice or OPERATIONS[line.name].is_on_objects):
            while scope.depth > depth and scope.hoists:
                scope, left = scope.outer, scope  # type: ignore[assignment]
        out = self._new(line.out.kind, scope) if line.out else None
        result = out or self._mark(scope)
        if left is None:
            label = self._label(node, line, path)
            is_branch = node.targets.get(line.label and line.label.current) in self._inside  # type: ignore[attr-defined, arg-type, operator]
            written = Instruction(line.name, out, args, label)
            self._chunks[-1] += (
                self._as_branch(written) if is_branch or self._follows_turn() else [written]
            )
            path.known[key] = result
        else:
            left.before.append(
                Instruction(line.name, out, args, line.label and self._before(left, node.point))
            )
            left.known[key] = result
        return result

    def _follows_turn(self) -> bool:
        lines = (
            x
            for chunk in self._chunks[:-3:-1]
            for x in reversed(chunk)
            if x.name not in ("", "jump")
        )
        return next(lines, Label()).name == "turn"

    def _as_branch(self, line: Instruction) -> Code:
        """In the forms that the writer of C knows how to turn into vector code."""
        name, args = line.name, line.args
        if name == "require_less" and self._follows_turn():
            return [line._replace(name="jump_unless_less")]
        if name == "require_between" and args[2].value == LARGEST:
            test, args = "less_equal_i", (args[1], args[0])
        elif not (test := _TESTS.get(name, "")):
            return [line._replace(name=_AS_BRANCHES.get(name, name))]
        result = self._new("i")
        return [
            Instruction(test, result, args),
            Instruction("jump_unless", None, (result,), line.label),
        ]


class _Chunk(list[Instruction | Label]):
    """One that `is_aside` is not among the chunks until the paths that it leads to meet."""

    def __init__(self, lines: Code, is_aside: bool = False) -> None:
        super().__init__(lines)
        self.is_aside = is_aside


def _lesson(point: Point) -> Hashable:
    """NEW_CODE if no run has gone on from this way out so far."""
    if point.code[0].name == "clear" and isinstance(label := point.code[-1].label, Point):
        point = label.current if all(x.name == "clear" for x in point.code[:-1]) else point
    return NEW_CODE if point.stub and point.stub.kind == StubKind.MISS else None
