"""Advanced indexing. A mask over the whole array has routines of ours, and NumPy does the rest."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._cfast.kernels.kernels import MAX_ARGS, MAX_DIMS
from .._errors import Unsupported, WillRaise
from ..graph.arrays import DTYPES, Array
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, hint
from . import masks, routines, views
from .calls import add_call, call
from .loops import can_warn
from .memory import check_target, copy, may_overlap, put, store
from .operands import (
    Operand,
    Weak,
    as_argument,
    broadcast,
    broadcast_shapes,
    cast,
    cast_can_warn,
    common_order,
    convert,
    convert_checked,
    example,
)
from .primitives import Result, Take

_EVERYTHING = slice(None)
_CHEAP_COPY = 4096  # elements


def _is_mask(part: Any) -> bool:
    return isinstance(part, Array) and part.dtype.kind == "b"


def _is_basic(part: Any) -> bool:
    return part is None or part is ... or isinstance(part, slice)


def _is_whole_mask(array: Array, parts: Sequence[Any]) -> bool:
    return len(parts) == 1 and _is_mask(parts[0]) and parts[0].ndim == array.ndim


def _apply_slices(graph: Graph, array: Array, parts: Sequence[Any]) -> tuple[Array, list[Any]]:
    """A view, and the key that is left for it. Beside an array, an int is an advanced index too."""
    basic: list[Any] = []
    for part in parts:
        basic += [part] if _is_basic(part) else [_EVERYTHING] * (part.ndim if _is_mask(part) else 1)
    is_whole = (
        all(part is ... or part == _EVERYTHING for part in basic) and len(basic) <= array.ndim
    )
    key = [_EVERYTHING if part is None or isinstance(part, slice) else part for part in parts]
    view = views.index(graph, array, basic)
    return array if is_whole else view, key


def _result_shape(graph: Graph, array: Array, key: list[Any], guess: Callable[[], Any]) -> Shape:
    widths = [0 if part is ... else part.ndim if _is_mask(part) else 1 for part in key]
    kept: list[Int] = []
    selected: list[Shape] = []
    places, axis, first = list[int](), 0, 0
    for place, (part, width) in enumerate(zip(key, widths, strict=True)):
        width = array.ndim - sum(widths) if part is ... else width
        dims, axis = array.shape[axis : axis + width], axis + width
        if _is_basic(part):
            kept += dims
            continue
        if _is_mask(part):
            masks.check_fits(graph, part, dims)
            selected.append((masks.count(graph, part, guess)[1],))
        elif isinstance(part, Array):
            selected.append(part.shape)
        first = first if places else len(kept)
        places.append(place)
    first *= places[-1] - places[0] < len(places)  # indices that are apart put their axes in front
    return (*kept[:first], *broadcast_shapes(graph, selected), *kept[first:], *array.shape[axis:])


def _take_elements(graph: Graph, array: Array, parts: Sequence[Any]) -> Array | None:
    """With an int or an array of them for every axis, a kernel can do it."""
    indices = [part for part in parts if isinstance(part, Array)]
    is_plain = len(parts) == array.ndim and not any(_is_basic(x) or _is_mask(x) for x in parts)
    if not (is_plain and len(indices) < MAX_ARGS and any(index.ndim for index in indices)):
        return None
    shape, indices = broadcast(graph, indices)
    if list(common_order(graph, indices, len(shape))) != list(range(len(shape))):
        return None
    table = views.index(graph, array, [_EVERYTHING if isinstance(x, Array) else x for x in parts])
    indices = [cast(graph, index, DTYPES["l"]) for index in indices]
    result = graph.new_array(array.dtype, shape)
    graph.add(Take(len(indices)), [*indices, table], [result], can_fail=True)
    return result


def _selects_rows(graph: Graph, array: Array, key: Sequence[Any]) -> bool:
    """NumPy's `take` and `compress` then give the same array, several times as fast."""
    index, *others = key
    if not (isinstance(index, Array) and all(map(_is_basic, others))):
        return False
    fits = index.ndim == 1 if _is_mask(index) else index.ndim > 0 and index.dtype.char in "ilq"
    return fits and all(views.is_contiguous(graph, each) for each in (array, index))


