"""Runs a program that trains as one plan.

The driver would run its forward, its backward and its update as separate plans. So a program
without branches is written as a Python function, which the bytecode tracer captures whole.
"""

from __future__ import annotations

import traceback
from typing import Any

from .._cfast.tensors.regions import Action, Driver, Instruction
from ..opcode_executor.interpreter.tracer import Tracer
from ..opcode_executor.interpreter.values import Value
from ..opcode_executor.library.registry import handles
from ..opcode_executor.library.tensors.bridge import bridge_of
from ..program.functions import FUNCTIONS, library_function
from ..program.runner import Runner
from ..program.schedule import singly
from ..program.steps import Program
from ..tensor.autograd.modes import set_grad_enabled
from .symbolic_function import SymbolicStaticFunction

_FILENAME = "<a training step in AST mode>"


def _run_block(runner: Runner, position: int, *values: Any) -> tuple[Any, ...]:
    return runner.origins[position](*values)  # type: ignore[misc, operator]


@handles(_run_block)
def _trace_block(t: Tracer, runner: Value, position: Value, *values: Value) -> Value:
    bridge, replay = bridge_of(t), t.guards.pin_weakly(runner).origins[t.resolve(position)]
    return bridge.run(replay.__call__, [bridge.real(x, any_float=True) for x in values], {})


def _call(function: Any, args: Any, kwargs: dict[str, Any], grad: bool | None = None) -> Any:
    """The program's function of this name, in terms that the tracer can follow."""
    if grad is None:
        return function(*args, **kwargs)
    with set_grad_enabled(grad):
        return function(*args, **kwargs)


class _Writer:
    """A slot becomes a variable if the program fills it, and otherwise a global."""

    def __init__(self, runner: Runner) -> None:
        self.names: dict[str, Any] = {f"v{i}": x for i, x in enumerate(runner.constants)}
        self.names |= {"__name__": __name__, "runner": runner, "run_block": _run_block}
        # Each instruction has one line, so that a line number tells which has failed.
        self.lines = [f"def step({_listed(runner.input_slots)}):"]
        self.lines += (f"    {self.statement(*x)}" for x in enumerate(runner.instructions))
        self.lines.append(f"    return v{runner.result_slot}")

    def statement(self, position: int, step: Instruction) -> str:
        inputs, outputs = _listed(step.inputs), _listed(step.outputs)
        drops = f"; del {_listed(step.drops)}" * bool(step.drops)
        if step.action == Action.BLOCK:
            return f"({outputs}) = run_block(runner, {position}, {inputs}){drops}"
        if step.action == Action.TUPLE:
            return f"v{step.outputs[0]} = ({inputs}){drops}"
        function = step.function
        if function is FUNCTIONS["library"]:
            name = f"v{step.inputs[0]}"
            self.names[name] = library_function(self.names[name])
        if function is FUNCTIONS["library"] or function is FUNCTIONS["call"]:
            function = _call
        self.names[f"f{position}"] = function
        return f"v{step.outputs[0]} = f{position}({inputs}){drops}"


def _listed(slots: Any) -> str:
    return "".join(f"v{number}, " for number in slots)


class WholeStep(Driver):
    """Has the interface of the runner that it replaces."""

    def __init__(self, program: Program, strategy: Any) -> None:
        # The tracer can go back to any line, as it must if an operation fails after a write.
        self._runner = runner = Runner(program, strategy, singly)
        writer = _Writer(runner)
        exec(compile("\n".join(writer.lines), _FILENAME, "exec"), writer.names)
        step = SymbolicStaticFunction(writer.names.pop("step"), None, strategy)._run
        inputs = tuple(range(count := len(program.inputs)))
        only = Instruction(Action.CALL, step, inputs, (count,))
        super().__init__([only], [None] * (count + 1), inputs, count)

    def explain(self, error: Exception, position: int, values: Any) -> Exception:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == _FILENAME]
        failed = lines[0] - 2 if lines else -1
        is_known = 0 <= failed < len(self._runner.instructions)
        return self._runner.explain(error, failed, None) if is_known else error
