"""A program with its tensors: the one implementation behind every way to run a saved model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ops.operands import Weak
from ...ops.tensor.op import OPS
from ...program import shapes
from ...program.runner import Runner
from ...program.steps import Input, Operation, Program, TensorType, Value, values_in
from ...tensor import dtypes
from ...tensor.core import Tensor
from ...tensor.functions.conversion import from_array, to_tensor
from ...tensor.state import state
from ..input_spec import EXAMPLE_SIZE


class Model(NamedTuple):
    """The program's inputs are the caller's feeds, and then `tensors`."""

    program: Program
    tensors: tuple[Tensor, ...]
    keys: tuple[str, ...] = ()  # where each feed lay within dicts, if any did
    output_names: tuple[str, ...] = ()  # if Paddle's file gave them

    @property
    def feeds(self) -> tuple[Input, ...]:
        return self.program.inputs[: len(self.program.inputs) - len(self.tensors)]

    @property
    def fetch_names(self) -> list[str]:
        count = len(fetches(self.program.body.results[0]))
        return list(self.output_names) or [f"fetch_name_{i}" for i in range(count)]

    def runner(self, strategy: Any = None) -> Server:
        return Server(self, strategy)

    def in_order(self, arguments: Sequence[Any]) -> list[Any]:
        """The arguments as a flat list, with the items of dicts put in place by their keys."""
        left = list(keyed(arguments))
        if not any(keys for keys, _ in left):
            return [value for _, value in left]
        ordered = []
        for wanted in (self.keys or [""] * len(self.feeds))[: len(left)]:
            if wanted not in (found := [keys for keys, _ in left]):
                what = f"the dict item {wanted}" if wanted else "a tensor"
                raise ValueError(f"the model takes {what}, not {', '.join(filter(None, found))}")
            ordered.append(left.pop(found.index(wanted))[1])
        return ordered + [value for _, value in left]

    def check_types(self) -> None:
        """Apply the operations' rules as far as the inputs decide. A run applies the rest."""
        known = {x.value: _example(x.type) for x in self.program.inputs if x.type is not None}
        for step in self.program.body.steps:
            if not isinstance(step, Operation):
                continue
            if step.op == "become":
                return  # from here on a value has another shape
            if values_in(step.attrs) or not known.keys() >= set(values_in(step.inputs)):
                continue
            inputs = [known[x] if type(x) is Value else Weak(type(x), x) for x in step.inputs]
            try:
                results = shapes.infer(OPS[step.op], inputs, dict(step.attrs))
            except Exception as error:
                raise ValueError(f"its {step.op} does not fit its inputs ({error})") from None
            known.update(zip(step.outputs, results, strict=False))


class Server(Runner):
    """Runs a model's program for any tensors like the model's. A small one takes microseconds."""

    def __init__(self, model: Model, strategy: Any) -> None:
        super().__init__(model.program, strategy)
        self.feeds, self.fetch_names = model.feeds, model.fetch_names
        self._accepted: list[Any] = [None] * len(self.feeds)  # the last dtype and shape of each

    def checked(self, given: Sequence[Any]) -> list[Tensor]:
        """The feeds as tensors, if they are what the model was saved for."""
        if len(given) != len(self.feeds):
            names = ", ".join(feed.name for feed in self.feeds)
            raise ValueError(
                f"the model takes {len(self.feeds)} inputs ({names}), not {len(given)}"
            )
        tensors = list(given)
        for position, value in enumerate(given):
            array = value._array if type(value) is Tensor else value
            if (
                type(array) is not np.ndarray
                or (array.dtype, array.shape) != self._accepted[position]
            ):
                tensors[position] = tensor = _checked(self.feeds[position], value)
                self._accepted[position] = tensor._dtype, tensor._array.shape
            elif array is value:
                tensors[position] = from_array(
                    np.array(array, self._accepted[position][0], order="C")
                )
        return tensors

    def predict(self, given: Sequence[Any], tensors: tuple[Tensor, ...]) -> list[Any]:
        """The outputs in the order of `fetch_names`, with no tape."""
        before = state.recorder, state.grad_enabled
        state.recorder, state.grad_enabled = None, False
        try:
            results = fetches(self.run((*self.checked(given), *tensors)))
        finally:
            state.recorder, state.grad_enabled = before
        if len(results) != len(self.fetch_names):
            raise ValueError("the number of the model's outputs varies; run it with jit.load")
        return results


def fetches(result: Any) -> list[Any]:
    """What a program returned, as a flat list."""
    if type(result) is Tensor:
        return [result]
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, list | tuple):
        return [leaf for item in result for leaf in fetches(item)]
    return [] if result is None else [result]


def keyed(given: Any, keys: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of `fetches`, each with the keys of the dicts around it, as in `['a']['b']`."""
    if isinstance(given, dict):
        for key, item in given.items():
            yield from keyed(item, f"{keys}[{key!r}]")
    elif isinstance(given, list | tuple):
        for item in given:
            yield from keyed(item, keys)
    elif given is not None:
        yield keys, given


def _example(kind: TensorType) -> Any:
    shape = tuple(shapes.unknown_size(EXAMPLE_SIZE) if n is None else n for n in kind.shape)
    return shapes.dense_array(dtypes.numpy_dtype(kind.dtype), shape)


def _checked(feed: Input, value: Any) -> Tensor:
    assert feed.type is not None
    dtype, shape = feed.type
    if isinstance(value, Tensor):
        given = value._array
    elif isinstance(value, np.ndarray | np.generic):
        given = value
    else:
        kind = type(value).__name__
        raise TypeError(f"the input {feed.name} must be a Tensor or a NumPy array, not {kind}")
    if given.dtype != dtype and given.dtype.name != dtype:
        raise ValueError(f"the input {feed.name} must have the dtype {dtype}, not {given.dtype}")
    if len(given.shape) != len(shape) or any(
        type(size) is int and wanted not in (None, size)
        for wanted, size in zip(shape, given.shape, strict=True)
    ):
        raise ValueError(
            f"the input {feed.name} must have the shape {list(shape)}, not {list(given.shape)}. "
            "A size that is None in the InputSpec given to jit.save may vary."
        )
    return value if isinstance(value, Tensor) else to_tensor(value)
