"""Gradients: custom ones, those of several tensors at once, and matrices of them."""

from ..tensor import methods as _methods  # noqa: F401
from ..tensor.autograd.engine import backward_from as backward
from ..tensor.autograd.engine import grad
from ..tensor.autograd.modes import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from ..tensor.autograd.packing import saved_tensors_hooks
from ..tensor.autograd.pylayer import PyLayer, PyLayerContext
from .jacobians import hessian, jacobian

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]
__dir__ = __all__.copy
