"""Helpers that work on many parameters at once."""

from __future__ import annotations

from collections.abc import Iterable

from ..tensor.core import Tensor
from ..tensor.functions.joining import concat
from .clipping import clip_grad_norm_, clip_grad_value_
from .reparametrising import remove_weight_norm, spectral_norm, weight_norm

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]
__dir__ = __all__.copy


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    return concat([each.flatten() for each in parameters])


def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    targets = list(parameters)
    for each, piece in zip(targets, vec.detach().split([x.size for x in targets]), strict=True):
        each.set_value(piece.view_as(each))
