"""Functions of random variables, with their inverses and the sizes of their Jacobians."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..nn.functional import log_sigmoid, softplus
from ..tensor.core import Tensor
from ..tensor.functions.creation import arange, zeros
from ..tensor.functions.joining import concat, stack
from ..tensor.functions.shapes import broadcast_shape
from .base import Distribution, Shape, parameters, sum_of_last
from .composed import TransformedDistribution


class Space(NamedTuple):
    """What a transform takes or gives. `event_rank` counts the last axes that make one value."""

    event_rank: int


class Transform:
    """A subclass gives `_forward`, `_inverse` and `_forward_log_det_jacobian`."""

    _domain: Any = Space(0)
    _codomain: Any = Space(0)

    def __call__(self, input: Any) -> Any:
        """Takes a tensor, a distribution, or a transform to apply after this one."""
        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return (
            ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)
        )

    def _checked(self, x: Tensor, space: Any) -> Tensor:
        if not isinstance(x, Tensor):
            raise TypeError(f"a transform needs a Tensor, not {type(x).__name__}")
        if x.ndim < space.event_rank:
            raise ValueError(f"{type(self).__name__} needs {space.event_rank} axes, not {x.ndim}")
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self._forward(self._checked(x, self._domain))

    def inverse(self, y: Tensor) -> Any:
        return self._inverse(self._checked(y, self._codomain))

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._forward_log_det_jacobian(self._checked(x, self._domain))

    def inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return self._inverse_log_det_jacobian(self._checked(y, self._codomain))

    def forward_shape(self, shape: Shape) -> Shape:
        return self._forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._inverse_shape(shape)

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no forward")

    def _inverse(self, y: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        if type(self)._inverse_log_det_jacobian is Transform._inverse_log_det_jacobian:
            raise NotImplementedError(f"{type(self).__name__} has no Jacobian determinant")
        return -self._inverse_log_det_jacobian(self._forward(x))

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return -self._forward_log_det_jacobian(self._inverse(y))

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape


def _transforms(given: Sequence[Transform]) -> list[Transform]:
    if not (isinstance(given, list | tuple) and all(isinstance(t, Transform) for t in given)):
        raise TypeError("transforms must be a list or tuple of Transform")
    return list(given)


class AbsTransform(Transform):
    """Its inverse has two branches, and gives both."""

    def _forward(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return -y, y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        raise NotImplementedError("AbsTransform is not one to one, so it has no density")

    def _inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return y.new_zeros([]), y.new_zeros([])


class AffineTransform(Transform):
    def __init__(self, loc: Any, scale: Any) -> None:
        (self.loc,), (self.scale,) = parameters(loc), parameters(scale)

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self.scale.abs().log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return tuple(broadcast_shape(broadcast_shape(shape, self.loc.shape), self.scale.shape))

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    def __init__(self, power: Any) -> None:
        (self.power,) = parameters(power)

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (self.power * x ** (self.power - 1)).abs().log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return tuple(broadcast_shape(shape, self.power.shape))

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log() - (-y).log1p()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return log_sigmoid(x) + log_sigmoid(-x)


class TanhTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (math.log(2) - x - softplus(x * -2)) * 2


class SoftmaxTransform(Transform):
    """It is not one to one, and so has no Jacobian determinant."""

    _domain = _codomain = Space(1)

    def _forward(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(Transform):
    """From n numbers to n + 1 shares, each a part of what the earlier ones left."""

    _domain = _codomain = Space(1)

    def _offsets(self, x: Tensor) -> Tensor:
        """With these, zeros become equal shares."""
        return arange(x.shape[-1], 0, -1, x.dtype).log()

    def _forward(self, x: Tensor) -> Tensor:
        parts, ones = (x - self._offsets(x)).sigmoid(), x.new_ones([*x.shape[:-1], 1])
        return concat([parts, ones], -1) * concat([ones, (1 - parts).cumprod(-1)], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        taken = y[..., :-1]
        return taken.log() - (1 - taken.cumsum(-1)).log() + self._offsets(taken)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (log_sigmoid(self._offsets(x) - x) + self._forward(x)[..., :-1].log()).sum(-1)

    def _forward_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] + 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] - 1)


def _with_ending(shape: Shape, old: tuple[int, ...], new: tuple[int, ...]) -> Shape:
    cut = len(shape) - len(old)
    if cut < 0 or tuple(shape[cut:]) != old:
        raise ValueError(f"the shape {list(shape)} must end in {list(old)}")
    return (*shape[:cut], *new)


class ReshapeTransform(Transform):
    def __init__(self, in_event_shape: Shape, out_event_shape: Shape) -> None:
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(f"the shapes {in_event_shape} and {out_event_shape} differ in size")
        self._domain, self._codomain = Space(len(in_event_shape)), Space(len(out_event_shape))

    def _forward(self, x: Tensor) -> Tensor:
        return x.reshape(self._forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self._inverse_shape(y.shape))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return zeros(_with_ending(x.shape, self.in_event_shape, ()), x.dtype)

    def _forward_shape(self, shape: Shape) -> Shape:
        return _with_ending(shape, self.in_event_shape, self.out_event_shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _with_ending(shape, self.out_event_shape, self.in_event_shape)


def _summed_jacobian(transform: Transform, x: Tensor, event_rank: int) -> Tensor:
    """For events that are larger than the transform's own."""
    own = transform._domain.event_rank
    each = transform.forward_log_det_jacobian(x)
    if event_rank > own:  # a constant one counts once for each element
        each = each.expand(broadcast_shape(each.shape, x.shape[: x.ndim - own]))
    return sum_of_last(each, event_rank - own)


