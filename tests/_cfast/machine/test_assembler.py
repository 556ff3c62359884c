"""Machine code must do what the interpreter does, for any operands and any mixture of steps."""

import math
import platform
import random
import re
import struct

import pytest

from sot.compiler.regions.language import OPERATIONS, Builder, Instruction, Label
from sot.compiler.regions.loop import assemble

INTS = [0, 1, -1, 2, 3, 7, 63, 64, 255, -129, 2**27, 2**31, 2**32 + 5, 2**63 - 1, -(2**63)]
REALS = [0.0, -0.0, 1.0, -2.5, 0.1, 1e-40, 3e38, 2.0**63, -(2.0**63), math.inf, math.nan]
NEEDS_MORE = r"run->(?!raised|watched)|fuel|\*\)|\(\*\)|Loop\)"  # a run, a function or an address
ON_NUMBERS = {
    name: {operand: kind for operand, kind in re.findall(r"\b([A-F])\.(\w)", operation.body)}
    for name, operation in OPERATIONS.items()
    if not (operation.is_on_objects or re.search(NEEDS_MORE, operation.body) or name == "jump")
}
MEMORY = [name.removeprefix("load_") for name in OPERATIONS if name.startswith("load_")]


def random_program(rng, names, length):
    """Each step reads constants and earlier results, and a jump skips some of those that follow."""
    b, labels = Builder(Label), []
    pools = {"i": [], "d": [], "f": []}

    def write(name, *args):
        operation = OPERATIONS[name]
        out = operation.result and b.register(operation.result)
        labels.extend([Label()] * operation.jumps)
        b.code.append(Instruction(name, out, args, labels[-1] if operation.jumps else None))
        if out and not operation.jumps:  # one that jumps leaves anything in its result
            pools[out.kind].append(out)
        return out

    def operand(kind):
        if pools[kind] and rng.random() < 0.6:
            return rng.choice(pools[kind][-12:])
        constant = b.constant(rng.choice(INTS if kind == "i" else REALS), kind)
        return constant if rng.random() < 0.5 else write(f"move_{kind}", constant)

    b.code.append(Instruction("jump", None, (), start := Label()))
    b.code += [Instruction("turn", None, (), start), start]
    room, address = b.register(), b.emit("slots_address")
    for _ in range(length):
        if (name := rng.choice(names)) in MEMORY:
            place = address, b.constant(8 * room.number)
            write(f"store_{name}", *place, operand(OPERATIONS[f"load_{name}"].result))
            write(f"load_{rng.choice([x for x in MEMORY if x[0] != 'f'] + [name])}", *place)
        else:
            kinds = ON_NUMBERS[name]
            out = write(name, *(operand(kinds[x]) for x in sorted(kinds)))
            if out and OPERATIONS[name].jumps:
                write(f"move_{out.kind}", out)
        while labels and rng.random() < 0.7:
            b.code.append(labels.pop())
    b.code += [*labels, Instruction("leave", None, (b.constant(5),))]
    return assemble(b.code, b), [x for pool in pools.values() for x in pool]


def outcome(program, results, as_machine_code):
    way_out, slots, has_erred = program.try_out(as_machine_code)
    codes = [("q" if x.kind == "i" else x.kind, 8 * x.number) for x in results]
    return way_out, [repr(struct.unpack_from(code, slots, at)) for code, at in codes], has_erred


def check(program, results):
    interpreted = outcome(program, results, False)
    assert outcome(program, results, True) == interpreted
    assert program.is_assembled == (platform.machine() == "x86_64")


@pytest.mark.parametrize("first", range(4))
def test_each_operation_alone(first):
    assert len(ON_NUMBERS) > 100
    for name in [*ON_NUMBERS, *MEMORY][first::4]:
        rng = random.Random(name)
        for _ in range(25):
            check(*random_program(rng, [name], 3))


@pytest.mark.parametrize("seed", range(4))
def test_long_mixtures_that_run_out_of_registers(seed):
    rng = random.Random(seed)
    for _ in range(15):
        check(*random_program(rng, [*ON_NUMBERS, *MEMORY], 150))
