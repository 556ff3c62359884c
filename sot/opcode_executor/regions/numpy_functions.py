"""NumPy's functions and the methods of arrays, in a region."""

from __future__ import annotations

import operator
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _reasons as reasons
from ..._cfast.kernels import shortcuts
from ..._cfast.kernels.kernels import MAX_DIMS
from ..._cfast.machine.tripwire import WithoutWarnings
from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars import integers
from ...compiler.scalars.functions import apply_loop
from ...compiler.scalars.values import NUMBERS, Scalar, Word
from ...graph.arrays import DTYPES, DType
from ...ops.calls import ordinary, rehearse
from ...ops.primitives import is_numpys
from ..interpreter.values import ListValue
from ..library import registry
from ..library.numpy.calls import ROUTINES
from ..protocols import calls
from . import (
    arrays,
    callouts,
    draws,
    functions,
    lists,
    merging,
    operators,
    products,
    scalars,
    windows,
)
from .arrays import NotFusable, is_array
from .functions import handles
from .outside import invariant
from .values import BoundMethod, Display, Formula, Value, Window, is_compound, is_number

if TYPE_CHECKING:
    from .translator import Translator

for _module in ("numpy.moving", "numpy.padding", "numpy.routines"):  # they fill ROUTINES
    registry.load(_module)

_REDUCTIONS: dict[str, np.ufunc] = {
    "sum": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "amax": np.maximum,
}
_REDUCTIONS |= {"amin": np.minimum, "any": np.logical_or, "all": np.logical_and}


def both(*names: str) -> list[Any]:
    """The functions of these names, and the methods."""
    return [
        getattr(owner, name) for name in names for owner in (np, np.ndarray) if hasattr(owner, name)
    ]


def _ufunc_of_numbers(r: Translator, ufunc: np.ufunc, operands: list[Value]) -> Value:
    if (found := arrays.find_loop(r, ufunc, operands)) is None:
        return merging.dispatch(r, lambda *x: _ufunc_of_numbers(r, ufunc, list(x)), *operands)
    loop, dtypes = found
    inputs = [scalars.convert(r, *pair) for pair in zip(operands, dtypes, strict=False)]
    if (result := apply_loop(r.b, ufunc, loop.index, inputs)) is None:
        raise NotFusable(f"{ufunc.__name__} is left to NumPy for numbers of this type")
    return result


def _conjugate(r: Translator, value: Scalar) -> Scalar:
    assert value.imag is not None
    return value._replace(imag=r.b.emit(f"negative_{value.imag.kind}", value.imag))


def _is_special(ufunc: np.ufunc) -> bool:
    """Whether it is SciPy's, and takes no ints: those that do warn of floats through Python."""
    is_scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    return is_scipys and set("".join(ufunc.types)) <= set("fdgFDG->")


def call_ufunc(
    r: Translator, ufunc: np.ufunc, args: list[Value], keywords: dict[str, Value]
) -> Any:
    if not (is_numpys(ufunc) or _is_special(ufunc)) or set(keywords) - {"out"}:
        raise Unsupported(f"{ufunc.__name__} is not known to be pure, or is given keywords")
    operands, outs = arrays.prepare(r, args[: ufunc.nin]), [*args[ufunc.nin :], *keywords.values()]
    try:
        with r.attempt():
            if ufunc is np.matmul and len(operands) == 2:
                result = products.matmul(r, *operands)
            elif any(map(is_array, operands)):
                result = arrays.apply(r, ufunc, operands)
            else:
                result = _ufunc_of_numbers(r, ufunc, operands)
    except NotFusable:
        result = callouts.call(r, ufunc, operands)
    if not outs:
        return result
    if len(outs) > 1 or type(out := r.use(outs[0])) is not Window:
        raise Unsupported("`out` is not one array")
    return arrays.assign_result(r, out, result)


