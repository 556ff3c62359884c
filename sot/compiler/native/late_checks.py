"""Spells the checks of a straight turn so that they wait for the end of a stretch."""

from __future__ import annotations

from collections.abc import Iterator

from ..regions.language import Instruction, Register
from . import text
from .analysis import InnerLoop, Relay

_CONDITIONS = {
    "require": "failures |= !{0};",
    "require_equal_if": "failures |= ({0} != {1}) & ({2} != 0);",
}
# The top bit of each is set if the result may have wrapped.
_WRAPS = {
    "checked_add": "({0} ^ {out}) & ({1} ^ {out})",
    "checked_subtract": "({0} ^ {1}) & ({0} ^ {out})",
    "checked_multiply": "-((((u64){0} + (1LL << 31)) | ((u64){1} + (1LL << 31))) >> 32)",
}
_BUILTINS = {"checked_add": "add", "checked_subtract": "sub", "checked_multiply": "mul"}
_STEP_BITS, _TOTAL_BITS = 48, 62  # so many steps of that size cannot make such a total wrap
_DIVISIONS = ("floor_divide", "modulo")
_NOT_VECTORS = ("call", "borrow", "dot", "real_", "square_by_pow")


def can_wait(line: Instruction) -> bool:
    if line.name in _DIVISIONS:
        return (line.args[1].value or 0) > 0  # then it cannot fail
    return line.name in (*_CONDITIONS, *_WRAPS, "check_d", "check_f")


def _exceeds(value: Register, bits: int) -> str:
    return f"(((u64){text.name(value)} + (1LL << {bits})) >> {bits + 1})"


class LateChecks:
    """A stretch is `before`, turns made of what `spell` gives, and then `after`."""

    def __init__(self, loop: InnerLoop, relays: list[Relay], guesses: bool) -> None:
        self.loop, self.relays = loop, relays
        # A result that was computed in vain may have raised a flag.
        self.needed, self.running = (set(), []) if guesses else loop.needed()
        self.totals = loop.totals()
        is_slow = any(line.name.startswith(_NOT_VECTORS) for line in loop.lines)
        self.is_serial = bool(is_slow or relays or loop.has_other_recurrences())
        self._after: dict[str, None] = {}

    def before(self) -> Iterator[str]:
        yield f"{text.FLAWS} u64 failures = 0, wraps = 0;"
        for line in () if self.is_serial else self.totals:
            yield f"failures |= {_exceeds(line.args[0], _TOTAL_BITS)};"

    def spell(self, line: Instruction) -> str:
        names = [*map(text.name, line.args)]
        if line.name in _CONDITIONS:
            return _CONDITIONS[line.name].format(*names)
        if line.name in _DIVISIONS:
            return f"{line.out} = floor_{line.name.removeprefix('floor_')}({', '.join(names)});"
        return self._of_int(line, names) if line.name in _WRAPS else self._of_float(line.args[0])

    def _of_int(self, line: Instruction, names: list[str]) -> str:
        a, b, is_watched = names
        if self.is_serial:
            overflows = f"__builtin_{_BUILTINS[line.name]}_overflow({a}, {b}, &{line.out})"
            return f"failures |= {overflows} & ({is_watched} != 0);"
        result = text.spell(line._replace(name=line.name.replace("checked", "wrapping")))
        if line in self.totals:  # whose value on each turn a vector would not have
            return f"{result} failures |= {_exceeds(line.args[1], _STEP_BITS)};"
        return f"{result} wraps |= {_WRAPS[line.name].format(a, b, out=line.out)};"

    def _of_float(self, result: Register) -> str:
        flaw = f"flaws_{result.kind} |= flaw_{result.kind}({{}});".format
        if holder := self.loop.outlasts(result, self.relays):
            is_relayed = any(relay.load.out is holder for relay in self.relays)
            self._after[flaw(f"{holder}_relay" if is_relayed else holder)] = None
        elif result in self.needed:
            self._after.update(dict.fromkeys(f"finish({x});" for x in self.running))
            self._after["flaws_d |= -(u64)(has_raised(run) != 0);"] = None
        else:
            return flaw(text.name(result))
        return ""

    def after(self) -> Iterator[str]:
        """Leaves `failures` set if the stretch has to be undone."""
        yield from self._after
        yield f"failures |= wraps >> 63 || ({text.ANY_FLAW} && run->raised(run));"
