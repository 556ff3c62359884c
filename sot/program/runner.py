"""Makes a program runnable: its blocks are compiled, and the driver goes from one to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._cfast.tensors.regions import Action, Driver, Instruction
from ..ops.tensor.op import OPS, Op
from ..tensor.state import state, switched_to
from ..tensor.tracing.compiled import Compiled
from ..tensor.tracing.plans import likely_free_axes
from ..tensor.tracing.symbols import Dim, Real, Scalar, computed
from .errors import add_frame
from .functions import COMPARISONS, FUNCTIONS, UNBOUND, WrongGuess
from .schedule import Block, schedule, writes
from .steps import Compute, If, Place, Program, Region, Value, While, leaves_of, substitute

_MAX_REFUSALS = 4
_SHOWING = frozenset({"call", "grad", "print", "store"})
# What a symbolic int does itself, so that equal sizes are spelt alike.
_OF_DIMS = frozenset(
    {"same", "add", "sub", "mul", "floordiv", "mod", "neg", "abs", *COMPARISONS, "library_in_block"}
)


def _constant(value: Any) -> Any:
    """Compile the block for just this value of a float."""
    return _guards().pin_equal(value.source) if isinstance(value, Scalar) else value


def _guards() -> Any:
    return state.recorder.guards  # type: ignore[union-attr]


def _computed(name: str, args: Any) -> Any:
    """Sizes and floats stay symbolic, so that a new size needs no new plan."""
    kinds = set(map(type, leaves_of(args)))
    if name in ("size", "writable", "ranked") or kinds.isdisjoint((Dim, Scalar, Real)):
        return FUNCTIONS[name](*args)
    if name in _OF_DIMS:
        return FUNCTIONS[name](*substitute(args, _with_arithmetic))
    if any(type(arg) is slice for arg in args):
        args = substitute(args, lambda x: int(x) if type(x) is Dim else _constant(x))
    return computed(_guards(), FUNCTIONS[name], *args)


def _with_arithmetic(value: Any) -> Any:
    is_float = type(value) is Scalar and type(value.hint) is float
    return (
        Real(value.source, _guards())
        if is_float
        else value
        if type(value) is Real
        else _constant(value)
    )


class _Replay:
    """Performs a block's steps, on placeholders if it is being compiled."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.has_effects = any(map(writes, block.steps))
        self.refusals = 0  # by the compiler

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        known = dict(zip(self.block.inputs, inputs, strict=True))

        def look_up(leaf: Any) -> Any:
            return known[leaf] if type(leaf) is Value else leaf

        for step in self.block.steps:
            try:
                if isinstance(step, Compute):
                    known[step.output] = _computed(step.function, substitute(step.inputs, look_up))
                    continue
                attrs = dict(substitute(step.attrs, lambda leaf: _constant(look_up(leaf))))
                with switched_to(
                    state.recorder, state.grad_enabled if step.grad is None else step.grad
                ):
                    results = Op.apply(OPS[step.op], substitute(step.inputs, look_up), attrs)
            except Exception as error:
                vars(error).setdefault("_sot_place", step.place)
                raise
            results = results if type(results) is tuple else (results,)
            known.update(zip(step.outputs, results, strict=False))
        return tuple(known[value] for value in self.block.outputs)

    def blame(self, inputs: tuple[Any, ...]) -> Place | None:
        """A plan does not know which step failed. Without writes it is safe to try them singly."""
        if not self.has_effects:
            try:
                self(*inputs)
            except Exception as error:
                return vars(error).get("_sot_place")
        return self.block.steps[0].place