class ChainTransform(Transform):
    """The transforms one after another."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms, taken, growth = _transforms(transforms), 0, 0
        for each in self.transforms:
            taken = max(taken, each._domain.event_rank - growth)
            growth += each._codomain.event_rank - each._domain.event_rank
        self._domain, self._codomain = Space(taken), Space(taken + growth)

    def _forward(self, x: Tensor) -> Tensor:
        for each in self.transforms:
            x = each.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for each in reversed(self.transforms):
            y = each.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        rank = self._domain.event_rank
        total = x.new_zeros(x.shape[: x.ndim - rank])
        for each in self.transforms:
            total = total + _summed_jacobian(each, x, rank)
            x, rank = each.forward(x), rank + each._codomain.event_rank - each._domain.event_rank
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        for each in self.transforms:
            shape = each.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        for each in reversed(self.transforms):
            shape = each.inverse_shape(shape)
        return shape


class IndependentTransform(ChainTransform):
    """The same function, for which more of the last axes make one event."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        super().__init__([base])
        if reinterpreted_batch_rank <= 0:
            raise ValueError("reinterpreted_batch_rank must be positive")
        self._domain = Space(base._domain.event_rank + reinterpreted_batch_rank)
        self._codomain = Space(base._codomain.event_rank + reinterpreted_batch_rank)


class StackTransform(Transform):
    """One transform for each slice along an axis."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        self.transforms, self.axis = _transforms(transforms), axis

    def _pairs(self, x: Tensor) -> list[tuple[Transform, Tensor]]:
        if x.shape[self.axis] != len(self.transforms):
            raise ValueError(f"axis {self.axis} must have a slice for each of the transforms")
        return list(zip(self.transforms, x.unbind(self.axis), strict=True))

    def _forward(self, x: Tensor) -> Tensor:
        return stack([each.forward(part) for each, part in self._pairs(x)], self.axis)

    def _inverse(self, y: Tensor) -> Tensor:
        return stack([each.inverse(part) for each, part in self._pairs(y)], self.axis)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        parts = [ChainTransform([t]).forward_log_det_jacobian(y) for t, y in self._pairs(x)]
        return stack(parts, self.axis)
