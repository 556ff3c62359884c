"""The older path of `ParamAttr`."""

from ..nn.parameter import ParamAttr

__all__ = ["ParamAttr"]
