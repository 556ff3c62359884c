"""Ufuncs, `where` and `round`: broadcasting, conversions and the layout of the result."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import Unsupported
from ..graph.arrays import DTYPES, Array, DType
from ..graph.graph import Graph
from ..graph.symbolic import SymInt
from . import loops
from .calls import call, ordinary
from .memory import as_scalar, call_into, check_target, may_overlap, order_like, store
from .operands import (
    Operand,
    Weak,
    broadcast,
    cast,
    common_order,
    convert,
    example,
    refuse_complex_to_real,
)
from .primitives import Loop, Where, is_numpys

_LOGIC = {np.logical_and, np.logical_or, np.logical_xor}
_EXACT_POWERS_OF_TEN = 22


def _with_own_dtype(graph: Graph, operand: Operand) -> Array:
    return convert(graph, operand, np.dtype(operand.kind)) if isinstance(operand, Weak) else operand


def _int_remainder(graph: Graph, dividend: Operand, divisor: Operand, dtype: DType) -> Array | None:
    """NumPy divides ints by one number in vectors, but takes remainders one at a time."""
    if not (
        isinstance(dividend, Array)
        and dividend.ndim
        and dividend.dtype == dtype
        and dtype.kind in "iu"
        and isinstance(divisor, Weak)
        and type(divisor.value) in (int, SymInt)
        and graph.assume.at_least(divisor.value, 1)
    ):
        return None
    (quotient,) = apply_ufunc(graph, np.floor_divide, [dividend, divisor])
    (whole,) = apply_ufunc(graph, np.multiply, [quotient, divisor])
    return apply_ufunc(graph, np.subtract, [dividend, whole])[0]


def apply_ufunc(
    graph: Graph,
    ufunc: np.ufunc,
    operands: Sequence[Operand],
    outs: Sequence[Array | None] = (),
    *,
    dtype: DType | None = None,
    casting: str = "same_kind",
    order: str = "K",
    mask: Array | None = None,
    scalar: bool = True,
    name: str | None = None,
    is_shared: bool = False,
) -> list[Array]:
    """One call of a ufunc. `scalar` is whether a result without axes is a scalar.

    `is_shared` lets any thread run another library's loop.
    """
    outs = outs or [None] * ufunc.nout
    # Logic only asks whether a number is zero, and a lone number has nothing to adapt to.
    if ufunc in _LOGIC or ufunc.nin == 1:
        operands = [_with_own_dtype(graph, item) for item in operands]
    dtypes = loops.resolve_dtypes(ufunc, (*operands, *outs), dtype, casting)
    loop = loops.find_loop(graph.assume, ufunc, "".join(item.char for item in dtypes))
    if mask is not None or not loops.can_borrow(graph, ufunc, operands, dtypes):
        loop = None

    is_remainder = ufunc is np.remainder and loop and outs[0] is None and order == "K"
    if is_remainder and (result := _int_remainder(graph, operands[0], operands[1], dtypes[0])):
        return [result]

    # Python numbers are converted first, and any warning about that comes first too.
    inputs = [
        convert(graph, item, wanted) if isinstance(item, Weak) else item
        for item, wanted in zip(operands, dtypes, strict=False)
    ]
    targets = [out for out in outs if out is not None]
    shape, fitted = broadcast(graph, [*inputs, *targets, *([mask] if mask else [])])
    for target in targets:
        check_target(graph, target, shape)
    if any(may_overlap(graph, *pair) for pair in itertools.combinations(targets, 2)):
        raise Unsupported("the outputs overlap, so NumPy's loop decides which is written last")
    axes = common_order(graph, fitted, len(shape)) if order == "K" else range(len(shape))
    axes = axes[::-1] if order == "F" else axes
    results = [graph.new_array(item, shape, axes, scalar) for item in dtypes[ufunc.nin :]]
    if loop is None:
        options = {"order": order} if mask is None else {"where": mask}
        return [_leave_to_numpy(graph, ufunc, inputs, dtypes, results[0], outs[0], options)]

    written = [(value, out) for value, out in zip(results, outs, strict=True) if out is not None]
    touched = [*dtypes, *(item.dtype for item in fitted)]
    is_loud = loops.can_warn(ufunc, touched) or any(a.dtype != b.dtype for a, b in written)
    note = graph.note(name or ufunc.__name__) if is_loud else None
    fitted = [
        cast(graph, item, to, note) for item, to in zip(fitted[: ufunc.nin], dtypes, strict=False)
    ]
    loop = loops.for_inputs(loop, fitted, shape)
    if is_shared:
        loop = Loop(loop.ufunc, loop.index, is_shared=True)
    # Another library's loop may set an exception, as SciPy's do under its own errstate.
    graph.add(loop, fitted, results, note, can_fail=not is_numpys(ufunc))
    for value, target in [(cast(graph, value, out.dtype, note), out) for value, out in written]:
        store(graph, target, value)
    return [out or value for value, out in zip(results, outs, strict=True)]


def _leave_to_numpy(
    graph: Graph,
    ufunc: np.ufunc,
    inputs: Sequence[Array],
    dtypes: Sequence[DType],
    result: Array,
    target: Array | None,
    options: dict[str, Any],
) -> Array:
    if ufunc.nout != 1 or not is_numpys(ufunc):
        raise Unsupported(f"{ufunc.__name__} is not compiled for these dtypes")
    for item, to in zip(inputs, dtypes, strict=False):
        refuse_complex_to_real(item.dtype, to)
    options = {**options, "signature": tuple(dtypes), "casting": "unsafe"}
    if target is not None:
        refuse_complex_to_real(result.dtype, target.dtype)
        converts_some = "where" in options and target.dtype != result.dtype
        if converts_some:
            refuse_complex_to_real(target.dtype, result.dtype)
        if converts_some and any(
            may_overlap(graph, target, x) for x in (*inputs, options["where"])
        ):
            raise Unsupported("for an overlapping `out`, NumPy converts unselected elements too")
        return call_into(graph, target, ufunc, *inputs, **options)
    if "where" in options:
        raise Unsupported("`where` without `out` leaves elements unset")
    if not (result.shape or result.is_scalar):
        options["out"] = ...
    return call(graph, result, ufunc, *inputs, **options)


@functools.cache
def _where_reports_underflow() -> bool:
    """Before NumPy 2.5 it makes an array of a Python float, and casts that."""
    errors: list[str] = []
    with np.errstate(under="call", call=lambda error, _: errors.append(error)):
        np.where(True, 1e-300, np.float32(1))
    return bool(errors)


def _as_choice(graph: Graph, operand: Operand, dtype: DType) -> Array:
    if isinstance(operand, Weak) and operand.kind in (float, complex) and dtype.char in "efF":
        is_whole = type(operand.value) is float and operand.value.is_integer()
        if not is_whole and _where_reports_underflow():
            operand = _with_own_dtype(graph, operand)
    return convert(graph, operand, dtype)


def where(graph: Graph, condition: Operand, yes: Operand, no: Operand) -> Array:
    dtype = ordinary(np.where(True, example(yes), example(no)).dtype)
    inputs = [
        convert(graph, condition, DTYPES["?"]),
        *(_as_choice(graph, x, dtype) for x in (yes, no)),
    ]
    shape, fitted = broadcast(graph, inputs)
    originals = [item for item in (condition, yes, no) if isinstance(item, Array)]
    result = graph.new_array(dtype, shape, common_order(graph, originals, len(shape)))
    graph.add(Where(dtype), fitted, [result])
    return result


def round_floats(graph: Graph, array: Array, decimals: int, out: Array | None) -> Array:
    """`ndarray.round`, by the same ufuncs in the same order."""
    if not decimals:
        return apply_ufunc(graph, np.rint, [array], [out])[0]
    if abs(decimals) > _EXACT_POWERS_OF_TEN:
        raise Unsupported("an array is rounded to very many decimals")
    result = out or graph.new_array(array.dtype, array.shape, order_like(graph, array, "A"))
    scale = Weak(float, 10.0 ** abs(decimals))
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    apply_ufunc(graph, there, [array, scale], [result])
    apply_ufunc(graph, np.rint, [result], [result])
    apply_ufunc(graph, back, [result, scale], [result])
    return result if result.ndim or out else as_scalar(graph, result)
