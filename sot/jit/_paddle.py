"""The names that `sot.jit` has in common with `paddle.jit`."""

from . import api, dy2static
from .conversion import ignore_module, not_to_static, to_static
from .saved.export import save
from .saved.layer import TranslatedLayer, load
from .static_function import StaticFunction
from .switches import enable_to_static, set_code_level, set_verbosity

__all__ = [
    "StaticFunction",
    "TranslatedLayer",
    "api",
    "dy2static",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
]
