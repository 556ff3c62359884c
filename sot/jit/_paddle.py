"""The names that `sot.jit` has in common with `paddle.jit`."""

from . import dy2static
from .conversion import not_to_static, to_static
from .static_function import StaticFunction
from .switches import enable_to_static

__all__ = ["StaticFunction", "dy2static", "enable_to_static", "not_to_static", "to_static"]
