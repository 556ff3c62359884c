"""The counters behind the names of layers and parameters."""

from ..nn.names import generate, guard

__all__ = ["generate", "guard"]
__dir__ = __all__.copy
