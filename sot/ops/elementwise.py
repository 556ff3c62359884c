"""Ufuncs and `where`: promotion, broadcasting and the layout of the result."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._cfast.kernels import MAX_ARGS, has_loop
from .._errors import Unsupported
from ..graph.arrays import DTYPES, Array, DType
from ..graph.graph import Graph
from ..graph.symbolic import SymInt
from .calls import call, ordinary, rehearse
from .memory import check_target, store
from .operands import Operand, Weak, broadcast, cast, common_order, convert, example
from .primitives import Loop, Where, is_numpys

COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_LOGIC = {np.logical_and, np.logical_or, np.logical_xor}
_QUIET_ON_REALS = COMPARISONS | {
    *(np.maximum, np.minimum, np.fmax, np.fmin, np.negative, np.positive, np.absolute),
    *(np.isnan, np.isinf, np.isfinite, np.signbit, np.copysign),
}
_LOUD_ON_INTS = {np.floor_divide, np.remainder, np.divmod, np.fmod, np.reciprocal}


def can_warn(ufunc: np.ufunc, dtypes: Sequence[DType]) -> bool:
    kinds = {dtype.kind for dtype in dtypes}
    if kinds <= set("biu"):
        return ufunc in _LOUD_ON_INTS or not is_numpys(ufunc)
    return "c" in kinds or ufunc not in _QUIET_ON_REALS


@functools.lru_cache(maxsize=1024)
def find_loop(ufunc: np.ufunc, chars: str) -> Loop | None:
    signature = f"{chars[: ufunc.nin]}->{chars[ufunc.nin :]}"
    if signature not in ufunc.types or ufunc.nargs > MAX_ARGS:
        return None
    index = ufunc.types.index(signature)
    return Loop(ufunc, index) if has_loop(ufunc, index) else None


@functools.lru_cache(maxsize=1024)
def _resolve(
    ufunc: np.ufunc, given: tuple[Any, ...], dtype: str | None, casting: Any
) -> list[DType]:
    """The loop's dtypes. `given` holds type characters, Python's number types and None."""
    dtypes = [DTYPES[item] if isinstance(item, str) else item for item in given]
    if ufunc in COMPARISONS and int in given[:2]:
        # NumPy compares ints of any size with a loop of its own; ours are checked to fit.
        other = dtypes[1] if given[0] is int else dtypes[0]
        if other is int or (isinstance(other, np.dtype) and other.kind in "iu"):
            dtypes[:2] = [np.dtype(other)] * 2
    options = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (DTYPES[dtype],) * ufunc.nout
    return [ordinary(item) for item in rehearse(ufunc.resolve_dtypes, tuple(dtypes), **options)]


def _promotes_as(operand: Operand | None) -> Any:
    if isinstance(operand, Weak):
        return "?" if operand.kind is bool else operand.kind
    return None if operand is None else operand.dtype.char


def _can_borrow(graph: Graph, ufunc: np.ufunc, operands: Sequence[Operand], dtype: DType) -> bool:
    """Whether the loop will do in a kernel just what it does for NumPy."""
    if ufunc is np.power and dtype.kind == "i":  # it raises on a negative exponent
        exponent = operands[1]
        if isinstance(exponent, Weak) and isinstance(exponent.value, int | SymInt):
            return graph.assume.at_least(exponent.value, 0)
        return isinstance(exponent, Array) and exponent.dtype.kind in "bu"
    if ufunc.__name__ in ("power", "clip") and dtype.kind in "fc":  # they tell scalars by stride
        return any(isinstance(item, Array) and item.size != 1 for item in operands)
    return True


def apply_ufunc(
    graph: Graph,
    ufunc: np.ufunc,
    operands: Sequence[Operand],
    outs: Sequence[Array | None] = (),
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
    scalar: bool = True,
    name: str | None = None,
) -> list[Array]:
    """One call of a ufunc. `scalar` is whether a result without axes is a scalar."""
    outs = outs or [None] * ufunc.nout
    given = tuple(map(_promotes_as, (*operands, *outs)))
    dtypes = _resolve(ufunc, given, None if dtype is None else dtype.char, casting)
    if ufunc in _LOGIC and any(
        isinstance(item, Weak) and item.kind is not bool for item in operands
    ):
        raise Unsupported(f"{ufunc.__name__} is given a Python number")
    loop = find_loop(ufunc, "".join(item.char for item in dtypes))
    if not _can_borrow(graph, ufunc, operands, dtypes[0]):
        loop = None

    # Python numbers are converted first, and any warning about that comes first too.
    inputs = [
        convert(graph, item, wanted) if isinstance(item, Weak) else item
        for item, wanted in zip(operands, dtypes, strict=False)
    ]
    shape, fitted = broadcast(graph, inputs)
    targets = [out for out in outs if out is not None]
    for target in targets:
        check_target(graph, target, shape)
    if targets and len(targets) < len(outs):
        raise Unsupported("only some of a ufunc's outputs are given")
    order = common_order(fitted, len(shape))
    results = [graph.new_array(item, shape, order, scalar) for item in dtypes[ufunc.nin :]]

    note = None
    if loop is not None:
        touched = [*dtypes, *(item.dtype for item in (*inputs, *targets))]
        narrows = any(a.dtype != b.dtype for a, b in zip(targets, results, strict=False))
        if narrows or can_warn(ufunc, touched):
            note = graph.note(name or ufunc.__name__)
        fitted = [cast(graph, item, to, note) for item, to in zip(fitted, dtypes, strict=False)]
        graph.add(loop, fitted, results, note)
    elif ufunc.nout == 1:
        results[0].is_scalar = not shape
        call(graph, results[0], ufunc, *inputs, signature=tuple(dtypes), casting="unsafe")
        if not (shape or scalar or targets):
            raise Unsupported(f"{ufunc.__name__} is asked for an array without axes")
    else:
        raise Unsupported(f"{ufunc.__name__} has no loop to borrow for {dtypes[0]}")

    converted = [cast(graph, a, b.dtype, note) for a, b in zip(results, targets, strict=False)]
    for value, target in zip(converted, targets, strict=True):
        store(graph, target, value)
    return targets or results


def where(graph: Graph, condition: Operand, yes: Operand, no: Operand) -> Array:
    dtype = ordinary(rehearse(np.where, True, example(yes), example(no)).dtype)
    inputs = [
        convert(graph, condition, DTYPES["?"]),
        *(convert(graph, x, dtype) for x in (yes, no)),
    ]
    shape, fitted = broadcast(graph, inputs)
    originals = [item for item in (condition, yes, no) if isinstance(item, Array)]
    result = graph.new_array(dtype, shape, common_order(originals, len(shape)))
    graph.add(Where(dtype), fitted, [result])
    return result
