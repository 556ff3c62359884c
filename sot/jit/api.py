"""The longer path under which Paddle programs import the entry points."""

from .conversion import not_to_static, to_static

__all__ = ["not_to_static", "to_static"]
__dir__ = __all__.copy
