"""What rules are written with: nodes whose inputs may be placeholders, numbers or names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..program.numbers import Number
from ..tensor.core import Tensor
from .graph import Graph, code_of

INT64, DOUBLE, BOOL = np.dtype("int64"), np.dtype("float64"), np.dtype("bool")
# The operator set from which a node's axes are an input, and no longer an attribute.
_AXES_AS_INPUT = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13}
_AXES_OF_OTHER_REDUCTIONS = 18


def dtype_of(value: Any) -> Any:
    """Python's numbers are held in the widest dtype of their kind."""
    if isinstance(value, Tensor):
        return value._dtype
    return np.dtype(type(value.hint if type(value) is Number else value))


def widened(dtype: Any) -> Any:
    """Runtimes compute with few of the narrow ints."""
    return np.dtype("int32") if dtype.kind in "biu" and dtype.itemsize < 4 else dtype


class Nodes:
    graph: Graph

    def name(self, value: Any) -> str:
        """Of a tensor or a number of the program's."""
        raise NotImplementedError

    def _input(self, value: Any) -> str:
        if isinstance(value, Tensor | Number):
            return self.name(value)
        return value if isinstance(value, str) else self.graph.constant(value)

    def several(self, kind: str, count: int, *inputs: Any, **attrs: Any) -> tuple[str, ...]:
        return self.graph.add(kind, list(map(self._input, inputs)), count, **attrs)

    def __call__(self, kind: str, *inputs: Any, **attrs: Any) -> str:
        return self.several(kind, 1, *inputs, **attrs)[0]

    def converted(self, name: str, given: Any, wanted: Any) -> str:
        return name if given == wanted else self("Cast", name, to=code_of(wanted))

    def typed(self, value: Any, dtype: Any) -> str:
        if isinstance(value, Tensor | Number):
            return self.converted(self.name(value), dtype_of(value), dtype)
        code_of(dtype)
        with np.errstate(all="ignore"):
            return self.graph.constant(np.asarray(value).astype(dtype))

    def ints(self, items: Sequence[Any]) -> str:
        """A vector of int64."""
        if not any(type(item) is Number for item in items):
            return self.graph.constant(np.array(items, INT64))
        parts = [
            self.along("Unsqueeze", self.typed(item, INT64), [0])
            if type(item) is Number
            else self.ints([item])
            for item in items
        ]
        return self("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]

    def along(self, kind: str, x: Any, axes: Sequence[int], **attrs: Any) -> str:
        """A node that works on some axes. With none, it is left out."""
        if not axes:
            return self._input(x)
        if self.graph.opset >= _AXES_AS_INPUT.get(kind, _AXES_OF_OTHER_REDUCTIONS):
            return self(kind, x, self.ints(axes), **attrs)
        return self(kind, x, axes=list(axes), **attrs)

    def reshaped(self, x: Any, shape: Sequence[Any]) -> str:
        if any(type(size) is int and size == 0 for size in shape):
            self.graph.needs(14)  # until then a size of 0 always means that of the input
        zeros = {"allowzero": 1} if self.graph.opset >= 14 else {}
        return self("Reshape", x, self.ints(shape), **zeros)

    def transposed(self, x: Any, axes: Sequence[int]) -> str:
        is_same = list(axes) == sorted(axes)
        return self._input(x) if is_same else self("Transpose", x, perm=list(axes))

    def padded(self, x: Any, dtype: Any, amounts: Sequence[Any], value: Any = 0) -> str:
        """`amounts` has a pair for each of the axes. A negative one cuts."""
        befores, afters = zip(*amounts, strict=True)
        return self("Pad", x, self.ints([*befores, *afters]), self.typed(value, dtype))
