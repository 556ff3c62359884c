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
from ..graph.symbolic import Shape, SymInt
from .calls import call, ordinary, rehearse
from .memory import as_scalar, call_into, check_target, order_like, store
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

COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_LOGIC = {np.logical_and, np.logical_or, np.logical_xor}
_QUIET_ON_REALS = COMPARISONS | {
    *(np.maximum, np.minimum, np.fmax, np.fmin, np.negative, np.positive, np.absolute),
    *(np.isnan, np.isinf, np.isfinite, np.signbit, np.copysign),
}
_LOUD_ON_INTS = {np.floor_divide, np.remainder, np.divmod, np.fmod, np.reciprocal}
_EXACT_POWERS_OF_TEN = 22


def can_warn(ufunc: np.ufunc, dtypes: Sequence[DType]) -> bool:
    kinds = {dtype.kind for dtype in dtypes}
    if kinds <= set("biu"):
        return ufunc in _LOUD_ON_INTS or not is_numpys(ufunc)
    return "c" in kinds or ufunc not in _QUIET_ON_REALS


def _stands_in_for_ints(ufunc: np.ufunc, chars: str) -> bool:
    """Whether it takes floats where another loop takes ints. SciPy's then warn, through Python."""
    return any(
        own in "fd" and np.dtype(other).kind == "i"
        for loop in ufunc.types
        for own, other in zip(chars, loop[: ufunc.nin], strict=False)
    )


@functools.lru_cache(maxsize=1024)
def find_loop(ufunc: np.ufunc, chars: str) -> Loop | None:
    signature = f"{chars[: ufunc.nin]}->{chars[ufunc.nin :]}"
    if signature not in ufunc.types or ufunc.nargs > MAX_ARGS:
        return None
    if not is_numpys(ufunc) and _stands_in_for_ints(ufunc, chars):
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


def _tells_scalars_by_stride(ufunc: np.ufunc, dtype: DType) -> bool:
    """Such a loop has another algorithm for an operand whose stride is 0."""
    return ufunc.__name__ in ("power", "clip") and dtype.kind in "fc"


def _never_repeats(array: Array, shape: Shape) -> bool:
    strides = array.broadcast_strides(len(shape))
    return all(stride != 0 or dim == 1 for stride, dim in zip(strides, shape, strict=True))


def _can_borrow(
    graph: Graph, ufunc: np.ufunc, operands: Sequence[Operand], dtypes: Sequence[DType]
) -> bool:
    """Whether the loop will do in a kernel just what it does for NumPy."""
    for item, to in zip(operands, dtypes, strict=False):
        # NumPy blames an overflow here on the cast or on the ufunc, depending on the size.
        if isinstance(item, Array) and to.kind != "b" and not np.can_cast(item.dtype, to):
            return False
    dtype = dtypes[0]
    if ufunc is np.power and dtype.kind == "i":  # it raises on a negative exponent
        exponent = operands[1]
        if isinstance(exponent, Weak) and isinstance(exponent.value, int | SymInt):
            return graph.assume.at_least(exponent.value, 0)
        return isinstance(exponent, Array) and exponent.dtype.kind in "bu"
    if _tells_scalars_by_stride(ufunc, dtype):
        return any(isinstance(item, Array) and item.size != 1 for item in operands)
    return True


def _with_own_dtype(graph: Graph, operand: Operand) -> Array:
    return convert(graph, operand, np.dtype(operand.kind)) if isinstance(operand, Weak) else operand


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
) -> list[Array]:
    """One call of a ufunc. `scalar` is whether a result without axes is a scalar."""
    outs = outs or [None] * ufunc.nout
    if ufunc in _LOGIC:  # they only ask whether a number is zero
        operands = [_with_own_dtype(graph, item) for item in operands]
    given = tuple(map(_promotes_as, (*operands, *outs)))
    dtypes = _resolve(ufunc, given, None if dtype is None else dtype.char, casting)
    loop = find_loop(ufunc, "".join(item.char for item in dtypes))
    if mask is not None or not _can_borrow(graph, ufunc, operands, dtypes):
        loop = None

    # Python numbers are converted first, and any warning about that comes first too.
    inputs = [
        convert(graph, item, wanted) if isinstance(item, Weak) else item
        for item, wanted in zip(operands, dtypes, strict=False)
    ]
    targets = [out for out in outs if out is not None]
    shape, fitted = broadcast(graph, [*inputs, *targets, *([mask] if mask else [])])
    for target in targets:
        check_target(graph, target, shape)
    axes = common_order(fitted, len(shape)) if order == "K" else range(len(shape))
    axes = axes[::-1] if order == "F" else axes
    results = [graph.new_array(item, shape, axes, scalar) for item in dtypes[ufunc.nin :]]
    if loop is None:
        options = {"order": order} if mask is None else {"where": mask}
        return [_leave_to_numpy(graph, ufunc, inputs, dtypes, results[0], outs[0], options)]

    written = [(value, out) for value, out in zip(results, outs, strict=True) if out is not None]
    touched = [*dtypes, *(item.dtype for item in fitted)]
    is_loud = can_warn(ufunc, touched) or any(a.dtype != b.dtype for a, b in written)
    note = graph.note(name or ufunc.__name__) if is_loud else None
    fitted = [
        cast(graph, item, to, note) for item, to in zip(fitted[: ufunc.nin], dtypes, strict=False)
    ]
    if _tells_scalars_by_stride(ufunc, dtypes[0]):  # fusion would pass a filled array as a scalar
        dense = [place for place, item in enumerate(fitted) if _never_repeats(item, shape)]
        loop = Loop(ufunc, loop.index, dense)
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
        raise Unsupported(f"{ufunc.__name__} has no loop to borrow for these arguments")
    for item, to in zip(inputs, dtypes, strict=False):
        refuse_complex_to_real(item.dtype, to)
    options = {**options, "signature": tuple(dtypes), "casting": "unsafe"}
    if target is not None:
        refuse_complex_to_real(result.dtype, target.dtype)
        if "where" in options and target.dtype != result.dtype:
            raise Unsupported("NumPy may also convert the elements of `out` that are not selected")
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
        is_exact = type(operand.value) is float and operand.value.is_integer()
        if not is_exact and _where_reports_underflow():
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
    result = graph.new_array(dtype, shape, common_order(originals, len(shape)))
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
