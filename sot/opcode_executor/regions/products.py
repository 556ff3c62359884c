"""Products of vectors and matrices, by the very functions that NumPy would call."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._cfast.kernels import kernels
from ..._cfast.machine import linking
from ...compiler.regions.language import Request
from ...compiler.regions.services import Product
from ...compiler.scalars.values import Scalar
from ...graph.arrays import DType
from ...ops.calls import ordinary
from . import arrays, callouts, merging, scalars, windows
from .arrays import NotFusable
from .values import Value, Window

if TYPE_CHECKING:
    from .translator import Translator


def _operands(r: Translator, a: Value, b: Value) -> tuple[Window, Window, DType]:
    a, b = r.use(a), r.use(b)
    if not (type(a) is type(b) is Window and len(a.shape) <= 2 and len(b.shape) <= 2):
        raise NotFusable("a product is of something other than vectors and matrices")
    if a.char != b.char or a.char == "?":
        raise NotFusable("a product has mixed dtypes")
    r.b.emit("require_equal", a.shape[-1], b.shape[0])
    return a, b, ordinary(a.dtype)


def _inner(r: Translator, a: Window, b: Window) -> Scalar:
    r.b.check_floats()
    loop = r.b.address(linking.dot_loop(a.dtype))
    memory = a.address, a.strides[0], b.address, b.strides[0]
    return Scalar(a.dtype.type, r.b.watch(r.b.emit(f"dot_{a.char}", loop, *memory, a.shape[0])))


def matmul(r: Translator, a: Value, b: Value) -> Value:
    a, b, dtype = _operands(r, a, b)
    index = arrays.borrow(r, np.matmul, a.char * 3).index
    zero, one = r.b.zero, r.b.one
    shape = (*a.shape[:-1], *b.shape[1:])
    if not shape and a.char in "fd":
        return _inner(r, a, b)
    result = windows.allocate(r, dtype, shape) if shape else None
    address = result.address if result else r.b.emit("plus", *windows.cell(r))
    has_rows, has_columns = len(a.shape) == 2, len(b.shape) == 2
    own = list(result.strides) if result else []
    sizes = [a.shape[0] if has_rows else one, b.shape[0], b.shape[1] if has_columns else one]
    strides = [
        *[zero] * (not has_rows), *a.strides,
        *b.strides, *[zero] * (not has_columns),
        own[0] if has_rows else zero, own[-1] if has_columns else zero,
    ]  # fmt: skip
    loop = kernels.inner_loop(np.matmul, index)
    addresses = [a.address, b.address, address]
    r.b.serve(Request(Product(loop, addresses, sizes, strides), [*addresses, *sizes, *strides]))
    return result or windows.load(r, dtype, address, zero)


def _forwards(r: Translator, vector: Window) -> Window:
    return vector if vector.ranks[0] > 0 else arrays.evaluate(r, arrays.copy(vector, [0]))


def dot(r: Translator, a: Value, b: Value) -> Value:
    """It has ways of its own for one element and for strides that BLAS cannot take."""
    a, b, dtype = _operands(r, a, b)
    emit = r.b.emit
    if len(a.shape) == len(b.shape) == 1 and a.char in "fd":
        a, b = _forwards(r, a), _forwards(r, b)

        def multiply() -> Value:
            return scalars.binary(r, "*", *(windows.item(r, x, r.b.zero) for x in (a, b)))

        cases = [(emit("equal_i", a.shape[0], 1), multiply), (r.b.one, lambda: _inner(r, a, b))]
        return merging.choose(r, cases)
    if len(a.shape) + len(b.shape) == 2 or any(x.ranks not in ((1,), (2, 1)) for x in (a, b)):
        raise NotFusable("dot is left to find its own way")
    is_plain = r.b.one
    for x in (a, b):
        dense = (emit("times", x.shape[-1], dtype.itemsize), dtype.itemsize)[-len(x.shape) :]
        for dim, stride, wanted in zip(x.shape, x.strides, dense, strict=True):
            is_dense = emit("and", emit("less_i", 1, dim), emit("equal_i", stride, wanted))
            is_plain = emit("and", is_plain, is_dense)
    cases = [
        (is_plain, lambda: matmul(r, a, b)),
        (r.b.one, lambda: callouts.call(r, np.dot, [a, b])),
    ]
    return merging.choose(r, cases)