class Runner(Driver):
    """Call `run(inputs)`, with a tuple that has an object for each of the program's inputs."""

    def __init__(
        self, program: Program, strategy: Any = None, grouped: Callable[[Region], Region] = schedule
    ) -> None:
        code = _Assembly(program, strategy)
        inputs = [code.slot(each.value) for each in program.inputs]
        body = grouped(program.body)
        code.region(body)
        result = code.slot(body.results[0])
        code.add_drops(keep=result)
        super().__init__(code.instructions, code.slots, inputs, result)
        self.constants, self.input_slots, self.result_slot = code.slots, inputs, result
        self.origins, self.first_effect = code.origins, code.first_effect()

    def run_eagerly(self, position: int, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """For a block that cannot be compiled, as when it writes to one of two views."""
        replay = self.origins[position]
        assert isinstance(replay, _Replay)
        replay.refusals += 1
        if replay.refusals == _MAX_REFUSALS:
            self.instructions[position].function = lambda inputs: replay(*inputs)
        return replay(*values)

    def explain(self, error: Exception, position: int, values: Any) -> Exception:
        """The error to raise, with the user's line in its traceback. `values` may be None."""
        origin, place = self.origins[position], vars(error).pop("_sot_place", None)
        if isinstance(origin, _Replay) and values is None:
            origin = place or origin.block.steps[0].place
        elif isinstance(origin, _Replay):
            if any(value is None for value in values):
                error = UnboundLocalError(UNBOUND)
            origin = place or origin.blame(values)
        if isinstance(error, WrongGuess):
            error.can_start_again = position <= self.first_effect
        if self.instructions[position].function is FUNCTIONS["raise"]:
            error.__traceback__ = None  # the user's statement is where it began
        if origin is not None:
            add_frame(error, origin)
        return error


class _Assembly:
    def __init__(self, program: Program, strategy: Any) -> None:
        self.strategy = strategy
        self.types = {each.value: each.type for each in program.inputs}
        # A batch's size seldom changes, but any other that is free, such as a width, will.
        self.has_free_widths = any(kind and None in kind.shape[1:] for kind in self.types.values())
        self.instructions: list[Instruction] = []
        self.origins: list[Place | _Replay | None] = []
        self.slots: list[Any] = []
        self.numbers: dict[Value, int] = {}
        self.effects: list[int] = []  # the positions at which something may show
        self.loops: list[tuple[int, int]] = []  # their first and last positions, inner ones first

    def new_slot(self, content: Any = None) -> int:
        self.slots.append(content)
        return len(self.slots) - 1

    def slot(self, operand: Any) -> int:
        """Containers are built anew each time, unless they are tuples of constants."""
        if type(operand) is Value:
            if operand not in self.numbers:
                self.numbers[operand] = self.new_slot()
            return self.numbers[operand]
        if type(operand) not in (tuple, list, dict, slice):
            return self.new_slot(operand)
        if type(operand) is tuple and not any(type(x) in _BUILT for x in operand):
            return self.new_slot(operand)
        output = self.new_slot()
        if type(operand) is tuple:
            self.emit(Action.TUPLE, None, operand, (output,))
        elif type(operand) is list:
            self.emit(Action.CALL, list, (tuple(operand),), (output,))
        elif type(operand) is dict:
            self.emit(Action.CALL, _as_dict, (_Keys(operand), *operand.values()), (output,))
        else:
            self.emit(Action.CALL, slice, (operand.start, operand.stop, operand.step), (output,))
        return output

    def emit(
        self,
        action: Action,
        function: Callable[..., Any] | None = None,
        inputs: tuple[Any, ...] = (),
        outputs: tuple[Value | int, ...] = (),
        origin: Place | _Replay | None = None,
    ) -> Instruction:
        reads = tuple(map(self.slot, inputs))
        written = tuple(x if isinstance(x, int) else self.slot(x) for x in outputs)
        self.instructions.append(Instruction(action, function, reads, written))
        self.origins.append(origin)
        return self.instructions[-1]

    def region(self, region: Region, outputs: tuple[Value, ...] = ()) -> None:
        step: Any
        for step in region.steps:
            if isinstance(step, Block):
                replay = _Replay(step)
                compiled = Compiled(replay, self.strategy)
                if self.has_free_widths:
                    compiled.free_axes = list(map(self.free_axes, step.inputs))
                self.effects += [len(self.instructions)] * replay.has_effects
                self.emit(Action.BLOCK, compiled.run, step.inputs, step.outputs, replay)
            elif isinstance(step, If):
                self.branch(step)
            elif isinstance(step, While):
                self.loop(step)
            else:
                function = FUNCTIONS[step.function]
                self.effects += [len(self.instructions)] * (
                    writes(step) or step.function in _SHOWING
                )
                self.emit(Action.CALL, function, step.inputs, (step.output,), step.place)
        if outputs:
            self.emit(Action.MOVE, None, region.results, outputs)

    def free_axes(self, value: Value) -> Callable[[Any], Iterable[int]]:
        """Of a block's input, by its array. For one that the program computes this is a guess."""
        if kind := self.types.get(value):
            return lambda _: (axis for axis, size in enumerate(kind.shape) if size is None)
        return likely_free_axes

    def branch(self, step: If) -> None:
        test = self.emit(Action.JUMP_UNLESS, None, (step.condition,))
        self.region(step.then, step.outputs)
        skip = self.emit(Action.JUMP)
        test.target = len(self.instructions)
        self.region(step.otherwise, step.outputs)
        skip.target = len(self.instructions)

    def loop(self, step: While) -> None:
        self.emit(Action.MOVE, None, step.initial, step.variables)
        start = len(self.instructions)
        test = self.emit(Action.JUMP_UNLESS, None, step.variables[:1])
        self.region(step.body, step.variables)
        self.emit(Action.JUMP).target = start
        test.target = len(self.instructions)
        self.emit(Action.MOVE)  # only for its drops
        self.loops.append((start, test.target))

    def first_effect(self) -> int:
        """Up to this position nothing has shown. A loop can come back from further on."""
        if not self.effects:
            return len(self.instructions)
        first = self.effects[0]
        return min([first, *(start for start, end in self.loops if start <= first < end)])

    def add_drops(self, keep: int) -> None:
        """Let go of each value after its last use, so that eager's memory is never exceeded."""
        born: dict[int, int] = {}
        last: dict[int, int] = {}
        for position, instruction in enumerate(self.instructions):
            for number in instruction.outputs:
                born.setdefault(number, position)
            last.update(dict.fromkeys((*instruction.inputs, *instruction.outputs), position))
        for number, birth in born.items():
            position = last[number]
            for start, end in self.loops:
                if birth < start <= position < end:
                    position = end
            if number != keep:
                self.instructions[position].drops += (number,)


_BUILT = (Value, tuple, list, dict, slice)


class _Keys(tuple[Any, ...]):
    """A dict's keys, which are constants whatever they look like."""


def _as_dict(keys: _Keys, *values: Any) -> dict[Any, Any]:
    return dict(zip(keys, values, strict=True))
