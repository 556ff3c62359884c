"""The loops in a region's code, and which registers its paths still need."""

from __future__ import annotations

from collections.abc import Mapping

from .language import ENDS_A_PATH, Code, Instruction, Label, Register

COUNTED_TOP = ["", "turn", "jump_unless_less"]
SUMS = {"plus": "plus", "checked_add": "plus", "minus": "minus", "checked_subtract": "minus"}
PRODUCTS = {"times": "times", "checked_multiply": "times"}
_FEW_TURNS = 8

Makers = Mapping[Register | None, Instruction]


def makers_in(code: Code) -> Makers:
    lines = (line for line in code if isinstance(line, Instruction))
    return {line.out: line for line in lines if not line.name.startswith("move")}


def tops_in(code: Code) -> list[int]:
    """The index of each loop's label, which its `turn` follows."""
    return [index - 1 for index, line in enumerate(code) if line.name == "turn"]


def loop_at(code: Code, index: int) -> Code | None:
    """From the label at this index to the last jump back to it."""
    end = max((i for i, line in enumerate(code) if line.label is code[index]), default=0)
    return code[index : end + 1] if end > index and code[end].name == "jump" else None


def is_brief(code: Code, index: int) -> bool:
    """Whether a loop starts here that is known to have a few turns."""
    if [line.name for line in code[index : index + 3]] != COUNTED_TOP:
        return False
    length = code[index + 2].args[1].value
    return length is not None and length <= _FEW_TURNS


def counters_of(loop: Code) -> list[Register]:
    """The registers that every way back to the top adds 1 to."""
    makers, top = makers_in(loop), loop[0]
    moves: dict[Register, list[Register]] = {}
    ends_turn: list[Register | None] = []
    run: list[Register | None] = []
    for line in loop:
        if line.name == "move_i" and line.out:
            moves.setdefault(line.out, []).append(line.args[0])
        if line.name == "jump" and line.label is top:
            ends_turn += run
        run = [*run, line.out] if line.name.startswith("move") else []

    def is_next(register: Register, counter: Register) -> bool:
        if (line := makers.get(register)) is None or SUMS.get(line.name) != "plus":
            return False
        return line.args[0] is counter and line.args[1].value == 1

    ways_back = sum(line.label is top for line in loop)
    return [
        counter
        for counter, sources in moves.items()
        if ends_turn.count(counter) == len(sources) == ways_back
        and all(is_next(source, counter) for source in sources)
    ]


def bits_of_moved(code: Code) -> dict[Register, int]:
    """A bit for each register that is set where paths meet."""
    moved = dict.fromkeys(x.out for x in code if x.out and x.name.startswith("move"))
    return {register: 1 << place for place, register in enumerate(moved)}


def live_bits(code: Code, bits: Mapping[Register, int]) -> list[int]:
    """For each line, the bits of those registers that some path reads before it sets them."""
    places = {line: i for i, line in enumerate(code) if isinstance(line, Label)}
    live = [
        sum(map(bits.__getitem__, bits.keys() & line.reads)) if isinstance(line, Instruction) else 0
        for line in code
    ]
    live, before = [*live, 0], None
    while live != before:
        before = live[:]
        for index, line in reversed(list(enumerate(code))):
            if line.label in places:
                live[index] |= live[places[line.label]]
            if line.name not in ENDS_A_PATH:
                live[index] |= live[index + 1] & ~(bits.get(line.out, 0) if line.out else 0)
    return live
