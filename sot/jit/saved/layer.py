"""`jit.load`, and the layer that it returns."""

from __future__ import annotations

import itertools
from typing import Any

from ...nn import Layer
from ...nn.parameter import Parameter
from ...ops.tensor.op import OPS
from ...program.builder import current_builder
from ...program.errors import refusal
from ...program.functions import FUNCTIONS
from ...program.numbers import Number
from ...program.steps import Compute, Operation, Program, Value, substitute
from ...tensor import random
from ...tensor.state import state, switched_to
from . import storage
from .model import Model, fetches


class TranslatedLayer(Layer):
    """Runs a saved program, as it behaved in eval mode. Its parameters can be trained."""

    __module__ = "sot.jit"

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.training = False
        self._program, self._keys, self._runner = model.program, model.keys, model.runner()
        self._names: list[str | None] = []
        parameters, buffers = itertools.count(), itertools.count()
        for tensor in model.tensors:
            if tensor is random.STATE:
                self._names.append(None)
                continue
            if isinstance(tensor, Parameter):
                self.add_parameter(name := f"param_{next(parameters)}", tensor)
            else:
                self.register_buffer(name := f"buffer_{next(buffers)}", tensor)
            self._names.append(name)

    def _model(self) -> Model:
        own = vars(self)
        tensors = tuple([own[x] if x else random.STATE for x in self._names])
        return Model(self._program, tensors, self._keys)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        model = self._model()
        feeds = model.in_order(inputs)
        if named:
            names = [feed.name for feed in model.feeds[len(feeds) :]]
            if named.keys() != set(names):
                raise TypeError(f"the remaining inputs are named {names}, not {list(named)}")
            feeds += [named[name] for name in names]
        given = (*model.checked(feeds), *model.tensors)
        return self._runner.run(given) if state.recorder is None else _inlined(self._program, given)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runner"}

    def __setstate__(self, contents: dict[str, Any]) -> None:
        vars(self).update(contents, _runner=Model(contents["_program"], ()).runner())


def _inlined(program: Program, given: tuple[Any, ...]) -> Any:
    """Add the steps to those of a caller that is being converted in AST mode."""
    known = {each.value: value for each, value in zip(program.inputs, given, strict=True)}
    builder = current_builder()

    def filled(operand: Any) -> Any:
        return substitute(operand, lambda leaf: known[leaf] if type(leaf) is Value else leaf)

    for step in program.body.steps:
        if isinstance(step, Operation):
            with switched_to(
                state.recorder, state.grad_enabled if step.grad is None else step.grad
            ):
                results = OPS[step.op](*filled(step.inputs), **dict(filled(step.attrs)))
            known.update(zip(step.outputs, fetches(results), strict=False))
        elif isinstance(step, Compute) and builder is not None:
            args = filled(step.inputs)
            if any(type(arg) is Number for arg in fetches(args)):
                known[step.output] = builder.number(step.function, *args)
            else:
                known[step.output] = FUNCTIONS[step.function](*args)
        else:
            reason = "a loaded model that has branches or loops is called:"
            raise refusal(reason, "Call it outside the converted function")
    return filled(program.body.results[0])


def load(path: Any, **configs: Any) -> TranslatedLayer:
    """The model that `jit.save` wrote under this prefix. No code from the files is run."""
    if configs:
        raise ValueError(f"jit.load has no option {next(iter(configs))!r}")
    return TranslatedLayer(storage.read(*storage.paths_of(path)))
