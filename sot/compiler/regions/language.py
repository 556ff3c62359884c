"""The language of a loop region: registers, labels, and the operations of `operations.inc`.

A register is assigned in one place, except those that `move` sets where paths meet.
"""

from __future__ import annotations

import collections
import operator
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ..._cfast.machine import machine
from ..._errors import Unsupported

MAX_REGISTERS = 60_000
_MOST_KNOWN = 600
_FORMATS = {"i": "q", "d": "d", "f": "f4x"}


class Operation(NamedTuple):
    code: int
    kind: str  # pure, read or effect
    body: str
    result: str | None  # the kind of register that it sets
    jumps: bool
    is_on_objects: bool
    is_shared: bool  # whether one result serves for equal operands, until memory is written
    reads_memory: bool
    writes_memory: bool


_FIRST_ON_OBJECTS = [name for name, *_ in machine.operations()].index("peek")
_RESULT = re.compile(r"OUT\.(\w)")


def _operation(code: int, name: str, kind: str, body: str) -> Operation:
    result = _RESULT.search(body)
    return Operation(
        *(code, kind, body, result and result[1], "JUMP" in body, code >= _FIRST_ON_OBJECTS),
        is_shared=kind == "pure" or name.startswith(("load", "check_")),
        reads_memory=kind == "read" or name.startswith(("dot", "search")),
        writes_memory=name.startswith(("store", "take")),
    )


OPERATIONS = {each[0]: _operation(code, *each) for code, each in enumerate(machine.operations())}
ENDS_A_PATH = ("jump", "leave")
SERVED = ("serve", "share")
_LOADS = {name for name in OPERATIONS if name.startswith("load")}


class Register:
    """Of kind i, d or f. A constant has a `value`. `start` is what its slot holds at first."""

    __slots__ = ("kind", "number", "start", "value")

    def __init__(self, kind: str, number: int, value: Any = None) -> None:
        self.kind, self.number, self.value, self.start = kind, number, value, value

    def __repr__(self) -> str:
        return f"r{self.number}" if self.value is None else repr(self.value)


class Label:
    """A place in the code. It has the fields of an instruction that does nothing."""

    __slots__ = ()
    name, out, args, label = "", None, (), None


class Request(NamedTuple):
    """What `serve` asks for. The work finds its operands, and leaves its results, in slots."""

    work: Any
    reads: Sequence[Register]
    writes: Sequence[Register] = ()


class Instruction(NamedTuple):
    name: str
    out: Register | None
    args: tuple[Register, ...]
    label: Label | None = None
    request: Request | None = None  # a `leave` has one too, for what its exit reads

    @property
    def reads(self) -> Sequence[Register]:
        return (*self.args, *self.request.reads) if self.request else self.args

    @property
    def writes(self) -> Sequence[Register]:
        return (self.out,) if self.out else self.request.writes if self.request else ()


Code = list[Instruction | Label]

_ALWAYS = object()
_FOLDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("plus", "checked_add"), lambda a, b, *_: a + b),
    **dict.fromkeys(("minus", "checked_subtract"), lambda a, b, *_: a - b),
    **dict.fromkeys(("times", "checked_multiply"), lambda a, b, *_: a * b),
    **{"and": operator.and_, "or": operator.or_, "xor": operator.xor},
    **{"equal_i": operator.eq, "not_equal_i": operator.ne},
    **{"less_i": operator.lt, "less_equal_i": operator.le},
    "floor_divide": lambda a, b: a // b if b else None,
    "modulo": lambda a, b: a % b if b else None,
    "power": lambda a, b: a**b if 0 <= b < 64 else None,
    "shift_right": lambda a, b: a >> b if b >= 0 else None,
    "index": lambda a, b: a % b if -b <= a < b else None,
    "slice_bound": lambda a, b, low: max(low, min(a + b if a < 0 else a, b + low)),
    "range_length": lambda a, b, c: len(range(a, b, c)) if c and abs(a - b) < 2**62 else None,
    "require": lambda a: _ALWAYS if a else None,
    "require_not": lambda a: None if a else _ALWAYS,
    "require_less": lambda a, b: _ALWAYS if a < b else None,
    "require_equal": lambda a, b: _ALWAYS if a == b else None,
    "require_between": lambda a, b, c: _ALWAYS if b <= a <= c else None,
    **{
        f"wrap_{sign}{size}": (
            lambda a, half=(sign == "i") << 8 * size - 1, size=size: (a + half) % 256**size - half
        )
        for sign in "iu"
        for size in (1, 2, 4)
    },
}
_UNCHECKED = {"checked_add": "plus", "checked_subtract": "minus"}
_NEUTRAL = {"plus": 0, "checked_add": 0, "or": 0, "times": 1, "checked_multiply": 1}
_MAY_SIMPLIFY = {*_FOLDS, *_NEUTRAL, "require_equal_if", *(f"select_{kind}" for kind in "idf")}
_new = tuple.__new__  # a named tuple's own constructor takes twice as long


