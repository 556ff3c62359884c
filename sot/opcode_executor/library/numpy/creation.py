"""Making and converting arrays. NumPy's `ones`, `full` and `*_like` are traced down to these."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._cfast.kernels.kernels import MAX_DIMS
from ...._errors import Unsupported, WillRaise
from ....graph.arrays import DTYPES, Array, DType
from ....graph.symbolic import Shape
from ....ops import elementwise, memory, views
from ....ops.calls import call, rehearse
from ....ops.operands import Weak, convert, example
from ...interpreter.inputs import SCALAR_TYPES
from ...interpreter.values import ListValue, Value, type_of
from ...protocols import constants, numbers
from ..registry import fold, handles, handles_each, pure
from . import arguments as read
from . import numbers as array_numbers
from . import operators

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_FLOAT = DTYPES["d"]
_REAL_TYPES = {int, float, np.int64, np.float64}
_ARANGE_PARAMETERS = ("start", "stop", "step", "dtype")

pure(np.dtype, np.iinfo, np.finfo, np.promote_types, np.issubdtype, np.isdtype)


@handles_each(np.result_type, np.can_cast)
def _on_dtypes(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    def stand_in(value: Value) -> Any:
        is_number = operators.is_numpy(value) or numbers.is_known(value)
        return example(read.operand(t, value)) if is_number else constants.of(t, value)

    return fold(t, function, [stand_in(t.resolve(arg)) for arg in args], kwargs)


@handles_each(*SCALAR_TYPES)
def _scalar(t: Tracer, cls: type, value: Value = 0, /) -> Value:
    value = t.resolve(value)
    if isinstance(value, tuple | ListValue) or (type(value) is Array and value.ndim):
        return _convert(t, value, cls, None, None)
    return operators.to_scalar(t, cls, value)


@handles_each(np.empty, np.zeros)
def _allocate(
    t: Tracer,
    function: Any,
    shape: Value,
    dtype: Value = None,
    order: Value = "C",
    *,
    device: Value = None,
    like: Value = None,
) -> Value:
    read.expect(t, order=(order, "C", "F"), device=(device, None, "cpu"), like=(like, None))
    dims, make = read.shape(t, shape), memory.zeros if function is np.zeros else memory.empty
    axes = range(len(dims))[:: 1 if t.resolve(order) == "C" else -1]
    return make(t.graph, dims, read.dtype(t, dtype, _FLOAT), axes)


@handles(np.empty_like)
def _empty_like(
    t: Tracer,
    prototype: Value,
    /,
    dtype: Value = None,
    order: Value = "K",
    subok: Value = True,
    shape: Value = None,
    *,
    device: Value = None,
) -> Value:
    read.expect(t, subok=(subok, True, False), device=(device, None, "cpu"))
    model = read.array(t, prototype)
    dims = model.shape if t.resolve(shape) is None else read.shape(t, shape)
    if len(dims) == model.ndim:
        axes = memory.order_like(t.graph, model, constants.of(t, order))
    else:
        read.expect(t, order=(order, "K", "C"))
        axes = range(len(dims))
    wanted = read.dtype(t, dtype)
    return memory.empty(t.graph, dims, model.dtype if wanted is None else wanted, axes)


def _convert(t: Tracer, value: Value, dtype: Value, order: Value, copy: bool | None) -> Array:
    """The array with this dtype and order. It is copied if `copy`, or if it is None and it must."""
    value, wanted, order = t.resolve(value), read.dtype(t, dtype), constants.of(t, order)
    order = "K" if order is None else order
    source = read.array(t, value, wanted)
    wanted = source.dtype if wanted is None else wanted
    if wanted.char != source.dtype.char and wanted == source.dtype:
        raise Unsupported("an array is converted between two names of one dtype")
    fits = wanted.char == source.dtype.char and (
        order == "K"
        or (order in ("C", "A") and views.is_contiguous(t.graph, source))
        or (order in ("F", "A") and views.is_contiguous(t.graph, source, fortran=True))
    )
    if copy is False and not (fits and source is value):
        raise WillRaise("a copy cannot be avoided")
    if order == "A" and not fits:
        raise Unsupported("order='A' is asked of an array that needs a copy")
    return (
        source
        if fits and not (copy and source is value)
        else memory.copy(t.graph, source, order, wanted)
    )


def _copy_mode(t: Tracer, copy: Value) -> bool | None:
    if t.resolve(copy) is None or read.is_marker(t, copy, np._CopyMode.IF_NEEDED):
        return None
    return read.flag(t, copy)


def _with_rank(t: Tracer, array: Array, rank: int) -> Array:
    if array.ndim >= rank:
        return array
    if rank > MAX_DIMS:
        raise Unsupported(f"arrays of more than {MAX_DIMS} dimensions are not compiled")
    step = array.strides[0] * array.shape[0] if array.ndim else array.dtype.itemsize
    extra = rank - array.ndim
    return array.view((*[1] * extra, *array.shape), (*[step] * extra, *array.strides))


@handles(np.array)
def _array(
    t: Tracer,
    object: Value,
    dtype: Value = None,
    *,
    copy: Value = True,
    order: Value = "K",
    subok: Value = False,
    ndmin: Value = 0,
) -> Value:
    read.flag(t, subok)
    result = _convert(t, object, dtype, order, _copy_mode(t, copy))
    return _with_rank(t, result, numbers.to_fixed_index(t, ndmin))


@handles(np.asarray, np.asanyarray)
def _asarray(
    t: Tracer,
    a: Value,
    dtype: Value = None,
    order: Value = None,
    *,
    device: Value = None,
    copy: Value = None,
) -> Value:
    read.expect(t, device=(device, None, "cpu"))
    return _convert(t, a, dtype, order, _copy_mode(t, copy))


@handles_each(np.ascontiguousarray, np.asfortranarray)
def _as_contiguous(t: Tracer, function: Any, a: Value, dtype: Value = None) -> Value:
    order = "C" if function is np.ascontiguousarray else "F"
    return _with_rank(t, _convert(t, a, dtype, order, None), 1)


@handles(np.ndarray.copy)
def _copy(t: Tracer, array: Value, /, order: Value = "C") -> Value:
    return memory.copy(t.graph, read.array(t, array), constants.of(t, order))


@handles(np.ndarray.astype, np.generic.astype)
def _astype(
    t: Tracer,
    array: Value,
    /,
    dtype: Value,
    order: Value = "K",
    casting: Value = "unsafe",
    subok: Value = True,
    copy: Value = True,
) -> Value:
    read.expect(t, subok=(subok, True, False), order=(order, "K", "C", "F"))
    source, wanted = read.operand(t, array), read.dtype(t, dtype, _FLOAT)
    assert isinstance(source, Array)
    if not rehearse(np.can_cast, source.dtype, wanted, constants.of(t, casting)):
        raise WillRaise(f"{source.dtype} cannot be cast to {wanted}")
    if source.is_scalar:
        return memory.as_scalar(t.graph, memory.copy(t.graph, source, dtype=wanted))
    return _convert(t, source, wanted, order, read.flag(t, copy) or None)


@handles(np.copyto)
def _copyto(
    t: Tracer, dst: Value, src: Value, casting: Value = "same_kind", where: Value = True
) -> None:
    if type_of(target := t.resolve(dst)) is not np.ndarray:
        raise Unsupported("copyto is not given an array")
    target, source = read.array(t, target), read.operand(t, src)
    if isinstance(source, Weak) and np.result_type(target.dtype, example(source)) != target.dtype:
        source = read.array(t, src)
    if isinstance(source, Array):
        if not rehearse(np.can_cast, source.dtype, target.dtype, constants.of(t, casting)):
            raise WillRaise(f"{source.dtype} cannot be cast to {target.dtype}")
        source = memory.copy(t.graph, source) if source.is_scalar else source
    else:
        read.expect(t, casting=(casting, "same_kind", "unsafe"))
    if (mask := read.mask(t, where)) is not None:
        if isinstance(source, Array) and not np.can_cast(source.dtype, target.dtype):
            raise Unsupported("only the selected elements may warn as they are cast")
        if any(
            isinstance(x, Array) and memory.may_overlap(t.graph, target, x) for x in (source, mask)
        ):
            raise Unsupported("a masked copy reads memory that it writes")
        if mask.ndim > target.ndim:
            raise WillRaise("`where` has more axes than the destination")
        source = elementwise.where(t.graph, mask, convert(t.graph, source, target.dtype), target)
    memory.assign(t.graph, target, source)


@handles(np.putmask)
def _putmask(t: Tracer, a: Value, /, mask: Value, values: Value) -> None:
    target, where, source = read.out(t, a), read.array(t, mask), read.array(t, values)
    if target is None or not all(
        read.same_shape(t, target, each) for each in ([where, source] if source.ndim else [where])
    ):
        raise Unsupported("putmask is given arrays of different shapes")
    if source.dtype.char != target.dtype.char:
        raise Unsupported("putmask is given values of another dtype")
    _copyto(t, target, source, where=where)


@handles(np.ndarray.fill)
def _fill(t: Tracer, array: Value, value: Value, /) -> None:
    source = read.operand(t, value)
    if isinstance(source, Array) and not source.is_scalar:
        raise Unsupported("an array is filled with an array")
    memory.assign(t.graph, read.array(t, array), source)


def _generate(
    t: Tracer, shape: Shape, dtype: DType, function: Any, /, *args: Value, **kwargs: Any
) -> Array:
    """Have NumPy make a new array from numbers."""
    arguments = (arg if type(arg) is Array else numbers.boxed(t, arg) for arg in args)
    return call(t.graph, memory.empty(t.graph, shape, dtype), function, *arguments, **kwargs)


def _arange_length(start: float, stop: float, step: float) -> int:
    return max(math.ceil((float(stop) - float(start)) / float(step)), 0)


@handles(np.arange)
def _arange(t: Tracer, /, *args: Value, **kwargs: Value) -> Value:
    names = ("stop",) if len(args) == 1 and "stop" not in kwargs else _ARANGE_PARAMETERS
    given = dict(zip(names, args, strict=False)) | kwargs
    if len(given) != len(args) + len(kwargs) or not {"stop"} <= set(given) <= set(
        _ARANGE_PARAMETERS
    ):
        raise Unsupported("arange is called with these arguments")
    bounds = [t.resolve(x) for x in (given.get("start", 0), given["stop"], given.get("step", 1))]
    bounds = [array_numbers.known(t, bound) for bound in bounds]
    kinds = {type_of(bound) for bound in bounds}
    if not (kinds <= _REAL_TYPES and all(map(numbers.is_known, bounds))):
        raise Unsupported("arange is given more than ints and floats that are known beforehand")
    if is_whole := kinds <= {int, np.int64}:
        first, last = (numbers.to_index(t, bound) for bound in bounds[:2])
        if (stride := numbers.to_fixed_index(t, bounds[2])) == 0:
            raise WillRaise("the step is zero")
        length = views.count_steps(t.graph, last - first, stride)
    else:
        length = numbers.to_index(t, numbers.compute(t, _arange_length, *bounds))
    wanted = read.dtype(t, given.get("dtype"), DTYPES["l"] if is_whole else _FLOAT)
    return _generate(t, (length,), wanted, np.arange, *bounds, dtype=wanted)


@handles(np.eye)
def _eye(
    t: Tracer, N: Value, M: Value = None, k: Value = 0, dtype: Value = float, *, like: Value = None
) -> Value:
    read.expect(t, like=(like, None))
    shape = read.shape(t, (N, N if t.resolve(M) is None else M))
    wanted = read.dtype(t, dtype, _FLOAT)
    return _generate(t, shape, wanted, np.eye, *shape, numbers.to_index(t, k), dtype=wanted)
