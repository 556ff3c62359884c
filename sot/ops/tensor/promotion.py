"""Paddle's rules for the dtype of a result."""

from __future__ import annotations

import numpy as np

from ...graph.arrays import DTYPES, Array, DType
from ...graph.graph import Graph
from ..operands import Operand, Weak, convert
from .op import describe

FLOAT32, INT64, BOOL = DTYPES["f"], DTYPES["l"], DTYPES["?"]
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
_OF_NUMBERS = {bool: BOOL, int: INT64, float: FLOAT32, complex: DTYPES["F"]}


def _between_tensors(name: str, tensors: list[Array]) -> DType:
    dtypes = {tensor.dtype for tensor in tensors}
    kinds = {dtype.kind for dtype in dtypes}
    if len(dtypes) > 1 and kinds != {"f"} and "c" not in kinds and tensors[0].ndim:
        raise TypeError(
            f"{name}: only floating-point tensors promote each other, so cast one; "
            + describe(*tensors)
        )
    highest = max(_RANKS[kind] for kind in kinds)
    return np.result_type(*(x for x in dtypes if _RANKS[x.kind] >= min(highest, 2)))


def promote(name: str, *operands: Operand) -> DType:
    """A number, or a tensor without axes, has a say only if it is of a higher kind."""
    tensors = [x for x in operands if isinstance(x, Array)]
    groups = [x for x in tensors if x.ndim], [x for x in tensors if not x.ndim]
    dtypes = [_between_tensors(name, group) for group in groups if group]
    dtypes += [_OF_NUMBERS[x.kind] for x in operands if isinstance(x, Weak)]
    result = dtypes[0]
    for dtype in dtypes[1:]:
        if _RANKS[dtype.kind] > _RANKS[result.kind]:
            result = np.promote_types(result, dtype) if result.kind == "f" else dtype
    return result


def inexact(dtype: DType) -> DType:
    return dtype if dtype.kind in "fc" else FLOAT32


def as_dtype(graph: Graph, operand: Operand, dtype: DType) -> Array:
    """The operand as an array of this dtype. A number wraps around, as a cast would."""
    if isinstance(operand, Weak) and dtype.kind in "biu":
        operand = convert(graph, operand, np.dtype(operand.kind))
    return convert(graph, operand, dtype)


def require_kinds(name: str, kinds: str, dtype: DType, *inputs: Operand) -> None:
    """`kinds` has NumPy's letters for the kinds of dtype that the operation takes."""
    if dtype.kind not in kinds:
        raise TypeError(f"{name} does not take {dtype}; {describe(*inputs)}")
