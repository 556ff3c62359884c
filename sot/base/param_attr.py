"""The older path of `ParamAttr`."""

from ..nn.parameter import ParamAttr

__all__ = ["ParamAttr"]
__dir__ = __all__.copy
