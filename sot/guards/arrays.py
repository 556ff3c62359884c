"""What is assumed of an array that enters a graph."""

from __future__ import annotations

import itertools

from .._cfast.kernels.kernels import MAX_DIMS
from .._cfast.machine.guards import GuardOp
from ..graph.arrays import DTYPES, Array, Buffer, dense_strides, is_ordinary
from ..graph.symbolic import Int, Shape, hint
from .history import History
from .recorder import Guards
from .sources import Source

_C_ORDER, _FORTRAN_ORDER, _ALIGNED, _WARNS_ON_WRITE = 0x1, 0x2, 0x100, 1 << 31


def size_name(source: Source, axis: int) -> str:
    return f"{source}.shape{source.value.ndim}[{axis}]"


def read_array(
    guards: Guards, history: History, source: Source, is_steady: bool = False
) -> Array | None:
    """The graph's input for an `ndarray`, or None if it is of a kind that kernels cannot take."""
    real = source.value
    kind_flags = _ALIGNED | _WARNS_ON_WRITE
    is_usual = real.flags.num & kind_flags == _ALIGNED and real.ndim <= MAX_DIMS
    if not (is_usual and is_ordinary(real.dtype)):
        guards.check_array(source, kind_flags)
        return None

    name = f"{source}.shape{real.ndim}"
    # While a size is 0 or 1 the strides do not show how the axes are ordered.
    varying = [
        history.varies(size_name(source, axis), dim, is_steady) and (dim > 1 or real.ndim == 1)
        for axis, dim in enumerate(real.shape)
    ]
    layout_flag = next((flag for flag in (_C_ORDER, _FORTRAN_ORDER) if real.flags.num & flag), 0)
    guards.check_array(source, kind_flags | (layout_flag if any(varying) else 0))
    shape = tuple(
        guards.symbol(guards.dim(source, axis), is_size=True) if varying[axis] else dim
        for axis, dim in enumerate(real.shape)
    )
    guards.check(GuardOp.HAS_SHAPE, source, tuple(map(guards.integer, shape)))
    if layout_flag and any(varying):
        order = range(real.ndim)[:: 1 if layout_flag == _C_ORDER else -1]
        strides = dense_strides(shape, real.itemsize, order)
    else:
        strides = _read_strides(guards, history, source, name, any(varying), bool(layout_flag))
    return Array(Buffer(DTYPES[real.dtype.char], shape, strides, -1, source))


def _read_strides(
    guards: Guards, history: History, source: Source, name: str, shape_varies: bool, dense: bool
) -> Shape:
    real = source.value
    strides: list[Int] = list(real.strides)
    for axis, stride in enumerate(real.strides):
        if dense or abs(stride) in (0, real.itemsize):
            continue
        if shape_varies or history.varies(f"{name} stride {axis}", stride):
            strides[axis] = guards.symbol(guards.stride(source, axis))
    guards.check(GuardOp.HAS_STRIDES, source, tuple(map(guards.integer, strides)))
    # Results are laid out in the order of the strides, so that order must hold.
    sizes = sorted((s if hint(s) >= 0 else -s for s in strides), key=hint)
    for smaller, larger in itertools.pairwise([0, *sizes]):
        if guards.at_least(larger, smaller + 1) is False:
            guards.equal(larger, smaller)
    return tuple(strides)
