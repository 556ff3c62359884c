"""Which inner loop a ufunc uses, whether a kernel can borrow it, and whether it can warn."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._cfast.kernels.kernels import MAX_ARGS, has_loop
from .._cfast.machine.linking import is_in_numpy, loop_address
from ..graph.arrays import DTYPES, Array, DType
from ..graph.graph import Assumptions, Graph
from ..graph.symbolic import Shape, SymInt, hint
from .calls import ordinary, rehearse
from .operands import (
    Operand,
    Weak,
)
from .primitives import Loop, is_numpys, is_ours

COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
_QUIET_ON_REALS = COMPARISONS | {
    *(np.maximum, np.minimum, np.fmax, np.fmin, np.negative, np.positive, np.absolute),
    *(np.isnan, np.isinf, np.isfinite, np.signbit, np.copysign),
}
_LOUD_ON_INTS = {np.floor_divide, np.remainder, np.divmod, np.fmod, np.reciprocal}
_originals: dict[tuple[np.ufunc, int], int] = {}  # the addresses of loops that are not replacements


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
def _loop_for(ufunc: np.ufunc, chars: str) -> Loop | None:
    signature = f"{chars[: ufunc.nin]}->{chars[ufunc.nin :]}"
    if signature not in ufunc.types or ufunc.nargs > MAX_ARGS:
        return None
    if not is_numpys(ufunc) and _stands_in_for_ints(ufunc, chars):
        return None
    index = ufunc.types.index(signature)
    return Loop(ufunc, index) if has_loop(ufunc, index) else None


def _is_replaced(loop: Loop, address: int) -> bool:
    """Whether a library such as mkl_umath has put a loop of its own into one of NumPy's ufuncs."""
    key = loop.ufunc, loop.index
    if key not in _originals and (not is_numpys(loop.ufunc) or is_in_numpy(address)):
        _originals[key] = address
    return _originals.get(key) != address


def find_loop(assume: Assumptions, ufunc: np.ufunc, chars: str) -> Loop | None:
    """The loop for these dtypes, if a kernel may borrow or restate it.

    Nothing is known of a replacement: its bits may even depend on how many elements it is given.
    """
    if (loop := _loop_for(ufunc, chars)) is None or is_ours(ufunc):
        return loop
    address = loop_address(ufunc, loop.index)
    assume.pin_loop(ufunc, loop.index, address)
    return None if _is_replaced(loop, address) else loop


@functools.lru_cache(maxsize=1024)
def _resolve(
    ufunc: np.ufunc, given: tuple[Any, ...], dtype: str | None, casting: Any
) -> list[DType]:
    """`given` holds type characters, Python's number types and None."""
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


def _is_partly_broadcast(base: Operand, exponent: Operand) -> bool:
    """Whether the loop then sees a stride of 0 is up to NumPy's buffering."""
    if not isinstance(exponent, Array) or exponent.size == 1:
        return False
    own = [hint(dim) for dim in reversed(exponent.shape)]
    others = map(hint, reversed(base.shape if isinstance(base, Array) else ()))
    is_stretched = any(a == 1 != b for a, b in itertools.zip_longest(own, others, fillvalue=1))
    return is_stretched or not _never_repeats(exponent, exponent.shape)


def can_borrow(
    graph: Graph, ufunc: np.ufunc, operands: Sequence[Operand], dtypes: Sequence[DType]
) -> bool:
    """Whether the loop will do in a kernel just what it does for NumPy."""
    for item, to in zip(operands, dtypes, strict=False):
        # NumPy blames an overflow here on the cast or on the ufunc, depending on the size.
        if not isinstance(item, Array) or item.dtype is to:
            continue
        if to.kind != "b" and not np.can_cast(item.dtype, to):
            return False
    dtype = dtypes[0]
    if ufunc is np.power and dtype.kind == "i":  # it raises on a negative exponent
        exponent = operands[1]
        if isinstance(exponent, Weak) and isinstance(exponent.value, int | SymInt):
            return graph.assume.at_least(exponent.value, 0)
        return isinstance(exponent, Array) and exponent.dtype.kind in "bu"
    if ufunc is np.power and dtype.kind in "fc" and _is_partly_broadcast(*operands):
        return False
    if _tells_scalars_by_stride(ufunc, dtype):
        return any(isinstance(item, Array) and item.size != 1 for item in operands)
    return True


def resolve_dtypes(
    ufunc: np.ufunc, operands: Sequence[Operand | None], dtype: DType | None, casting: str
) -> list[DType]:
    """The dtypes that NumPy computes in, for the inputs and then the outputs."""
    given = tuple(map(_promotes_as, operands))
    return _resolve(ufunc, given, None if dtype is None else dtype.char, casting)


def for_inputs(loop: Loop, inputs: Sequence[Array], shape: Shape) -> Loop:
    """The loop, marked so that fusion does not pass it a filled array as if it were a scalar."""
    if not _tells_scalars_by_stride(loop.ufunc, inputs[0].dtype):
        return loop
    dense = [place for place, array in enumerate(inputs) if _never_repeats(array, shape)]
    return Loop(loop.ufunc, loop.index, dense)
