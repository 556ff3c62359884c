"""Finding where one number belongs in a sorted table: `searchsorted`, `bisect` and `interp`."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...compiler.scalars.values import Scalar
from . import callouts, merging, scalars
from .arrays import NotFusable
from .functions import handles
from .numpy_functions import as_array, both
from .outside import invariant
from .values import Value, Window, is_number

if TYPE_CHECKING:
    from .translator import Translator

_SHORT = 128  # up to this length, looking at every item takes less time than a call
_INTERP = getattr(np._core.multiarray, "interp", None)  # type: ignore[attr-defined, unused-ignore]


def _search(
    r: Translator, table: Window, key: Value, is_right: bool, cls: type, call: Callable[[], Value]
) -> Value:
    """`call` makes the real search, whose result is of class `cls`."""
    is_alike = type(key) is Scalar and key.dtype == table.dtype
    if not (is_alike and table.char in "dl" and len(table.shape) == 1):
        return call()

    def scan() -> Value:
        key_register = scalars.convert(r, key, table.dtype).real
        memory = table.address, table.shape[0], table.strides[0]
        return Scalar(int, r.b.emit(f"search_{key_register.kind}", *memory, key_register, is_right))

    is_short = r.b.emit("less_equal_i", table.shape[0], _SHORT)
    place = merging.choose(r, [(is_short, scan), (r.b.one, lambda: r.number(-1))]).real
    is_found = r.b.emit("less_equal_i", 0, place)
    return merging.choose(r, [(is_found, lambda: Scalar(cls, place)), (r.b.one, call)])


@handles(*both("searchsorted"))
def _searchsorted(r: Translator, _: Any, a: Value, v: Value, side: Value = "left") -> Value:
    table, key, side = r.use(as_array(r, a)), r.use(v), invariant(r.adopt(side))
    if type(side) is not str or side not in ("left", "right"):
        raise NotFusable("the side is neither left nor right")

    def call() -> Value:
        return callouts.call(r, np.ndarray.searchsorted, [table, key, side], may_be_empty=True)

    return _search(r, table, key, side == "right", np.intp, call)


@handles(bisect.bisect_left, bisect.bisect_right)
def _bisect(r: Translator, function: Any, a: Value, x: Value, /) -> Value:
    sequence, key = r.use(a), r.use(x)
    table = sequence if type(sequence) is Window else r.inputs.as_window(sequence)
    if table is None or not is_number(key):
        raise NotFusable("something other than a number is looked for among numbers")

    def call() -> Value:
        return callouts.call(r, function, [table, key], may_be_empty=True)

    return _search(r, table, key, function is bisect.bisect_right, int, call)


@handles(np.interp)
def _interp(r: Translator, _: Any, x: Value, xp: Value, fp: Value) -> Value:
    """For real values, NumPy's Python wrapper only passes them on."""
    x, xp, fp = r.use(x), r.use(as_array(r, xp)), r.use(as_array(r, fp))
    if _INTERP is None or fp.dtype.kind != "f":
        raise NotFusable("the values are not floats")
    return callouts.call(r, _INTERP, [x, xp, fp])
