"""How a region's values, and its whole state, are made real when it is left."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._cfast.machine.recipes import Kind, Recipe
from ..._missing import MISSING
from ...compiler.regions.language import Register
from ...compiler.scalars import arithmetic
from ...compiler.scalars.values import Exact, Scalar, Word
from ...guards.sources import ROOT, Source
from ..interpreter.values import is_plain
from .values import (
    BoundMethod,
    Display,
    Either,
    Enumerating,
    Slice,
    Span,
    Stepping,
    Value,
    Window,
    Zipping,
)

if TYPE_CHECKING:
    from .state import Frame, State
    from .translator import Translator

_KINDS = {
    **{bool: Kind.BOOL, int: Kind.INT, Word: Kind.WORD},
    **{float: Kind.FLOAT, complex: Kind.COMPLEX},
}


def _resume_stepping(sequence: Any, taken: int, length: int, backwards: bool) -> Any:
    if type(sequence) is range:
        return iter((sequence[::-1] if backwards else sequence)[taken:])
    iterator: Any = reversed(sequence) if backwards else iter(sequence)
    iterator.__setstate__(length - 1 - taken if backwards else taken)
    return iterator


def _of_scalar(value: Scalar) -> Recipe:
    slots: dict[str, Any] = {"slot": value.real.number, "other": (value.imag or value.real).number}
    if value.cls in _KINDS:
        return Recipe(_KINDS[value.cls], int if value.cls is Word else value.cls, **slots)
    return Recipe(Kind.SCALAR, value.dtype, **slots)


def of(r: Translator, value: Value) -> Recipe:
    def call(function: Any, *args: Value) -> Recipe:
        parts = (Scalar(int, arg) if type(arg) is Register else arg for arg in args)
        return Recipe(Kind.CALL, function, [of(r, part) for part in parts])

    match value:
        case Scalar():
            return _of_scalar(value)
        case Window():
            layout = [register.number for register in (*value.shape, *value.strides)]
            slots: dict[str, Any] = {"origin": value.origin.number, "blocks": value.blocks.number}
            return Recipe(
                Kind.ARRAY, value.dtype, slot=value.address.number, layout=layout, **slots
            )
        case Either():
            choices = {r.tag(member).value: of(r, member) for member in value.members}
            return Recipe(Kind.CHOICE, choices, slot=value.tag.number)
        case Exact():
            return call(arithmetic.FUNCTIONS[value.symbol], value.left, value.right)
        case Slice():
            return call(slice, *value)
        case Span():
            return call(range, *value)
        case Stepping():
            sequence = value.over if value.listed is None else value.listed
            return call(_resume_stepping, sequence, value.taken, value.length, value.backwards)
        case Enumerating():
            return call(enumerate, *value)
        case Zipping():
            return call(zip, *value.inners)
        case BoundMethod():
            return call(getattr, value.receiver, value.name)
        case Display():
            return Recipe(Kind.LIST, None, [of(r, item) for item in value.items])
        case tuple():
            return Recipe(Kind.TUPLE, None, [of(r, item) for item in value])
        case Source() if value.op == ROOT:
            return Recipe(Kind.ROOT, slot=value.args[0])
    if value is MISSING or is_plain(value):
        return Recipe(Kind.CONSTANT, value)
    return Recipe(Kind.INPUT, slot=r.inputs.index_of(value))


def _shared(r: Translator, value: Value) -> Recipe:
    """Most variables are the same at many exits."""
    if id(value) not in r.shared_recipes:
        r.shared_recipes[id(value)] = value, of(r, value)
    return r.shared_recipes[id(value)][1]


def _of_frames(r: Translator, frames: list[Frame], last: Any) -> Recipe:
    """As `ExitWriter.state` lays it out."""
    frame, inner = frames[0], frames[1:]
    parts = [_shared(r, value) for value in (frame.function, *frame.slots, *frame.stack)]
    if inner:
        parts.append(_of_frames(r, inner, last))
    resumption = frame.cache.await_callee(frame.position) if inner else last
    return Recipe(Kind.LIST, None, [*parts, Recipe(Kind.CONSTANT, resumption)])


def of_state(r: Translator, state: State, resumption: Any) -> Recipe:
    """A list of the writes to variables outside the frames, and last the state."""
    writes = [
        Recipe(variable.kind, variable.key, [of(r, variable.owner), of(r, value)])
        for variable, value in state.variables.items()
        if value is not variable.initial
    ]
    return Recipe(Kind.LIST, None, [*writes, _of_frames(r, state.frames, resumption)])
