"""Models for images."""

from . import models

__all__ = ["models"]
__dir__ = __all__.copy
