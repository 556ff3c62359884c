"""Paddle's older paths, which programs still reach for."""

from ..device import is_compiled_with_cuda
from ..tensor.places import CPUPlace
from . import core, dygraph, param_attr
from .param_attr import ParamAttr

__all__ = ["CPUPlace", "ParamAttr", "core", "dygraph", "is_compiled_with_cuda", "param_attr"]
__dir__ = __all__.copy
