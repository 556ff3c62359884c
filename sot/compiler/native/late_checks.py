"""Spells the checks of a straight turn so that they wait for the end of a stretch."""

from __future__ import annotations

from collections.abc import Iterator

from ..regions.language import OPERATIONS, Instruction, Register
from . import text
from .recurrences import Recurrences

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
_MAY_RAISE = ("add_", "subtract_", "multiply_", "divide_", "sqrt_", "narrow", "square_by_pow")
PRELUDE = """
/* Clang would fold an operation or move it out of a loop, and so lose the flag that it raises. */
#if defined(__clang__) && defined(__x86_64__)
#define pinned(x) ({ __auto_type kept = x; __asm__ volatile("" : "+x"(kept)); kept; })
#elif defined(__clang__)
#define pinned(x) ({ volatile __auto_type kept = x; kept; })
#else
#define pinned(x) x
#endif
"""


def spell_in_place(line: Instruction, label: str = "") -> str:
    """So that it raises its flags every time, and no sooner."""
    pinned = line.args[-1] if line.name.startswith(_MAY_RAISE) else None
    return text.spell(
        line, label, lambda x: f"pinned({text.name(x)})" if x is pinned else text.name(x)
    )


def can_wait(line: Instruction) -> bool:
    if line.name in _DIVISIONS:
        return (line.args[1].value or 0) > 0  # then it cannot fail
    return line.name in (*_CONDITIONS, *_WRAPS, "check_d", "check_f")


def _exceeds(value: Register, bits: int) -> str:
    return f"(((u64){text.name(value)} + (1LL << {bits})) >> {bits + 1})"


class LateChecks:
    """A stretch is `before`, turns made of what `spell` gives, and then `after`."""

    def __init__(self, recurrences: Recurrences, guesses: bool) -> None:
        self.loop, self.recurrences = recurrences.loop, recurrences
        # A result that was computed in vain may have raised a flag.
        self.needed, self.running = (set(), []) if guesses else recurrences.needed()
        self.totals, self.is_serial = recurrences.totals, recurrences.is_serial
        self.steady = self._steady_loads()
        self.invariant = self._invariant_lines()
        self._after: dict[str, None] = {}

    def _invariant_lines(self) -> list[Instruction]:
        """Those on floats that are the same on every turn. Each stretch has to see their flags."""
        changing, found = self.loop.assigned - {line.out for line in self.loop.fixed}, []
        for line in self.loop.lines:
            is_pure = OPERATIONS[line.name].kind == "pure" and not line.label
            if is_pure and line.out in changing and changing.isdisjoint(line.args):
                changing.remove(line.out)
                found.append(line)
        return found

    def _steady_loads(self) -> list[Instruction]:
        """Those from one place. A single moving store passes that at most once, so they can be
        made in front, and hold for the stretch if the place is the same after it."""
        loop = self.loop
        if len(loop.stores) != 1 or not loop.moves(loop.stores[0]) or self.is_serial:
            return []
        return [x for x in loop.lines if x.name.startswith("load") and not loop.moves(x)]

    def before(self, first: text.Names, last: text.Names) -> Iterator[str]:
        yield f"{text.FLAWS} u64 failures = 0, wraps = 0;"
        yield from map(spell_in_place, self.invariant)
        for line in () if self.is_serial else self.totals:
            yield f"failures |= {_exceeds(line.args[0], _TOTAL_BITS)};"
        for store in self.loop.stores if self.steady else ():
            reach = f"__builtin_llabs({text.address(store, last)} - {text.address(store, first)})"
            yield f"failures |= {reach} < (turns - 1) * {store.name[-1]};"
        for load in self.steady:
            held = f"{load.out}_held"
            yield f"{text.STORED[load.name[-2:]]} {held} = {text.place(load)};"
            changed = f"__builtin_memcmp(&{held}, {text.address(load)}, sizeof {held})"
            self._after[f"failures |= {changed} != 0;"] = None

    def spell(self, line: Instruction) -> str | None:
        """None for a line that is as it would be without this."""
        if line in self.invariant:
            return ""
        if line in self.steady:
            return f"{line.out} = {line.out}_held;"
        names = [*map(text.name, line.args)]
        if line not in self.loop.checks:
            return None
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
        if holder := self.recurrences.outlasts(result):
            is_relayed = any(relay.load.out is holder for relay in self.recurrences.relays)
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
