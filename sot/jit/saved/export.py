"""`jit.save`: traces a layer or a function in AST mode, and writes the program."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...ast_transformer.calls import TracedCall
from ...nn import Layer
from ...program.errors import show
from ...program.schedule import pruned
from ...program.steps import Compute, Input, Program, Region, Value, substitute, values_in, walk
from ...tensor import dtypes
from ...tensor.core import Tensor
from ...tensor.state import switched_to
from ..ast_function import trace_for_specs
from ..input_spec import InputSpec
from ..outlines import TensorOutline
from ..static_function import StaticFunction
from ..switches import switches
from . import storage
from .layer import TranslatedLayer
from .model import Model, keyed


def _specs(given: Any, frees_batch: bool) -> Any:
    """Specs in the place of tensors, arrays and outlines, within any containers."""
    if isinstance(given, TensorOutline):
        given = InputSpec(*given)
    elif isinstance(given, Tensor | np.ndarray):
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
    if not kwargs:
        return args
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
    if name.endswith((".squeeze", ".squeeze_")):
        return has_batch_of_one
    return name.endswith(("split", ".chunk")) and Value in map(type, args[1:2])


def _trace(target: Any, given: list[Any]) -> TracedCall:
    specs = _specs(given, frees_batch=False)
    has_one = any(isinstance(x, InputSpec) and x.shape[:1] == (1,) for _, x in keyed(specs))
    with _evaluating(target):
        with contextlib.suppress(Exception):  # the first size need not be that of a batch
            call = trace_for_specs(target, _specs(given, frees_batch=True))
            if not any(_goes_by_the_size(step, has_one) for step in walk(call.program.body)):
                return call
        return trace_for_specs(target, specs)


def _without_objects(region: Region) -> Region:
    """Objects in the result become plain containers, and what is stored outside is left out."""
    steps: list[Any] = []
    plain: dict[Value, Any] = {}

    def spelt_out(operand: Any) -> Any:
        return substitute(operand, lambda x: plain.get(x, x) if type(x) is Value else x)

    for step in region.steps:
        if isinstance(step, Compute) and step.function == "call":
            raise ValueError(f"this call runs Python, and so cannot be saved:{show(step.place)}")
        if isinstance(step, Compute) and step.function == "instance":
            cls, items, attributes = step.inputs
            plain[step.output] = spelt_out(
                items if issubclass(cls, tuple | list | dict) else attributes
            )
            steps.append(Compute("same", (plain[step.output],), step.output, None))
        elif not isinstance(step, Compute):
            parts: Any = (_without_objects(x) if isinstance(x, Region) else x for x in step)
            steps.append(type(step)(*parts))
        elif step.function != "store":
            steps.append(step)
    return Region(tuple(steps), spelt_out(region.results))


def _read_values(body: Region) -> set[Value]:
    regions = [body, *(part for step in walk(body) for part in step if isinstance(part, Region))]
    parts = [part for step in walk(body) for part in step if not isinstance(part, Region)]
    return set(values_in([parts, [region.results for region in regions]]))


def _model(call: TracedCall, named: set[str]) -> Model:
    body = pruned(_without_objects(call.program.body))
    inputs: list[Input] = []
    tensors, read = [], _read_values(body)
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
    return Model(Program(tuple(inputs), body), tuple(tensors))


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


def save(layer: Any, path: Any, input_spec: Any = None, **configs: Any) -> None:
    """Write a layer or a function, as it behaves in eval mode, to `path`.json and .pdiparams.

    Without `input_spec` it takes that of `to_static`, or else the last converted call. The first
    size of each input is left free. A failed or interrupted save keeps the earlier model.
    """
    storage.paths_of(path)
    if configs:
        raise ValueError(f"jit.save has no option {next(iter(configs))!r}")
    if not callable(layer):
        raise TypeError(f"jit.save needs a Layer or a function, not {type(layer).__name__}")
    if not (input_spec is None or isinstance(input_spec, list | tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    if not switches.to_static:
        raise RuntimeError("jit.save needs conversion, which enable_to_static has switched off")
    if isinstance(layer, TranslatedLayer) and input_spec is None:
        storage.write(layer._model(), path)
        return
    converted = layer.forward if isinstance(layer, Layer) else layer
    given = _remembered(converted) if input_spec is None else list(input_spec)
    feeds = [pair for pair in keyed(_specs(given, False)) if isinstance(pair[1], InputSpec)]
    if len(names := [spec.name for _, spec in feeds if spec.name]) != len(set(names)):
        raise ValueError(f"two inputs have the same name: {names}")
    if isinstance(layer, TranslatedLayer):
        model = _renamed(layer._model(), [spec for _, spec in feeds])
    else:
        model = _model(_trace(layer, given), set(names))
        if any(keys := tuple(keys for keys, _ in feeds)) and len(keys) == len(model.feeds):
            model = model._replace(keys=keys)
    storage.write(model, path)
