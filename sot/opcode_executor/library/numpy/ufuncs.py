"""Calls of ufuncs, and of their `reduce`, `outer` and `at`."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING

import numpy as np

from ...._errors import Unsupported
from ...._missing import MISSING
from ....graph.arrays import Array
from ....ops import indexing, loops, products, reductions, views
from ....ops.elementwise import apply_ufunc
from ....ops.operands import Operand
from ....ops.primitives import is_numpys
from ...interpreter.values import ListValue, Value, type_of
from ...protocols import numbers
from ..registry import handles
from . import arguments as read
from . import checks

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


# SciPy's loops that keep no state, but for the calling thread's way of reporting errors.
_STATELESS = """erf erfc erfcx erfinv erfcinv ndtr ndtri log_ndtr expit logit log_expit gamma
    gammaln psi xlogy xlog1py entr rel_entr kl_div j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 exprel"""
_WORTH_A_GUARD = 8192  # elements


def _special_is_silent() -> bool:
    """Running out of memory raises by default, but these functions allocate none."""
    actions = sys.modules["scipy.special"].geterr()
    return all(action == "ignore" for error, action in actions.items() if error != "memory")


def _can_share(t: Tracer, ufunc: np.ufunc, operands: list[Operand]) -> bool:
    name, special = ufunc.__name__, sys.modules.get("scipy.special")
    if is_numpys(ufunc) or name not in _STATELESS.split() or getattr(special, name, 0) is not ufunc:
        return False
    sizes = (each.size for each in operands if isinstance(each, Array))
    return any(t.guards.at_least(size, _WORTH_A_GUARD) for size in sizes) and bool(
        t.guards.pin(t.guards.call(_special_is_silent))
    )


def _on_numbers(t: Tracer, ufunc: np.ufunc, inputs: tuple[Value, ...]) -> Value | None:
    values = [*map(t.resolve, inputs)]
    if not (is_numpys(ufunc) and all(map(numbers.is_known, values))):
        return None
    if (result := numbers.in_registers(t, ufunc, *values)) is None:
        return None
    char = np.result_type(*(numbers.boxed(t, value).value for value in (*values, result))).char
    is_own = loops.find_loop(t.guards, ufunc, char * (ufunc.nin + 1)) is not None
    return result if is_own or type_of(result) is np.bool else None


@handles(np.ufunc.__call__)
def call(
    t: Tracer,
    ufunc: np.ufunc,
    /,
    *args: Value,
    out: Value = MISSING,
    where: Value = MISSING,
    casting: Value = "same_kind",
    order: Value = "K",
    dtype: Value = None,
    subok: Value = True,
) -> Value:
    read.expect(t, order=(order, "K", "C", "F"), subok=(subok, True, False))
    # `resolve_dtypes` crashes when it is given "equiv" and a Python number.
    read.expect(t, casting=(casting, "safe", "same_kind", "unsafe"))
    inputs, outs, out = args[: ufunc.nin], args[ufunc.nin :], t.resolve(out)
    if out is not MISSING and out is not ... and not outs:
        outs = out if type(out) is tuple else (out,) * (ufunc.nout if out is None else 1)
    elif outs and (out is not MISSING or ufunc in (np.maximum, np.minimum)):
        raise Unsupported("`out` is given twice, or in a deprecated way")
    else:
        outs += (None,) * (ufunc.nout - len(outs))
    if len(inputs) < ufunc.nin or len(outs) != ufunc.nout:
        raise Unsupported(f"{ufunc.__name__} is given the wrong number of arguments")
    targets = [read.out(t, each) for each in outs]
    is_bare = len(args) == ufunc.nin and out is where is MISSING and dtype is None
    if t.is_block and is_bare and (number := _on_numbers(t, ufunc, inputs)) is not None:
        return number
    if ufunc.signature is not None:
        if not (ufunc is np.matmul or ufunc in products.VECTOR_PRODUCTS) or out is ...:
            raise Unsupported(f"the generalised ufunc {ufunc.__name__} is called")
        read.expect(t, where=(where, MISSING), casting=(casting, "same_kind"))
        read.expect(t, order=(order, "K"), dtype=(dtype, None))
        a, b = (read.array(t, each) for each in inputs)
        return products.multiply_stacks(t.graph, ufunc, a, b, targets[0])
    operands = [read.operand(t, each) for each in inputs]
    results = apply_ufunc(
        t.graph,
        ufunc,
        operands,
        targets,
        dtype=read.dtype(t, dtype),
        casting=t.resolve(casting),
        order=t.resolve(order),
        mask=None if where is MISSING else read.mask(t, where),
        scalar=out is not ...,
        is_shared=_can_share(t, ufunc, operands),
    )
    return results[0] if ufunc.nout == 1 else tuple(results)


@functools.cache
def _outer_keeps_numbers_weak() -> bool:
    """Before NumPy 2.6 it makes arrays of Python's numbers, which then decide the dtype."""
    return bool(np.multiply.outer(np.ones(1, np.float32), 1.0).dtype == np.float32)


@handles(np.ufunc.outer)
def _outer(t: Tracer, ufunc: np.ufunc, a: Value, b: Value, /) -> Value:
    first = read.array(t, a)
    if not isinstance(ufunc, np.ufunc) or ufunc.nin != 2 or not first.ndim or ufunc.signature:
        raise Unsupported("this use of `outer` is not compiled")
    if type_of(t.resolve(b)) in (int, float, complex) and _outer_keeps_numbers_weak():
        return call(t, ufunc, first, b)
    second = read.array(t, b)
    return call(t, ufunc, views.index(t.graph, first, [..., *[None] * second.ndim]), second)


@handles(np.ufunc.at)
def _at(t: Tracer, ufunc: np.ufunc, a: Value, indices: Value, b: Value = None, /) -> None:
    target, key = read.out(t, a), t.resolve(indices)
    if target is None or key == () or not (isinstance(ufunc, np.ufunc) and is_numpys(ufunc)):
        raise Unsupported("this use of `at` is not compiled")
    parts = tuple(read.array(t, part) for part in (key if type(key) is tuple else [key]))
    operands = [] if t.resolve(b) is None else [read.operand(t, b)]
    indexing.apply_at(t.graph, ufunc, target, parts, operands)


@handles(np.ufunc.reduce)
def _reduce(
    t: Tracer,
    ufunc: np.ufunc,
    /,
    array: Value,
    axis: Value = 0,
    dtype: Value = None,
    out: Value = None,
    keepdims: Value = False,
    initial: Value = MISSING,
    where: Value = True,
) -> Value:
    is_unset = initial is MISSING or read.is_marker(t, initial, np._NoValue)
    axis = t.resolve(axis)
    if not isinstance(ufunc, np.ufunc) or ufunc.nout != 1 or isinstance(axis, ListValue):
        raise Unsupported("this use of `reduce` is not compiled")
    source = read.array(t, array)
    if not source.ndim and type(axis) is int and axis in (0, -1):
        axis = None
    start = None if is_unset else read.operand(t, initial)
    if isinstance(start, Array) and start.ndim:
        raise Unsupported("`initial` is an array")
    result = reductions.reduce(
        t.graph,
        ufunc,
        source,
        read.axes(t, axis, source.ndim),
        read.dtype(t, dtype),
        read.flag(t, keepdims),
        out=read.out(t, out),
        initial=start,
        mask=read.mask(t, where),
    )
    return checks.assume_harmless(t, ufunc, result)
