"""`InputSpec`, and how a list of them lines up with a call's arguments."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..tensor import dtypes
from ..tensor.core import Size, Tensor

# Stands in for an unknown size while tracing. It has many factors, and room for many poolings.
EXAMPLE_SIZE = 240


class InputSpec:
    """Describes a tensor argument. A size of None, kept as -1, may differ from call to call."""

    __module__ = "sot.static"

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise TypeError(f"an InputSpec's shape must be a list or a tuple, not {shape!r}")
        if not (name is None or isinstance(name, str)):
            raise TypeError(f"an InputSpec's name must be a string, not {name!r}")
        self.shape = tuple(map(_size, shape))
        self.dtype = dtypes.BY_NUMPY[dtypes.numpy_dtype(dtype or dtypes.default_dtype())]
        self.name, self.stop_gradient = name, bool(stop_gradient)

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> Self:
        if not isinstance(tensor, Tensor):
            raise ValueError(f"from_tensor needs a Tensor, not {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> Self:
        if not isinstance(ndarray, np.ndarray):
            raise ValueError(f"from_numpy needs an array, not {type(ndarray).__name__}")
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: Any) -> Self:
        """Put a size in front of the shape. This changes the spec, and returns it."""
        sizes = batch_size if isinstance(batch_size, list | tuple) else [batch_size]
        if len(sizes) != 1:
            raise ValueError(f"batch needs one size, not {batch_size!r}")
        self.shape = (_size(sizes[0]), *self.shape)
        return self

    def unbatch(self) -> Self:
        """Take the first size away. This changes the spec, and returns it."""
        if not self.shape:
            raise ValueError("an InputSpec without axes cannot be unbatched")
        self.shape = self.shape[1:]
        return self

    def _key(self) -> tuple[Any, ...]:
        return tuple(self.shape), self.dtype, self.name, self.stop_gradient

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return "InputSpec(shape={}, dtype={}, name={}, stop_gradient={})".format(*self._key())


class Variable(InputSpec):
    """An input or an output of a traced program. Its shape is a list, as a tensor's is."""

    def __init__(self, shape: Any, dtype: Any, name: str | None, position: int | None) -> None:
        super().__init__(shape, dtype, name)
        self.shape = Size(self.shape)  # type: ignore[assignment]
        self.position = position  # of an output, among the flat results


def _size(size: Any) -> int:
    if size is not None and (not hasattr(size, "__index__") or operator.index(size) < -1):
        raise ValueError(f"a size in an InputSpec must be None, -1 or more, not {size!r}")
    return -1 if size is None else operator.index(size)


def example_of(spec: Any) -> Any:
    """The same structure with a tensor, which takes no memory, for each spec."""
    if isinstance(spec, Tensor | np.ndarray):
        spec = InputSpec(spec.shape, spec.dtype)
    if isinstance(spec, InputSpec):
        shape = [EXAMPLE_SIZE if size < 0 else size for size in spec.shape]
        dtype = dtypes.numpy_dtype(spec.dtype)
        example = wrap(np.broadcast_to(np.zeros((), dtype), shape))
        example.stop_gradient = spec.stop_gradient or dtype.kind not in "fc"
        return example
    if type(spec) is dict:
        return {key: example_of(item) for key, item in spec.items()}
    return type(spec)(map(example_of, spec)) if type(spec) in (list, tuple) else spec


def described(spec: Any, value: Any) -> Iterator[tuple[InputSpec, Any]]:
    """The tensors and arrays within a value that have a spec of their rank, each after its spec."""
    if isinstance(spec, InputSpec):
        if isinstance(value, Tensor | np.ndarray) and value.ndim == len(spec.shape):
            yield spec, value
    elif isinstance(spec, dict) and isinstance(value, dict):
        for key in spec.keys() & value.keys():
            yield from described(spec[key], value[key])
    elif isinstance(spec, list | tuple) and isinstance(value, list | tuple):
        for pair in zip(spec, value, strict=False):
            yield from described(*pair)