def get_item(graph: Graph, array: Array, parts: Sequence[Any], guess: Callable[[], Any]) -> Array:
    """The parts are arrays, at least one, and what `views.index` takes."""
    if _is_whole_mask(array, parts):
        return masks.gather(graph, array, parts[0], guess)
    if (taken := _take_elements(graph, array, parts)) is not None:
        return taken
    view, key = _apply_slices(graph, array, parts)
    shape = _result_shape(graph, view, key, guess)
    if len(shape) <= MAX_DIMS and _selects_rows(graph, view, key):
        select = np.ndarray.compress if _is_mask(key[0]) else np.ndarray.take
        return call(graph, graph.new_array(array.dtype, shape), select, view, key[0], 0)
    samples = tuple(
        routines.sample(graph, part) if isinstance(part, Array) else part if _is_basic(part) else 0
        for part in key
    )
    outcome = routines.try_out(operator.getitem, (routines.sample(graph, view), samples), {})
    args = view, tuple(key)
    [(result, _)] = routines.call_routine(
        graph, operator.getitem, args, {}, outcome, shape, guess()
    )
    assert result is not None
    return result


def _as_value(graph: Graph, target: Array, value: Operand) -> Array:
    """The value in the target's dtype. NumPy converts only as much of an array as it stores."""
    dtype = target.dtype
    if isinstance(value, Weak) or value.dtype.char == dtype.char:
        return convert(graph, value, dtype)
    if may_overlap(graph, target, value):
        raise Unsupported("an array is cast onto its own memory")
    is_selection = value.ndim == 1 and graph.assume.known_from(value.shape[0]) >= 0
    is_loud = cast_can_warn(value.dtype, dtype)
    if value.is_scalar and (is_loud or not np.can_cast(value.dtype, dtype)):
        return convert_checked(graph, value, dtype)
    if is_selection or not is_loud:
        return cast(graph, value, dtype)
    return call(graph, graph.new_array(dtype, value.shape), np.array, value, dtype, order="C")


def set_item(
    graph: Graph, array: Array, parts: Sequence[Any], value: Operand, guess: Callable[[], Any]
) -> None:
    check_target(graph, array, ())
    if not array.ndim:
        raise WillRaise("there are too many indices")
    converted = _as_value(graph, array, value)
    if _is_whole_mask(array, parts):
        masks.scatter(graph, array, parts[0], converted, guess)
    else:
        view, key = _apply_slices(graph, array, parts)
        put(graph, view, tuple(key), converted)


def apply_at(
    graph: Graph, ufunc: np.ufunc, target: Array, key: tuple[Array, ...], operands: list[Operand]
) -> None:
    """`ufunc.at`, which reports errors after it has written, and so may need a stand-in."""
    check_target(graph, target, ())
    arrays = [*key, *(each for each in operands if isinstance(each, Array))]
    if any(may_overlap(graph, target, array) for array in arrays):
        raise Unsupported("`at` reads memory that it writes")
    args = [tuple(routines.sample(graph, part) for part in key), *map(example, operands)]
    routines.try_out(ufunc.at, [np.array(routines.sample(graph, target)), *args], {})
    dtypes = [target.dtype, *(np.result_type(example(each)) for each in operands)]
    is_safe = target.buffer.segment == len(graph.checkpoints) or not (
        can_warn(ufunc, dtypes) or ufunc is np.power
    )
    if not is_safe and hint(target.size) > _CHEAP_COPY + 8 * max(hint(x.size) for x in arrays):
        raise Unsupported("`at` changes few elements of a large array")
    changed = target if is_safe else copy(graph, target)
    args = [changed, key, *map(as_argument, operands)]
    add_call(graph, ufunc.at, args, {}, Result(), [changed])
    store(graph, target, changed)
