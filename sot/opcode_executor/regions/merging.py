"""Where paths meet: the form that covers all their values, and the moves that lead into it.

A form is a value with a hole for each register that is not one constant on every path.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..._errors import Unsupported
from ...compiler.regions.language import Label, Register
from ...compiler.scalars.values import Scalar, Word
from . import scalars
from .values import (
    Either,
    Value,
    Window,
    members,
    primary,
    registers,
    skeleton,
    walk,
    with_registers,
)

if TYPE_CHECKING:
    from .translator import Translator

HOLES = {kind: Register(kind, -1) for kind in "idf"}
_MAX_MEMBERS = 6
_MAX_COMBINATIONS = 64  # each gets code of its own
Moves = list[tuple[Register, Register]]


def blurred(value: Value) -> Value:
    return with_registers(value, (HOLES[register.kind] for register in registers(value)))


def _common(a: Register, b: Register) -> Register:
    return a if a.value is not None and repr(a) == repr(b) else HOLES[a.kind]


def _are_like_tuples(a: Value, b: Value) -> bool:
    return type(a) is type(b) is tuple and len(a) == len(b)


def key_of(member: Value) -> object:
    """Members with one key share their registers. A word covers the ints that are not negative."""
    return int if type(member) is Scalar and member.cls in (int, Word) else skeleton(member)


def join(a: Value, b: Value) -> Value:
    if _are_like_tuples(a, b):
        return tuple(map(join, a, b))
    found: dict[object, Value] = {}
    for member in (*members(a), *members(b)):
        other = found.get(key := key_of(member), member)
        common = map(_common, registers(member), registers(other))
        found[key] = with_registers(other if key is int and other.cls is Word else member, common)
    if len(found) == 1:
        return found.popitem()[1]
    if len(found) > _MAX_MEMBERS:
        raise Unsupported("a variable takes too many types")
    top = primary(Either(HOLES["i"], tuple(found.values())))
    return Either(HOLES["i"], tuple(blurred(x) if x is top else x for x in found.values()))


def join_all(values: Sequence[Value]) -> Value:
    return functools.reduce(join, values, values[0])


def covers(form: Value, value: Value) -> bool:
    wider = join(form, value)
    spelt = ([*map(repr, registers(each))] for each in (form, wider))
    return skeleton(form) == skeleton(wider) and next(spelt) == next(spelt)


def instantiate(r: Translator, form: Value) -> Value:
    fresh = (
        r.b.register(x.kind) if x.value is None else r.b.constant(x.value, x.kind)
        for x in registers(form)
    )
    return with_registers(form, fresh)


def is_member(r: Translator, value: Value, member: Value) -> Register:
    return r.b.emit("equal_i", value.tag, r.tag(member)) if type(value) is Either else r.b.one


def _as_primary(r: Translator, value: Value, top: Scalar) -> Scalar | None:
    """The registers of members that the value is not hold anything, so they are masked."""
    own = primary(value)
    if own is not None and own.cls is top.cls:
        return own
    result = None
    for member in members(value):
        if type(member) is not Scalar:
            continue
        test, converted = is_member(r, value, member), member
        if top.dtype.kind in "fc":
            masked = (
                r.b.emit(f"select_{x.kind}", test, x, r.b.constant(0, x.kind))
                for x in registers(member)
            )
            converted = scalars.convert(r, with_registers(member, masked), top.dtype)
        result = converted if result is None else _select_registers(r, test, converted, result)
    return result


def transfer(r: Translator, value: Value, to: Value) -> Moves:
    if _are_like_tuples(value, to):
        return [move for pair in zip(value, to, strict=True) for move in transfer(r, *pair)]
    places = {key_of(member): member for member in members(to)}
    moves: dict[Register, Register] = {}
    for member in members(value):
        place = places[key_of(member)]
        if type(member) is Scalar and (member.cls, place.cls) == (int, Word):
            is_negative = r.b.emit("less_i", member.real, 0)
            r.b.emit("require_equal_if", is_negative, 0, is_member(r, value, member))
        moves.update(zip(registers(place), registers(member), strict=True))
    if type(to) is Either:
        moves[to.tag] = value.tag if type(value) is Either else r.tag(value)
        if (top := primary(to)) and (converted := _as_primary(r, value, top)):
            moves.update(zip(registers(top), registers(converted), strict=True))
    return [(place, source) for place, source in moves.items() if place.value is None]


def _select_registers(r: Translator, test: Register, yes: Value, no: Value) -> Value:
    pairs = zip(registers(yes), registers(no), strict=True)
    return with_registers(yes, (r.b.emit(f"select_{a.kind}", test, a, b) for a, b in pairs))


def select(r: Translator, test: Register, yes: Value, no: Value) -> Value:
    """One of two values that both exist already, without a branch."""
    form = instantiate(r, join(yes, no))
    first, second = (dict(transfer(r, value, form)) for value in (yes, no))
    chosen = {
        place: r.b.emit(f"select_{place.kind}", test, first.get(place, x), second.get(place, x))
        for place, x in (first | second).items()
    }
    return with_registers(form, (chosen.get(x, x) for x in registers(form)))


def choose(r: Translator, cases: Iterable[tuple[Register, Callable[[], Value]]]) -> Value:
    """The value of the first case whose test holds, which one must. They may not write."""
    b = r.b
    b.check_floats()
    known, blocks, ends = b.known, r.taken_blocks, []
    for test, compute in cases:
        if test.value == 0:
            continue
        otherwise, end = Label(), Label()
        if test.value is None:
            b.jump("jump_unless", otherwise, test)
        b.known, r.taken_blocks = dict(known), [*blocks]
        value = r.settle(compute())
        b.check_floats()
        ends.append((end, value, b.known))
        b.jump("jump", end)
        b.code.append(otherwise)
        if test.value is not None:
            break
    values, after = [value for _, value, _ in ends], Label()
    result = instantiate(r, join_all(values))
    for end, value, b.known in ends:
        b.code.append(end)
        moves = transfer(r, value, result)
        b.check_floats()
        b.move_all(moves)
        b.jump("jump", after)
    b.code.append(after)
    b.known = known
    r.taken_blocks = [*blocks, *(part.blocks for part in walk(result) if type(part) is Window)]
    return result


def count_combinations(values: Iterable[Value]) -> int:
    return math.prod(len(members(value)) for value in values)


def dispatch(r: Translator, function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function to whichever members the values are."""
    if count_combinations(values) > _MAX_COMBINATIONS:
        raise Unsupported("too many of its operands change their type")
    combinations = list(itertools.product(*map(members, values)))
    tests = [
        functools.reduce(
            lambda a, b: a if b is r.b.one else b if a is r.b.one else r.b.emit("and", a, b),
            map(functools.partial(is_member, r), values, chosen),
        )
        for chosen in combinations[:-1]
    ]
    computations = (functools.partial(function, *chosen) for chosen in combinations)
    return choose(r, zip([*tests, r.b.one], computations, strict=True))


def without(r: Translator, value: Value, unwanted: Value) -> Value:
    """The value, checked not to be that constant."""
    if type(value) is not Either or not any(member is unwanted for member in value.members):
        return value
    r.b.emit("require", r.b.emit("not_equal_i", value.tag, r.tag(unwanted)))
    rest = tuple(member for member in value.members if member is not unwanted)
    return rest[0] if len(rest) == 1 else Either(value.tag, rest)


def is_mixed(value: Value) -> bool:
    """Whether it is an array on some paths, and a number or another kind of array on others."""
    usable = [type(member) for member in members(value) if type(member) in (Scalar, Window)]
    return len(usable) > 1 and Window in usable
