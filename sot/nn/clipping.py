"""Limits on gradients. Each maps a list of (parameter, gradient) to another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..tensor.core import Tensor
from ..tensor.functions.arithmetic import add_n
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.joining import stack

Pairs = list[tuple[Any, Any]]


def _is_clipped(parameter: Any, gradient: Any) -> bool:
    return gradient is not None and getattr(parameter, "need_clip", True)


def _wide(x: Tensor) -> Tensor:
    return x.astype("float32") if x.element_size() < 4 else x


class ClipGradBase:
    """Subclasses define `_dygraph_clip`, as Paddle's do."""

    def __call__(self, params_grads: Pairs) -> Pairs:
        return self._dygraph_clip(params_grads)

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        raise NotImplementedError(f"{type(self).__name__} must define `_dygraph_clip`")


class ClipGradByValue(ClipGradBase):
    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), float(-max if min is None else min)

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        return [
            (p, g.clip(self.min, self.max) if _is_clipped(p, g) else g) for p, g in params_grads
        ]


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales all the gradients alike, so that the norm of them together is at most `clip_norm`."""

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        self.clip_norm, self.group_name = float(clip_norm), group_name

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        squares = [_wide(g).square().sum() for p, g in params_grads if _is_clipped(p, g)]
        if not squares:
            return params_grads
        factor = self.clip_norm / add_n(squares).sqrt().maximum(self.clip_norm)
        return [
            (p, g * factor.astype(g.dtype) if _is_clipped(p, g) else g) for p, g in params_grads
        ]


class ClipGradByNorm(ClipGradByGlobalNorm):
    """Limits the norm of each gradient on its own."""

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        return [ClipGradByGlobalNorm._dygraph_clip(self, [pair])[0] for pair in params_grads]


def _with_gradients(parameters: Tensor | Iterable[Tensor]) -> list[Any]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [each for each in listed if each.grad is not None]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Returns the norm that the gradients had together."""
    if not (found := _with_gradients(parameters)):
        return to_tensor(0.0)
    total = stack([_wide(each.grad).norm(norm_type) for each in found]).norm(norm_type)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the gradients' norm is {total.item()}, so they cannot be clipped")
    factor = (max_norm / (total + 1e-6)).clip(max=1.0)
    for each in found:
        each.grad.set_value(each.grad * factor)
    return total


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    for each in _with_gradients(parameters):
        each.grad.set_value(each.grad.clip(-clip_value, clip_value))
