"""The longer path under which Paddle programs import the entry points."""

from .conversion import ignore_module, not_to_static, to_static
from .saved.export import save
from .saved.layer import load

__all__ = ["ignore_module", "load", "not_to_static", "save", "to_static"]
__dir__ = __all__.copy
