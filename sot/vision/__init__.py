"""Models for images."""

from . import models

__all__ = ["models"]
