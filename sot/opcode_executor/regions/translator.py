"""One attempt at translating a loop: the state as it goes, and the ways out of the region.

A failure goes back to a checkpoint, from which Python does the work again and raises or warns by
itself. Registers are assigned once, so a checkpoint lasts until memory is written or paths meet.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ..._cfast.frames import races
from ..._cfast.machine.recipes import Recipe
from ..._errors import Unsupported
from ..._missing import MISSING
from ...compiler.regions.language import Builder, Instruction, Label, Register, Request
from ...compiler.scalars import integers
from ...compiler.scalars.values import (
    Exact,
    Scalar,
    constant,
    new_scalar,
)
from ...guards.sources import ROOT, Source
from ..interpreter.values import Number
from . import arrays, merging, recipes
from .outside import Inputs, Surroundings, Variable
from .state import Checkpoint, Edge, Frame, State
from .values import Display, Either, Formula, Slice, Value, Window, rebuild, registers, walk

if TYPE_CHECKING:
    from .walker import Walker

# Nanoseconds, for the account of what translation saves.
_FAILURE_COST, _HANDOVER_COST = 3000, 1500


class Translator:
    """`r` in the other modules. Its `b` takes the code, and its `t` knows what lies outside."""

    def __init__(self, walker: Walker, surroundings: Surroundings, frame: Frame) -> None:
        self.walker, self.surroundings, self.t = walker, surroundings, surroundings.t
        self.b: Builder = Builder(self._failure)
        self.inputs: Inputs = Inputs(self)
        self.state = State([frame.copy()], {each: each.initial for each in surroundings.variables})
        self.checkpoint: Checkpoint | None = None
        self.is_checkpoint_old = False
        self.taken_blocks: list[Register] = []  # since the checkpoint
        self.may_release_gil = False
        # The outermost loop's turns are counted by an instruction, or else by two registers.
        self.lap: Instruction | Label | None = None
        self.counter: tuple[Register, ...] = ()
        self.shared_recipes: dict[int, tuple[Value, Recipe]] = {}  # by the id of the value
        self._exits: list[tuple[Label, State, Any, int]] = []

    @property
    def frame(self) -> Frame:
        return self.state.frames[-1]

    # Values

    def number(self, value: Any) -> Scalar:
        return constant(self.b, value)

    def new_scalar(self, cls: type) -> Scalar:
        return new_scalar(self.b, cls)

    def tag(self, member: Value) -> Register:
        tags = self.walker.tags
        return self.b.constant(tags.setdefault(merging.key_of(member), len(tags)))

    def adopt(self, value: Value) -> Value:
        if type(value) is Either and any(type(member) is Number for member in value.members):
            return merging.dispatch(self, self.inputs.adopt, value)
        return self.inputs.adopt(value)

    def ask(self, protocol: Callable[..., Value], *args: Value) -> Value:
        """Have the tracer work out what is the same on every turn, but for the variables in it."""

        def current(value: Value) -> Value:
            if type(value) is tuple and Variable in map(type, walk(value)):
                return tuple(self.fetch(x) if type(x) is Variable else current(x) for x in value)
            return value

        return current(self.surroundings.ask(protocol, *args))

    def fetch(self, value: Value) -> Value:
        """What the tracer has just read, which may be a variable that the loop assigns."""
        if type(value) is Variable:
            return self.state.variables.get(value, value.initial)
        return value if type(value) in (Source, tuple) else self.adopt(value)

    def keep(self, value: Value) -> Value:
        """The value, fit to outlive the expression that made it."""
        return arrays.evaluate(self, value) if type(value) is Formula else value

    def use(self, value: Value) -> Value:
        """The value, in registers and memory, for an operation that would refuse None."""
        value = self.keep(self.adopt(value))
        if type(value) is Exact:
            return integers.evaluate(self.b, value)
        return merging.without(self, value, None)

    def settle(self, value: Value) -> Value:
        """The value with all its parts in registers and memory."""
        if type(value) is Source and value.op == ROOT and self.t.guards.is_missing(value):
            return MISSING
        if (nan := self.inputs.as_nan(value)) is not None:
            return nan
        value = self.keep(value if type(value) is Either else self.adopt(value))
        if type(value) in (tuple, Slice, Display):
            return rebuild(value, map(self.settle, value))
        return integers.evaluate(self.b, value) if type(value) is Exact else value

    def inline(self, frame: Frame) -> Value:
        return self.walker.inline(frame)

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """If this raises, no code of it stays. It must not have written."""
        b, formulas = self.b, self.walker.formulas_in_hand()
        size, known, unchecked = len(b.code), dict(b.recently_known()), dict(b.unchecked)
        blocks = len(self.taken_blocks)
        try:
            yield
        except Unsupported:
            del b.code[size:], self.taken_blocks[blocks:]
            b.known, b.unchecked = known, unchecked
            for formula in formulas:
                formula.window = None
            raise

    # Checkpoints

    def finish_expressions(self) -> None:
        """Before a write or a jump."""
        self.frame.stack[:] = map(self.keep, self.frame.stack)
        self.b.check_floats()

    @contextlib.contextmanager
    def writing(self, target: Window | None = None) -> Iterator[None]:
        if target and target.is_readonly:
            raise Unsupported("a read-only array is written to")
        if target:
            self.inputs.targets.append(target)
        self.finish_expressions()
        yield
        self.checkpoint = None

    def renew_checkpoint(self, insist: bool = False) -> Checkpoint:
        """At the start of an instruction."""
        is_due = insist or self.is_checkpoint_old or self.taken_blocks
        if self.checkpoint is None or (is_due and (insist or not self.frame.has_formulas())):
            self.finish_expressions()
            self.frame.forget_dead_locals()
            self.checkpoint = Checkpoint(self.state.copy(), self.b.reads)
            self.is_checkpoint_old, self.taken_blocks = False, []
        return self.checkpoint

    def has_read_since_checkpoint(self) -> bool:
        """Then Python would read it again after a failure, and must find it unchanged."""
        return self.checkpoint is None or self.checkpoint.reads != self.b.reads

    def blocks_in_use(self) -> Register:
        """Every array that can still be reached is in the checkpoint, or was made since."""
        assert self.checkpoint is not None
        values = (part for value in self.checkpoint.state.values() for part in walk(value))
        held = dict.fromkeys(part.blocks for part in values if type(part) is Window)
        either = functools.partial(self.b.emit, "or")
        return functools.reduce(either, (*held, *self.taken_blocks), self.b.zero)

    def edge(self, label: Label) -> Edge:
        assert self.checkpoint is not None
        known = dict(self.b.recently_known())
        return Edge(label, self.state.copy(), self.checkpoint, [*self.taken_blocks], known)

    def follow(self, edge: Edge) -> None:
        self.b.code.append(edge.label)
        _, self.state, self.checkpoint, self.taken_blocks, self.b.known = edge
        self.is_checkpoint_old = True

    # Exits

    def _failure(self) -> Label:
        assert self.checkpoint is not None
        return self.exit_from(self.checkpoint, in_python=True)

    def exit_from(self, checkpoint: Checkpoint, in_python: bool, is_usual: bool = False) -> Label:
        """Translated code goes on from the checkpoint or, `in_python`, from the next loop."""
        if in_python not in checkpoint.exits:
            frame = checkpoint.state.frames[-1]
            way = frame.cache.through_python if in_python else frame.cache.go_to
            cost = _FAILURE_COST if in_python else 0 if is_usual else _HANDOVER_COST
            label = checkpoint.exits[in_python] = Label()
            self._exits.append((label, checkpoint.state, (way, frame), cost))
        return checkpoint.exits[in_python]

    def finish(self) -> list[tuple[Recipe, int] | None]:
        """Complete the code, and give the exits by their numbers."""
        b, exits = self.b, [None, None]
        # One that makes calls may lose its race, so it must be able to stop at its outermost top.
        # So must a nest that `sot explain` wants to time both ways.
        tops = sum(isinstance(line, Instruction) and line.name == "turn" for line in b.code)
        if self.may_release_gil or (tops > 1 and races.are_watched()):
            self.counter = ()
        elif self.counter:  # the instruction would keep the loop from using vectors
            b.code[:] = [line for line in b.code if line is not self.lap]
        taken = {line.label for line in b.code if isinstance(line, Instruction)}
        for label, state, (way, frame), cost in self._exits:
            if label in taken:
                kept = (x for value in state.values() for x in registers(value))
                reads = Request(None, [*kept, *self.counter])
                b.code += [
                    label,
                    Instruction("leave", None, (b.constant(len(exits)),), None, reads),
                ]
                resumption = way(frame.position)
                exits.append((recipes.of_state(self, state, resumption), cost))  # type: ignore[arg-type]
        b.code[:0] = self.inputs.prologue
        b.code += [self.inputs.miss, Instruction("leave", None, (b.zero,))]
        b.code += [self.inputs.decline, Instruction("leave", None, (b.one,))]
        return exits  # type: ignore[return-value]
