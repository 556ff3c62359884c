"""`x[key]` and `x[key] = value`, by NumPy's rules."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._cfast.tensors.tensors import wrap
from ...ops.tensor import elementwise, gathering, views, writes
from ...ops.tensor.op import describe
from ..autograd import history
from ..core import Tensor
from .arguments import as_tensor, integer, is_sequence, operand
from .conventions import with_out
from .conversion import astype, clone, to_tensor
from .creation import full
from .registry import method, public, takes_any_float
from .shapes import WHOLE, along, broadcast_shape


@public
@with_out
def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """A row of indices for each element that is not 0, or a tensor for each axis."""
    found = x._read("nonzero", lambda array: wrap(np.argwhere(array).copy()))
    return tuple(clone(along(found, 1, axis)) for axis in range(x.ndim)) if as_tuple else found


@public
def argwhere(input: Tensor) -> Tensor:
    return nonzero(input)


def _bound(value: Any) -> Any:
    return None if value is None else integer(value)


def _part(part: Any) -> Any:
    """As `views.index` takes it, or else a tensor."""
    if type(part) is slice:
        step = None if part.step is None else int(integer(part.step))
        return _bound(part.start), _bound(part.stop), step
    if type(part) is int or part is None or part is ...:
        return part
    if isinstance(part, Tensor | np.ndarray | bool | np.bool_) or is_sequence(part):
        is_empty = isinstance(part, list | tuple | range) and not part
        index = as_tensor(part, "int64" if is_empty else None)
        if index._dtype.kind not in "biu":
            raise IndexError(f"an index must be of ints or bools; {describe(index)}")
        return index
    try:
        return integer(part)
    except TypeError:
        raise IndexError(f"a tensor cannot be indexed by a {type(part).__name__}") from None


def _parts(key: Any) -> tuple[list[Any], bool]:
    """Also tells whether the key is an advanced one."""
    parts = list(map(_part, key)) if isinstance(key, tuple) else [_part(key)]
    for part in parts:
        if isinstance(part, Tensor):
            return parts, True
    return parts, False


def _is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part._dtype.kind == "b"


class _Selection(NamedTuple):
    """`indices` go with neighbouring axes of `view`, from `axis` on. One may be a mask."""

    view: Tensor
    indices: list[Tensor]
    axis: int

    def positions(self) -> list[Tensor]:
        return [each for x in self.indices for each in (nonzero(x, True) if _is_mask(x) else [x])]


def _select(x: Tensor, parts: list[Any]) -> _Selection:
    widths = [0 if p is None or p is ... else p.ndim if _is_mask(p) else 1 for p in parts]
    basic: list[Any] = []
    indices, axes, places, axis = [], list[int](), [], 0
    for place, (part, width) in enumerate(zip(parts, widths, strict=True)):
        if part is None or part is ... or type(part) is tuple:
            basic.append(part)
            axis += x.ndim - sum(widths) if part is ... else 1
            continue
        basic += [WHOLE] * width or [None]  # a lone bool selects from a new axis
        index = as_tensor(part)  # beside a tensor, an int is an advanced index too
        indices.append(index if width else index.unsqueeze(0))
        axes += range(axis, axis := axis + (width or 1))
        places.append(place)
    view = views.index(x, key=tuple(basic))
    first = axes[0]
    if places[-1] - places[0] >= len(places):  # indices that are apart put their axes in front
        view, first = view.moveaxis(axes, list(range(len(axes)))), 0
    axis = first
    for index in indices:
        width = index.ndim if _is_mask(index) else 1
        if _is_mask(index) and index._dims != view._dims[axis : axis + width]:
            raise IndexError(f"a mask must fit the axes that it selects from; {describe(x, index)}")
        axis += width
    return _Selection(view, indices, first)


@method
def __getitem__(x: Tensor, key: Any) -> Tensor:
    parts, is_advanced = _parts(key)
    if not is_advanced:
        return views.index(x, key=tuple(parts))
    selection = _select(x, parts)
    return gathering.gather(selection.view, *selection.positions(), axis=selection.axis)


def _value_for(x: Tensor, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return astype(value, x.dtype)
    return to_tensor(value, x.dtype) if is_sequence(value) else full((), value, x.dtype)


def _changed(selection: _Selection, value: Tensor, mode: str) -> Tensor:
    view, indices, axis = selection
    if mode == "assign" and len(indices) == 1 and _is_mask(indices[0]):
        after = view.ndim - axis - indices[0].ndim
        tail = list(view._dims[view.ndim - after :])
        if value.ndim <= after and broadcast_shape(value._dims, tail) == tail:
            # Every selected place gets the same, so nothing has to be counted.
            mask = indices[0].clone().unsqueeze([-1] * after)
            return elementwise.where(mask, value, view)
    return gathering.scatter(view, value, *selection.positions(), axis=axis, mode=mode)


@method
@takes_any_float
def __setitem__(x: Tensor, key: Any, value: Any) -> None:
    parts, is_advanced = _parts(key)
    if is_advanced:
        selection = _select(x, parts)
        target, value = selection.view, _changed(selection, _value_for(x, value), "assign")
    else:
        target = views.index(x, key=tuple(parts))
        value = as_tensor(value, x.dtype) if is_sequence(value) else operand(value)
    history.check_writable(x)
    writes.assign(target, value)


@public
def index_put(
    x: Tensor, indices: Any, value: Any, accumulate: bool = False, name: str | None = None
) -> Tensor:
    selection = _select(x, list(map(as_tensor, indices)))
    return _changed(selection, _value_for(x, value), "add" if accumulate else "assign").view_as(x)
