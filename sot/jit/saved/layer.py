"""`jit.load`, and the layer that it returns."""

from __future__ import annotations

import functools
import glob
import itertools
import os
from pathlib import Path
from typing import Any

import numpy as np

from ...nn import Layer
from ...nn.parameter import Parameter
from ...ops.tensor.op import OPS
from ...program.builder import current_builder
from ...program.errors import refusal
from ...program.functions import FUNCTIONS
from ...program.numbers import Number
from ...program.steps import Compute, Operation, Program, Value, substitute
from ...tensor import random
from ...tensor.core import Tensor
from ...tensor.state import state, switched_to
from ..like_paddle import flat, stands_for_paddle
from . import storage
from .model import Model, fetches

_FLAT = frozenset({Tensor, np.ndarray})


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

    def _tensors(self) -> list[Tensor]:
        own = self.__dict__
        return [own[name] if name else random.STATE for name in self._names]

    def _model(self) -> Model:
        return Model(self._program, tuple(self._tensors()), self._keys)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        server, feeds = self._runner, list(inputs)
        if not _FLAT.issuperset(map(type, inputs)):
            feeds = self._model().in_order(inputs)
        if named:
            names = [feed.name for feed in server.feeds[len(feeds) :]]
            if named.keys() != set(names):
                raise TypeError(f"the remaining inputs are named {names}, not {list(named)}")
            feeds += [named[name] for name in names]
        given = (*server.checked(feeds), *self._tensors())
        result = server.run(given) if state.recorder is None else _inlined(self._program, given)
        return flat(fetches(result)) if stands_for_paddle() else result

    def program(self, method_name: str = "forward") -> Program:
        layer = self if method_name == "forward" else getattr(self, method_name).layer
        return layer._program

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runner"}

    def __setstate__(self, contents: dict[str, Any]) -> None:
        vars(self).update(contents)
        self._runner = self._model().runner()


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


class _Method:
    """A method that was saved beside a layer's `forward`. It is read when it is first called."""

    def __init__(self, prefix: str, shared: dict[str, Tensor]) -> None:
        self.prefix, self.shared = prefix, shared

    @functools.cached_property
    def layer(self) -> TranslatedLayer:
        model = storage.read(*storage.paths_of(self.prefix))
        own = _tensors_by_name(model)
        tensors = tuple(self.shared.setdefault(name, tensor) for name, tensor in own.items())
        return TranslatedLayer(model._replace(tensors=tensors))

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return self.layer(*inputs, **named)


def _tensors_by_name(model: Model) -> dict[str, Tensor]:
    """Only a path from the layer names the same tensor in two programs."""
    inputs = model.program.inputs[len(model.feeds) :]
    names = (f"{id(model)}{x.name}" if x.name.startswith("constant") else x.name for x in inputs)
    return dict(zip(names, model.tensors, strict=True))


def paths_within(path: Any, model_filename: Any, params_filename: Any) -> tuple[Path, Path]:
    """With a file name, `path` is the folder that has the files."""
    if model_filename is not None:
        path = Path(path, model_filename.removesuffix(".json"))
    program_path, tensors_path = storage.paths_of(path)
    return program_path, program_path.parent / (params_filename or tensors_path.name)


def load(path: Any, **configs: Any) -> Any:
    """The model that `jit.save` wrote under this prefix. No code from the files is run."""
    if unknown := configs.keys() - {"model_filename", "params_filename"}:
        raise ValueError(f"jit.load has no option {min(unknown)!r}")
    paths = paths_within(path, configs.get("model_filename"), configs.get("params_filename"))
    prefix = os.fspath(paths[0]).removesuffix(".json")
    found = (
        name[len(prefix) + 1 : -len(".json")] for name in glob.glob(f"{glob.escape(prefix)}.*.json")
    )
    methods = [name for name in found if name.isidentifier() and not hasattr(TranslatedLayer, name)]
    if methods and not paths[0].exists():  # it was saved with `skip_forward`
        layer, shared = Layer().eval(), {}
    else:
        model = storage.read(*paths)
        layer, shared = TranslatedLayer(model), _tensors_by_name(model)
    for name in methods:
        vars(layer).setdefault(name, _Method(f"{prefix}.{name}", shared))
    return layer
