"""What all distributions share, and the table of divergences between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..tensor.autograd.engine import grad
from ..tensor.autograd.modes import enable_grad
from ..tensor.core import Tensor
from ..tensor.dtypes import get_default_dtype
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.selection import where
from ..tensor.functions.shapes import of_one_shape

F = TypeVar("F", bound=Callable[..., Any])
Shape = Sequence[int]

_DIVERGENCES: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def parameters(*given: Any) -> list[Tensor]:
    """As tensors of floats and of one shape. Numbers and lists take the others' dtype."""
    typed = [to_tensor(x) if isinstance(x, np.ndarray) else x for x in given]
    dtypes = [x.dtype for x in typed if isinstance(x, Tensor) and x.is_floating_point()]
    tensors = [like(x, dtypes[0] if dtypes else get_default_dtype()) for x in typed]
    # Where it can, a law keeps the very tensor, and so follows it as it is trained.
    return of_one_shape(tensors) if len(tensors) > 1 else tensors


def like(value: Any, dtype: Any) -> Tensor:
    return value.astype(dtype) if isinstance(value, Tensor) else to_tensor(value, dtype)


def require_positive(**given: Any) -> None:
    """Only numbers are checked. Reading a tensor would break a graph, so it gives NaN instead."""
    for name, value in given.items():
        if isinstance(value, int | float) and not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def require_chance(probs: Any) -> None:
    if isinstance(probs, int | float) and not 0 <= probs <= 1:
        raise ValueError(f"probs must be from 0 to 1, not {probs}")


def times_log(x: Tensor, y: Tensor) -> Tensor:
    """`x * log(y)`, where 0 times the logarithm of 0 is 0."""
    return x * where((x == 0) & (y == 0), 1, y).log()


def sum_of_last(x: Tensor, count: int) -> Tensor:
    return x.sum(list(range(-count, 0))) if count else x


class Distribution:
    """A batch of laws. A sample has the shape asked for, then `batch_shape` and `event_shape`."""

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {what}")

    def _extend_shape(self, sample_shape: Shape) -> list[int]:
        return [*sample_shape, *self._batch_shape, *self._event_shape]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, shape: Shape = ()) -> Tensor:
        return self.rsample(shape).detach()

    def rsample(self, shape: Shape = ()) -> Tensor:
        """A sample through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        raise self._lacks("entropy")

    def log_prob(self, value: Any) -> Tensor:
        raise self._lacks("log_prob")

    def prob(self, value: Any) -> Tensor:
        return self.log_prob(value).exp()

    def probs(self, value: Any) -> Any:
        """The older name of `prob`."""
        return self.prob(value)

    def kl_divergence(self, other: Distribution) -> Tensor:
        return kl_divergence(self, other)


class ExponentialFamily(Distribution):
    """A subclass gets its entropy and divergence by giving the three members below."""

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        raise self._lacks("natural parameters")

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        raise self._lacks("log normaliser")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("mean carrier measure")

    def _tangent(self, at: Sequence[Any]) -> Tensor:
        """The log normaliser's tangent at our natural parameters, evaluated at others."""
        with enable_grad():
            own = [x * 1 for x in self._natural_parameters]
            own = [x.requires_grad_() if x.stop_gradient else x for x in own]
            height = self._log_normalizer(*own)
            slopes = grad(height, own, create_graph=True)
        for slope, start, end in zip(slopes, own, at, strict=True):
            height = height + sum_of_last(slope * (end - start), len(self.event_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent([0] * len(self._natural_parameters)) - self._mean_carrier_measure


def register_kl(cls_p: type, cls_q: type) -> Callable[[F], F]:
    """Decorates the function that `kl_divergence` uses for these classes and their subclasses."""
    if not (issubclass(cls_p, Distribution) and issubclass(cls_q, Distribution)):
        raise TypeError("register_kl needs two subclasses of Distribution")

    def register(function: F) -> F:
        _DIVERGENCES[cls_p, cls_q] = function
        return function

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean, under `p`, of the logarithm of `p / q`."""
    for of_p in type(p).__mro__:
        for of_q in type(q).__mro__:
            if (of_p, of_q) in _DIVERGENCES:
                return _DIVERGENCES[of_p, of_q](p, q)
    pair = f"{type(p).__name__} and {type(q).__name__}"
    raise NotImplementedError(f"no divergence between {pair} is known: give one with register_kl")


@register_kl(ExponentialFamily, ExponentialFamily)
def _(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise p._lacks(f"known divergence from {type(q).__name__}")
    return q._log_normalizer(*q._natural_parameters) - p._tangent(q._natural_parameters)
