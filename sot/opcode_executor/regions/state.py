"""All the variables at one point of a loop, and the point to which a failure goes back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._missing import MISSING
from ...compiler.regions.language import Label, Register
from ..interpreter.values import Function
from .values import Formula, Value, is_compound

if TYPE_CHECKING:
    from ..cache.sites import CodeCache
    from .outside import Variable


class Frame:
    __slots__ = ("cache", "function", "position", "slots", "stack")

    def __init__(
        self, function: Function, cache: CodeCache, position: int, slots: Any, stack: Any
    ) -> None:
        self.function, self.cache, self.position = function, cache, position
        self.slots: list[Value] = list(slots)
        self.stack: list[Value] = list(stack)

    def copy(self) -> Frame:
        return Frame(self.function, self.cache, self.position, self.slots, self.stack)

    def pop(self, count: int) -> list[Value]:
        values = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return values

    def is_live(self, slot: int) -> bool:
        return self.cache.flow.is_live(self.position, slot)

    def forget_dead_locals(self) -> None:
        """Those from outside stay, since they may keep something alive."""
        live = self.cache.flow.live_slots(self.position)
        for slot, value in enumerate(self.slots):
            if value is not MISSING and not live >> slot & 1 and is_compound(value):
                self.slots[slot] = MISSING

    def has_formulas(self) -> bool:
        return any(type(value) is Formula for value in self.stack)


class State(NamedTuple):
    """The frames of the inlined calls, outermost first, and the variables outside them."""

    frames: list[Frame]
    variables: dict[Variable, Value]

    def copy(self) -> State:
        """Only the last frame can change before it returns."""
        return State([*self.frames[:-1], self.frames[-1].copy()], dict(self.variables))

    def values(self) -> Iterator[Value]:
        for frame in self.frames:
            yield from frame.slots
            yield from frame.stack
        yield from self.variables.values()

    def places(self) -> dict[Any, Value]:
        """What may differ between the paths through the last frame, by where it is kept."""
        frame = self.frames[-1]
        stack = {~depth: value for depth, value in enumerate(frame.stack)}
        return {**dict(enumerate(frame.slots)), **stack, **self.variables}

    def put(self, place: Any, value: Value) -> None:
        if type(place) is not int:
            self.variables[place] = value
        elif place < 0:
            self.frames[-1].stack[~place] = value
        else:
            self.frames[-1].slots[place] = value

    def is_dead(self, place: Any) -> bool:
        return type(place) is int and place >= 0 and not self.frames[-1].is_live(place)


class Checkpoint:
    """A state from which Python can go on, until the next write. Its exits are made on demand."""

    def __init__(self, state: State, reads: int) -> None:
        self.state, self.reads = state, reads  # the builder's count just then
        self.exits: dict[bool, Label] = {}  # by whether Python itself must run what follows


class Edge(NamedTuple):
    """A jump to `label` has been emitted, and this is what held there."""

    label: Label
    state: State
    checkpoint: Checkpoint
    taken_blocks: list[Register]
    known: dict[tuple[Any, ...], Register]