class Builder:
    """`failure` gives the label that a checked operation jumps to. New registers follow `older`."""

    def __init__(self, failure: Callable[[], Label], older: Sequence[Register] = ()) -> None:
        self.failure = failure
        self.code: Code = []
        self.registers = list(older)
        self.known: dict[tuple[Any, ...], Register] = {}  # what every path to here has computed
        self.unchecked: dict[Register, None] = {}  # floats that would show an error of NumPy's
        self.reads = 0  # how often memory has been looked at
        self._constants: dict[tuple[str, Any], Register] = {}
        self.zero, self.one = self.constant(0), self.constant(1)

    def register(self, kind: str = "i", value: Any = None) -> Register:
        if (number := len(self.registers)) >= MAX_REGISTERS:
            raise Unsupported("the loop is too long")
        self.registers.append(register := Register(kind, number, value))
        return register

    def constant(self, value: Any, kind: str = "i") -> Register:
        if kind == "i" and (known := self._constants.get((kind, value))):
            return known
        value = (int(value) + 2**63) % 2**64 - 2**63 if kind == "i" else float(value)
        key = kind, value if kind == "i" else struct.pack("d", value)
        if key not in self._constants:
            self._constants[key] = self.register(kind, value)
        return self._constants[key]

    def address(self, value: int) -> Register:
        """It differs between processes, so generated code must not spell it."""
        if (register := self._constants.get(("address", value))) is None:
            register = self._constants["address", value] = self.register()
            register.start = value
        return register

    def modest(self, register: Register) -> Register:
        """Note that it is so far from overflowing that small constants can be added to it."""
        self.known["modest", register] = register
        return register

    def is_modest(self, register: Register) -> bool:
        return ("modest", register) in self.known

    def folded(self, name: str, constants: tuple[Register, ...]) -> Register | None:
        result = _FOLDS[name](*(x.value for x in constants)) if name in _FOLDS else None
        if result is _ALWAYS:
            return self.zero
        return self.constant(result) if result is not None and abs(result) < 2**63 else None

    def _simplified(self, name: str, args: tuple[Register, ...]) -> Register | None:
        values = [arg.value for arg in args]
        if name in _FOLDS and None not in values:
            return self.folded(name, args)
        if name in _NEUTRAL and _NEUTRAL[name] in values[:2]:
            return args[1] if values[0] == _NEUTRAL[name] else args[0]
        if name in ("minus", "checked_subtract") and values[1] == 0:
            return args[0]
        if name in _UNCHECKED and abs(values[1] or 2**31) < 2**31 and self.is_modest(args[0]):
            return self.modest(self.emit(_UNCHECKED[name], *args[:2]))
        if name.startswith("select"):
            test, a, b = args
            if test.value is not None or a is b:
                return a if test.value else b
            for extreme, pair in (("smaller", (a, b)), ("larger", (b, a))):
                if self.known.get((f"less_{a.kind}", *pair)) is test:
                    return self.emit(f"{extreme}_{a.kind}", a, b)  # which needs no branch
        if name == "times" and 0 in values:
            return self.zero
        return self.zero if name.startswith("require_equal") and args[0] is args[1] else None

    def emit(self, name: str, *operands: Register | int) -> Register:
        """Gives the result, or some constant if there is none."""
        args = tuple([x if isinstance(x, Register) else self.constant(x) for x in operands])
        operation = OPERATIONS[name]
        self.reads += operation.reads_memory
        if operation.writes_memory:
            self.forget_memory()
        if is_shared := operation.is_shared:
            found = self.known.get(key := (name, *args))
            if found or (name in _MAY_SIMPLIFY and (found := self._simplified(name, args))):
                return found
        out = self.register(operation.result) if operation.result else None
        label = self.failure() if operation.jumps else None
        self.code.append(_new(Instruction, (name, out, args, label, None)))
        if is_shared:
            self.known[key] = out or self.zero
        if name == "index":
            self.modest(args[0])
        return out or self.zero

    def recently_known(self) -> dict[tuple[Any, ...], Register]:
        """Every branch and store goes through what is known, so a long loop forgets the oldest."""
        if len(self.known) > _MOST_KNOWN:
            self.known = dict(list(self.known.items())[-_MOST_KNOWN // 2 :])
        return self.known

    def forget_memory(self) -> None:
        self.known = {key: x for key, x in self.recently_known().items() if key[0] not in _LOADS}

    def jump(self, name: str, label: Label, *args: Register) -> None:
        if name == "turn":
            self.forget_memory()
        self.code.append(Instruction(name, None, args, label))

    def serve(self, request: Request) -> None:
        self.check_floats()
        self.forget_memory()
        self.reads += 1
        self.code.append(Instruction("serve", None, (), self.failure(), request))

    def move_all(self, moves: Sequence[tuple[Register, Register]]) -> None:
        """Each pair is a destination and a source. All the sources are read first."""
        pending = {to: source for to, source in moves if to is not source}
        readers = collections.Counter(pending.values())
        while pending:
            to = next((to for to in pending if not readers[to]), None)
            if to is None:  # a cycle
                source = next(iter(pending.values()))
                to = self.register(source.kind)
                pending = {a: to if b is source else b for a, b in pending.items()}
                readers[to] = readers.pop(source)
            else:
                source = pending.pop(to)
                readers[source] -= 1
            self.code.append(Instruction(f"move_{to.kind}", to, (source,)))

    def watch(self, result: Register, *carried: Register) -> Register:
        """Have a result checked for NumPy's errors. It shows those of the `carried` too."""
        for operand in carried:
            self.unchecked.pop(operand, None)
        self.unchecked[result] = None
        return result

    def check_floats(self) -> None:
        for register in self.unchecked:
            self.emit(f"check_{register.kind}", register)
        self.unchecked.clear()


def pack_steps(lines: Iterable[Instruction], place: Callable[[Any], int]) -> bytes:
    """As the machine takes them. `place` gives the number of a label's step."""
    return machine.pack_steps(
        [
            (
                OPERATIONS[name].code,
                out.number if out else 0,
                place(label) if label else 0,
                [arg.number for arg in args],
            )
            for name, out, args, label, _ in lines
        ]
    )


def pack_program(
    steps: bytes, registers: Sequence[Register], handover: int = -1
) -> machine.Program:
    formats = "".join([_FORMATS[register.kind] for register in registers])
    starts = [register.start for register in registers]
    slots = struct.pack(f"={formats}", *[0 if x is None else x for x in starts])
    return machine.Program(steps, slots, bytes([x is not None for x in starts]), handover)


def tidy(code: Code) -> Code:
    """Without jumps to jumps, unreachable code, jumps to the next line and unused results."""
    following: dict[Label, Instruction] = {}
    last = Instruction("leave", None, ())
    for line in reversed(code):
        if isinstance(line, Label):
            following[line] = last
        else:
            last = line

    def destination(label: Label) -> Label:
        while (line := following[label]).name == "jump":  # every loop starts with a turn
            assert line.label is not None
            label = line.label
        return label

    code = [
        line._replace(label=destination(line.label))
        if isinstance(line, Instruction) and line.label
        else line
        for line in code
    ]
    while len(shorter := _without_unused(_without_needless_jumps(code))) < len(code):
        code = shorter
    return code


def _without_needless_jumps(code: Code) -> Code:
    targets = {line.label for line in code if isinstance(line, Instruction)}
    kept: Code = []
    is_reached = True
    for line in code:
        if isinstance(line, Label):
            if line in targets:
                if kept and (kept[-1].name, kept[-1].label) == ("jump", line):
                    kept.pop()
                kept.append(line)
                is_reached = True
        elif is_reached:
            kept.append(line)
            is_reached = line.name not in ENDS_A_PATH
    return kept


def _without_unused(code: Code) -> Code:
    makers: dict[Register, list[Instruction]] = {}
    pending: set[Register] = set()
    for line in code:
        if isinstance(line, Instruction):
            if line.out and _is_optional(line):
                makers.setdefault(line.out, []).append(line)
            else:
                pending.update(line.reads)
    while pending:
        for line in makers.pop(pending.pop(), ()):
            pending.update(line.reads)
    return [line for line in code if isinstance(line, Label) or line.out not in makers]


def _is_optional(line: Instruction) -> bool:
    return not line.label and (OPERATIONS[line.name].kind != "effect" or "move" in line.name)


def listing(code: Code) -> str:
    names = {line: f"L{i}" for i, line in enumerate(x for x in code if isinstance(x, Label))}
    lines = []
    for line in code:
        if isinstance(line, Label):
            lines.append(f"{names[line]}:")
            continue
        work = [line.request.work] if line.name in SERVED and line.request else []
        operands = ", ".join(map(str, (*line.args, *work)))
        jump = f" -> {names[line.label]}" if line.label else ""
        lines.append(f"    {f'{line.out} = ' if line.out else ''}{line.name} {operands}{jump}")
    return "\n".join(lines)