def call_method(r: Translator, method: BoundMethod, args: list[Value], keywords: Any) -> Value:
    name, receiver = method
    if type(receiver) in (Window, np.ufunc):
        cls = np.ndarray if type(receiver) is Window else np.ufunc
        if not functions.is_handled(function := getattr(cls, name)):
            raise Unsupported(reasons.LOOP_CALL.of(f"{cls.__name__}.{name}"))
        return functions.call(r, function, [receiver, *args], keywords)
    if is_number(receiver):
        if args or keywords or name not in _NUMBER_METHODS:
            raise Unsupported(f"the method {name} of a number is called")
        if name in ("conjugate", "conj") and type(receiver) is Scalar and receiver.imag:
            return _conjugate(r, receiver)
        return callouts.call(r, operator.methodcaller(name), [receiver])
    if type(receiver) is not ListValue:
        return draws.draw(r, receiver, name, args, keywords)
    if keywords or len(args) != 1:
        raise Unsupported("append is not given one item")
    lists.append(r, receiver, args[0])
    return None


_NUMBER_METHODS = {"item", "conjugate", "conj", "bit_length", "bit_count", "is_integer"}


def as_array(r: Translator, value: Value) -> Any:
    if not is_array(value := arrays.prepare(r, [value])[0]):
        raise NotFusable("a function is given something other than an array")
    return value


def _dtype(r: Translator, value: Value, default: DType | None) -> Any:
    if (value := invariant(r.adopt(value))) is None:
        return default
    if not (isinstance(value, np.dtype | str) or value in NUMBERS):
        raise Unsupported("a dtype is not a plain one")
    if (dtype := ordinary(rehearse(WithoutWarnings(np.dtype), value))).type not in NUMBERS:
        raise Unsupported(f"an array of {dtype} is made")
    return dtype


def shape_of(r: Translator, value: Value) -> list[Register]:
    value = r.use(value)
    sizes = value.items if type(value) is Display else value if type(value) is tuple else [value]
    if not 0 < len(sizes) <= MAX_DIMS:
        raise Unsupported("an array has no axes, or too many")
    return [scalars.to_index(r, size) for size in sizes]


def _fill(r: Translator, function: Any, window: Window, value: Value = None) -> Window:
    kind = function.__name__.removesuffix("_like")
    if kind in ("empty", "ndarray"):
        return window
    if kind == "full" and not is_number(value := r.use(value)):
        raise NotFusable("an array is filled with something other than a number")
    return arrays.filled(r, window, value if kind == "full" else r.number(kind == "ones"))


def _new(r: Translator, shape: Value, dtype: DType) -> Window:
    sizes = [integers.require_not_negative(r.b, size) for size in shape_of(r, shape)]
    return windows.allocate(r, dtype, sizes)


@handles(np.empty, np.zeros, np.ones, np.ndarray)
def _create(r: Translator, function: Any, shape: Value, dtype: Value = None) -> Value:
    return _fill(r, function, _new(r, shape, _dtype(r, dtype, DTYPES["d"])))


@handles(np.full)
def _full(
    r: Translator, function: Any, shape: Value, fill_value: Value, dtype: Value = None
) -> Any:
    if type(fill_value := r.use(fill_value)) is not Scalar or fill_value.cls is Word:
        raise NotFusable("an array is filled with a huge int, or with no number")
    return _fill(r, function, _new(r, shape, _dtype(r, dtype, fill_value.dtype)), fill_value)


@handles(np.empty_like, np.zeros_like, np.ones_like)
def _create_like(r: Translator, function: Any, model: Value, /, dtype: Value = None) -> Value:
    model = r.use(as_array(r, model))
    order = windows.order_of(model.ranks)
    return _fill(
        r, function, windows.allocate(r, _dtype(r, dtype, model.dtype), model.shape, order)
    )


@handles(np.array, np.asarray)
def _convert(r: Translator, function: Any, value: Value, /, dtype: Value = None) -> Value:
    if not is_array(value := r.adopt(value)):
        return operators.from_items(r, _listed(r.use(value)), _dtype(r, dtype, None))
    dtype = _dtype(r, dtype, value.dtype)
    if function is np.asarray and dtype == value.dtype:
        if dtype.char != value.dtype.char:
            raise Unsupported("an array is viewed as another dtype of the same size")
        return value
    return _astype(r, function, value, dtype)


def _listed(value: Value) -> Value:
    if type(value) not in (Display, tuple):
        raise NotFusable("an array is made of something that is not written out")
    return value


