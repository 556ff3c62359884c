"""Layers whose weight is worked out from other parameters before each call."""

from __future__ import annotations

from typing import Any, TypeVar

from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.functions.sampling import randn
from .functional import normalize
from .layer import Layer
from .layers.common import Linear
from .parameter import Parameter

L = TypeVar("L", bound=Layer)


def _take(layer: Layer, name: str) -> Parameter:
    if not isinstance(weight := getattr(layer, name, None), Parameter):
        raise ValueError(f"{type(layer).__name__} has no parameter {name!r}")
    delattr(layer, name)
    return weight


def _install(layer: L, hook: Any) -> L:
    layer.register_forward_pre_hook(hook)
    with no_grad():
        hook(layer, ())
    return layer


class _WeightNorm:
    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim, self.parts = name, dim, (f"{name}_g", f"{name}_v")

    def norms(self, weight: Tensor) -> Tensor:
        axes = [axis for axis in range(weight.ndim) if axis != self.dim]
        squares = weight * weight
        sums: Tensor = squares.sum(axes, keepdim=True) if axes else squares
        return (sums + 1e-12).sqrt()

    def __call__(self, layer: Layer, inputs: Any) -> None:
        length, direction = (getattr(layer, part) for part in self.parts)
        norms = self.norms(direction)
        setattr(layer, self.name, direction / norms * length.view_as(norms))


def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Learn a direction `weight_v`, and a length `weight_g` for each index of `dim`.

    As in Paddle, -1 means the same as None: one length for the whole weight.
    """
    weight = _take(layer, name)
    hook = _WeightNorm(name, None if dim in (None, -1) else range(weight.ndim)[dim])
    layer.add_parameter(f"{name}_v", Parameter(weight))
    layer.add_parameter(
        f"{name}_g", Parameter(hook.norms(weight).reshape([] if hook.dim is None else [-1]))
    )
    return _install(layer, hook)


def remove_weight_norm(layer: L, name: str = "weight") -> L:
    for number, hook in layer._forward_pre_hooks.items():
        if isinstance(hook, _WeightNorm) and hook.name == name:
            hook(layer, ())
            del layer._forward_pre_hooks[number]
            for part in hook.parts:
                delattr(layer, part)
            setattr(layer, name, Parameter(getattr(layer, name)))
            return layer
    raise ValueError(f"weight_norm is not applied to {name!r} of this {type(layer).__name__}")


class _SpectralNorm:
    def __init__(self, name: str, dim: int, iterations: int, eps: float) -> None:
        self.dim, self.iterations, self.eps = dim, iterations, eps
        self.name, self.parts = name, (f"{name}_orig", f"{name}_u", f"{name}_v")

    def matrix(self, weight: Tensor) -> Any:
        return weight.moveaxis(self.dim, 0).reshape([weight.shape[self.dim], -1])

    def __call__(self, layer: Layer, inputs: Any) -> None:
        weight, u, v = (getattr(layer, part) for part in self.parts)
        matrix = self.matrix(weight)
        with no_grad():
            for _ in range(self.iterations if layer.training else 0):
                v.set_value(normalize(u @ matrix, axis=0, epsilon=self.eps))
                u.set_value(normalize(matrix @ v, axis=0, epsilon=self.eps))
        setattr(layer, self.name, weight / (u.clone() @ (matrix @ v.clone())))


def spectral_norm(
    layer: L,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> L:
    """Divide the weight by its largest singular value, as power iteration in training finds it."""
    if n_power_iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}")
    if dim is None:
        dim = int(isinstance(layer, Linear) or getattr(layer, "_sot_is_transposed", False))
    weight, hook = _take(layer, name), _SpectralNorm(name, dim, n_power_iterations, eps)
    layer.add_parameter(hook.parts[0], weight)
    for part, size in zip(hook.parts[1:], hook.matrix(weight).shape, strict=True):
        layer.register_buffer(part, normalize(randn([size], weight.dtype), axis=0, epsilon=eps))
    return _install(layer, hook)
