"""Gradients: custom ones, and those of several tensors at once."""

from .tensor import methods as _methods  # noqa: F401
from .tensor.autograd.engine import backward_from as backward
from .tensor.autograd.engine import grad
from .tensor.autograd.modes import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from .tensor.autograd.pylayer import PyLayer, PyLayerContext

__all__ = [
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "is_grad_enabled",
    "no_grad",
    "set_grad_enabled",
]
__dir__ = __all__.copy
