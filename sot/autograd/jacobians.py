"""Matrices of first and second derivatives, whose rows are computed when they are indexed."""

from __future__ import annotations

from typing import Any

from ..tensor.autograd.engine import grad
from ..tensor.core import Tensor
from ..tensor.functions.creation import zeros_like
from ..tensor.functions.joining import stack


def _gradient(y: Tensor, x: Tensor) -> Tensor:
    (found,) = grad(y, x, create_graph=True, allow_unused=True)
    if found is None:
        found = zeros_like(x)
        found.stop_gradient = x.stop_gradient  # so that a loss made of it can call `backward`
    return found  # type: ignore[no-any-return]


def _on_the_whole(name: str) -> Any:
    def method(self: Jacobian, *others: Any) -> Any:
        others = tuple(x[:] if isinstance(x, Jacobian) else x for x in others)
        return getattr(self[:], name)(*others)

    return method


class Jacobian:
    """`[batch, output, input]`, without the axes that the tensors lack. Each row takes a `grad`."""

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        self._axis = axis = int(is_batched)  # that of the outputs
        for name, tensor in (("ys", ys), ("xs", xs)):
            if tensor.ndim not in (axis, axis + 1):
                raise ValueError(f"{name} must have {axis} or {axis + 1} axes, not {tensor.ndim}")
        if is_batched and ys.shape[0] != xs.shape[0]:
            raise ValueError(f"ys has a batch of {ys.shape[0]}, and xs one of {xs.shape[0]}")
        # As in Paddle, a batch of single outputs keeps an axis for them if the inputs have one.
        self._ys = ys[:, None] if is_batched and ys.ndim < xs.ndim else ys
        self._xs = xs
        self._rows: dict[int, Tensor] = {}
        self.shape = [*self._ys.shape, *xs.shape[axis:]]

    def _row(self, number: int) -> Tensor:
        if number not in self._rows:
            y = self._ys if self._ys.ndim == self._axis else self._ys[..., number]
            self._rows[number] = _gradient(y, self._xs)
        return self._rows[number]

    def __getitem__(self, key: Any) -> Tensor:
        axis, key = self._axis, key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, (int, slice)) for part in key):
            raise IndexError("a Jacobian is indexed by ints and slices")
        if self._ys.ndim == axis:
            return self._row(0)[key] if self.shape else self._row(0)
        key += (slice(None),) * (axis + 1 - len(key))
        chosen = range(self.shape[axis])[key[axis]]
        if isinstance(chosen, int):
            return self._row(chosen)[(*key[:axis], *key[axis + 1 :], ...)]
        rows = stack([self._row(number) for number in chosen], axis)
        return rows[(*key[:axis], slice(None), *key[axis + 1 :])]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[:], name)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    setattr(Jacobian, f"__{_name}__", _on_the_whole(f"__{_name}__"))
    setattr(Jacobian, f"__r{_name}__", _on_the_whole(f"__r{_name}__"))
for _name in ("neg", "eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Jacobian, f"__{_name}__", _on_the_whole(f"__{_name}__"))


class Hessian(Jacobian):
    """The Jacobian of a gradient."""


def _for_each_pair(kind: type[Jacobian], ys: Any, xs: Any, batch_axis: int | None) -> Any:
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis must be None or 0, not {batch_axis!r}")
    if isinstance(ys, (list, tuple)):
        return tuple([_for_each_pair(kind, y, xs, batch_axis) for y in ys])
    if isinstance(xs, (list, tuple)):
        return tuple([_for_each_pair(kind, ys, x, batch_axis) for x in xs])
    return kind(ys, xs, batch_axis is not None)


def jacobian(ys: Any, xs: Any, batch_axis: int | None = None) -> Any:
    """Either may be a sequence of tensors, which gives a tuple. Samples must be independent."""
    return _for_each_pair(Jacobian, ys, xs, batch_axis)


def hessian(ys: Tensor, xs: Any, batch_axis: int | None = None) -> Any:
    """Of one value, or of one for each sample. Several `xs` give a tuple of tuples of blocks."""
    if ys.size != (1 if batch_axis is None else ys.shape[0]):
        raise ValueError(
            f"a Hessian needs one value for each sample, not the shape {list(ys.shape)}"
        )
    is_sequence = isinstance(xs, (list, tuple))
    first = [_gradient(ys, x) for x in xs] if is_sequence else _gradient(ys, xs)
    return _for_each_pair(Hessian, first, xs, batch_axis)
