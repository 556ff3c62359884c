"""`jit.save`: traces a layer or a function in AST mode, and writes the program."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._cfast.tensors.outlines import TensorOutline
from ...ast_transformer.calls import TracedCall
from ...nn import Layer
from ...program.errors import show
from ...program.steps import (
    Compute,
    Input,
    Program,
    Value,
    free_values,
    walk,
)
from ...tensor import dtypes
from ...tensor.core import Tensor
from ...tensor.state import switched_to
from ..ast_function import trace_for_specs
from ..input_spec import InputSpec
from ..static_function import StaticFunction
from ..switches import switches
from . import fidelity, storage
from .layer import TranslatedLayer
from .model import Model, keyed
from .options import with_feeds, with_outputs
from .ranks import for_every_rank
from .steps import with_a_tape, without_objects

_OPTIONS = frozenset(
    {"output_spec", "input_names_after_prune", "skip_forward", "separate_parameters"}
    # These change nothing that a loaded model shows. Hooks and unused inputs are always kept.
    | {"with_hook", "skip_prune_program", "combine_params", "clip_extra"}
)


def _specs(given: Any, frees_batch: bool) -> Any:
    """Specs in the place of tensors, arrays and outlines, within any containers."""
    if isinstance(given, TensorOutline | Tensor | np.ndarray):
        given = InputSpec(given.shape, given.dtype)
    if isinstance(given, InputSpec):
        shape = (None, *given.shape[1:]) if frees_batch and given.shape else given.shape
        return InputSpec(shape, given.dtype, given.name, stop_gradient=True)
    if given is ...:
        raise ValueError("the last call had an argument that is no plain data; give an input_spec")
    if type(given) is dict:
        return {key: _specs(item, frees_batch) for key, item in given.items()}
    if type(given) in (list, tuple):
        return type(given)(_specs(item, frees_batch) for item in given)
    return given


def _remembered(converted: Any) -> list[Any]:
    """The spec that `to_static` was given, or else the arguments of the last call."""
    if isinstance(converted, StaticFunction) and converted._input_spec is not None:
        return list(converted._input_spec)
    if not isinstance(converted, StaticFunction) or converted._last_call is None:
        raise ValueError(
            "jit.save needs to know the inputs. Give it an input_spec, or call the model once "
            "after converting it with to_static."
        )
    args, kwargs = converted._last_call
    _specs([args, kwargs], frees_batch=False)  # raises if there were too many
    if not kwargs:
        return list(args)
    bound = inspect.signature(converted.dygraph_function).bind(*args, **kwargs)
    bound.apply_defaults()
    if kwargs.keys() & bound.kwargs.keys():
        raise ValueError("the last call had keyword-only arguments, which cannot be saved")
    return list(bound.args)


@contextlib.contextmanager
def _evaluating(target: Any) -> Iterator[None]:
    owner = getattr(target, "class_instance", None) or getattr(target, "__self__", target)
    layers = owner.sublayers(include_self=True) if isinstance(owner, Layer) else []
    modes = [layer.training for layer in layers]
    try:
        for layer in layers:
            layer.training = False
        with switched_to(None, True):
            yield
    finally:
        for layer, mode in zip(layers, modes, strict=True):
            layer.training = mode


def _goes_by_the_size(step: Any, has_batch_of_one: bool) -> bool:
    """Whether a free size may decide the rank or the number of its results, which are fixed."""
    if not (isinstance(step, Compute) and step.function.startswith("library")):
        return False
    name, args, *_ = step.inputs
    if name.endswith(".squeeze"):
        return has_batch_of_one
    return name.endswith(("split", ".chunk")) and Value in map(type, args[1:2])


def _traced(target: Any, specs: list[Any]) -> TracedCall:
    def trace(specs: list[Any]) -> TracedCall:
        again = functools.partial(trace_for_specs, target, specs)
        return fidelity.check(again(), again)

    return for_every_rank(trace, specs)


def _trace(target: Any, given: list[Any], frees_batch: bool) -> TracedCall:
    specs = _specs(given, frees_batch=False)
    has_one = any(isinstance(x, InputSpec) and x.shape[:1] == (1,) for _, x in keyed(specs))
    with _evaluating(target):
        if (freed := _specs(given, frees_batch)) != specs:
            with contextlib.suppress(Exception):  # the first size need not be that of a batch
                call = _traced(target, freed)
                if not any(_goes_by_the_size(step, has_one) for step in walk(call.program.body)):
                    return call
        call = _traced(target, specs)
    for step in walk(call.program.body):
        if isinstance(step, Compute) and _goes_by_the_size(step, has_batch_of_one=False):
            raise ValueError(
                "the number of these pieces depends on a size that is free, and a saved model's is "
                f"fixed:{show(step.place)}\nGive that size in the InputSpec, or use `unbind`."
            )
    return call


def _model(call: TracedCall, named: set[str]) -> Model:
    body = without_objects(call.program.body)
    inputs: list[Input] = []
    tensors, read = [], set(free_values(body))
    for position, (each, real) in enumerate(zip(call.program.inputs, call.inputs, strict=True)):
        if position < call.arguments:
            name = each.name if each.name in named else f"_jst.0.{each.name}.{position}"
            inputs.append(each._replace(name=name))
        elif each.value in read and isinstance(real, Tensor):
            inputs.append(each._replace(name=each.name.removeprefix("self.")))
            tensors.append(real)
        elif each.value in read:
            kind = type(real).__name__
            raise ValueError(f"the program needs {each.name}, a {kind}, which cannot be saved")
    return Model(
        with_a_tape(Program(tuple(inputs), body), call.arguments, call.free_number), tuple(tensors)
    )


def _renamed(model: Model, specs: list[InputSpec]) -> Model:
    """A loaded program keeps its sizes, so specs have to fit it, and can only name its feeds."""
    if len(specs) != len(model.feeds):
        raise ValueError(f"the loaded model takes {len(model.feeds)} inputs, not {len(specs)}")
    inputs = list(model.program.inputs)
    for position, (feed, spec) in enumerate(zip(model.feeds, specs, strict=True)):
        assert feed.type is not None
        dtype, shape = feed.type
        if dtypes.numpy_dtype(spec.dtype) != dtype or len(spec.shape) != len(shape):
            raise ValueError(f"the loaded model takes {dtype} {list(shape)}, not {spec}")
        inputs[position] = feed._replace(name=spec.name or feed.name)
    return model._replace(program=Program(tuple(inputs), model.program.body))


def _whole_model(target: Any, input_spec: Any, frees_batch: bool) -> Model:
    if isinstance(target, TranslatedLayer) and input_spec is None:
        return target._model()
    converted = target.forward if isinstance(target, Layer) else target
    given = _remembered(converted) if input_spec is None else list(input_spec)
    feeds = [pair for pair in keyed(_specs(given, False)) if isinstance(pair[1], InputSpec)]
    if len(names := [spec.name for _, spec in feeds if spec.name]) != len(set(names)):
        raise ValueError(f"two inputs have the same name: {names}")
    if isinstance(target, TranslatedLayer):
        return _renamed(target._model(), [spec for _, spec in feeds])
    model = _model(_trace(target, given, frees_batch), set(names))
    if any(keys := tuple(keys for keys, _ in feeds)) and len(keys) == len(model.feeds):
        model = model._replace(keys=keys)
    return model


def _methods(layer: Any) -> dict[str, Any]:
    """The converted methods of a layer that have specs of their own, apart from `forward`."""
    if not isinstance(layer, Layer):
        return {}
    names = (
        name
        for table in (vars(layer), *map(vars, type(layer).__mro__))
        for name, member in table.items()
        if isinstance(member, StaticFunction) and member._input_spec is not None
    )
    return {name: getattr(layer, name) for name in names if name != "forward"}


def _check(layer: Any, input_spec: Any, configs: dict[str, Any]) -> None:
    if unknown := configs.keys() - _OPTIONS:
        raise ValueError(f"jit.save has no option {min(unknown)!r}")
    if not callable(layer):
        raise TypeError(f"jit.save needs a Layer or a function, not {type(layer).__name__}")
    if not (input_spec is None or isinstance(input_spec, list | tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    if not switches.to_static:
        raise RuntimeError("jit.save needs conversion, which enable_to_static has switched off")


def model_of(
    layer: Any, input_spec: Any = None, frees_batch: bool = True, /, **configs: Any
) -> Model:
    """What `save` writes under the prefix itself."""
    _check(layer, input_spec, configs)
    model = _whole_model(layer, input_spec, frees_batch)
    if (outputs := configs.get("output_spec")) is not None:
        model = with_outputs(model, outputs)
    if (names := configs.get("input_names_after_prune")) is not None:
        model = with_feeds(model, names)
    return model


def save(layer: Any, path: Any, input_spec: Any = None, **configs: Any) -> None:
    """Write a layer or a function, as it behaves in eval mode, to `path`.json and .pdiparams.

    Without `input_spec` it takes that of `to_static`, or else the last converted call. The first
    size of each input is left free. A failed or interrupted save keeps the earlier model.
    `docs/deployment.md` describes the options.
    """
    storage.paths_of(path)
    _check(layer, input_spec, configs)
    prefix = os.fspath(path)
    models = {f"{prefix}.{name}": model_of(each) for name, each in _methods(layer).items()}
    if not configs.get("skip_forward"):
        models[prefix] = model_of(layer, input_spec, **configs)
    if not models:
        raise ValueError("skip_forward leaves nothing to save: no other method has an input_spec")
    for prefix, model in models.items():
        storage.write(model, prefix, bool(configs.get("separate_parameters")))
