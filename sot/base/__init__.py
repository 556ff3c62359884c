"""Paddle's older paths, which programs still reach for."""

from ..tensor.places import CPUPlace
from . import core, dygraph

__all__ = ["CPUPlace", "core", "dygraph"]
