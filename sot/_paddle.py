"""The names that `sot` has in common with `paddle`."""

from .tensor import methods as _methods  # noqa: F401
from .tensor.autograd.engine import grad
from .tensor.autograd.modes import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from .tensor.core import Size, Tensor
from .tensor.functions.conversion import to_tensor
from .tensor.random import get_rng_state, seed, set_rng_state

__all__ = [
    "Size",
    "Tensor",
    "enable_grad",
    "get_rng_state",
    "grad",
    "is_grad_enabled",
    "no_grad",
    "seed",
    "set_grad_enabled",
    "set_rng_state",
    "to_tensor",
]