@handles(np.ndarray.astype)
def _astype(r: Translator, _: Any, array: Value, /, dtype: Value) -> Value:
    converted = arrays.cast(r, array, _dtype(r, dtype, DTYPES["d"]))
    return arrays.copy(converted, windows.order_of(array.ranks))


@handles(*both("copy"))
def _copy(r: Translator, function: Any, array: Value, /) -> Value:
    array = as_array(r, array)
    axes = range(len(array.shape))
    return arrays.copy(array, windows.order_of(array.ranks) if function is np.copy else axes)


def axes_of(r: Translator, array: Any, axis: Value) -> list[int]:
    ndim = len(array.shape)
    if (axis := r.adopt(axis)) is None:
        return list(range(ndim))
    axes = [invariant(r.adopt(each)) for each in (axis if type(axis) is tuple else [axis])]
    if bool in map(type, axes):
        raise NotFusable("an axis is a bool")
    return list(rehearse(np.lib.array_utils.normalize_axis_tuple, axes, ndim))


@handles(*both(*_REDUCTIONS))
def reduce(
    r: Translator, function: Any, array: Value, /, axis: Value = None, *, keepdims: Value = False
) -> Value:
    array, keeps = as_array(r, array), invariant(r.adopt(keepdims))
    if type(keeps) is not bool:
        raise NotFusable("keepdims is not a bool")
    return arrays.reduce(r, _REDUCTIONS[function.__name__], array, axes_of(r, array, axis), keeps)


handles(*both("dot"))(lambda r, _, a, b, /: products.dot(r, a, b))


@handles(np.where, *both("nonzero"))
def _where(r: Translator, function: Any, condition: Value, /, *choices: Value) -> Value:
    if function is np.where and len(choices) == 2:
        return arrays.where(r, condition, *choices)
    if choices or len((condition := as_array(r, condition)).shape) > 1:
        raise NotFusable("the places are not those of a vector")
    return (callouts.call(r, shortcuts.places, [condition], may_be_empty=True),)


@handles(np.unravel_index)
def _unravel(r: Translator, _: Any, index: Value, /, shape: Value) -> Value:
    if not scalars.is_index(index := r.use(index)) or type(r.use(shape)) is not tuple:
        raise NotFusable("an index is not one int, or a shape is not a tuple")
    place, sizes = scalars.to_index(r, index), shape_of(r, shape)
    r.b.emit("require_between", place, 0, r.b.emit("minus", windows.checked_product(r, sizes), 1))
    return tuple(Scalar(np.intp, each) for each in windows.unravel(r, place, sizes))


@handles(any, all)
def _truth_of_items(r: Translator, function: Any, iterable: Value, /) -> Value:
    """What is already in memory is left to Python, which stops at the first item that decides."""
    if type(items := r.adopt(iterable)) is Formula and len(items.shape) == 1:
        found = reduce(r, getattr(np, function.__name__), items)
        return Scalar(bool, found.real)
    if is_compound(items) or type(items) is Formula:
        return callouts.call(r, function, [items], may_be_empty=True)
    return r.adopt(r.ask(calls.call, function, [iterable]))


@handles(*both("argmax", "argmin", "argsort", "cumsum", "cumprod", "repeat", "take"))
def _as_method(r: Translator, function: Any, array: Value, /, *args: Value, **keywords: Any) -> Any:
    """The method takes a fraction of the function's time."""
    return callouts.call(
        r, getattr(np.ndarray, function.__name__), [as_array(r, array), *args], keywords
    )


@handles(np.sort)
def _sort(r: Translator, _: Any, array: Value, /) -> Value:
    return callouts.call(r, shortcuts.sort, [as_array(r, array)])


# Each is pure and gives new arrays, as is every routine that writes to no argument.
_CALLED = """prod trace flatten item count_nonzero einsum arange stack vstack column_stack pad
    polyval full_like triu tril flatnonzero ptp angle sinc trapezoid nansum nanprod argpartition"""
handles(
    np.partition,
    np.ufunc.reduce,
    *both(*_CALLED.split()),
    *(f for f, entry in ROUTINES.items() if not (entry.writes or functions.is_handled(f))),
)(None)
