"""Paddle's high-level API: `Model`, which trains a network, and reports on a network's size."""

from . import callbacks
from .inspection import flops, summary
from .model import Model

__all__ = ["Model", "callbacks", "flops", "summary"]
__dir__ = __all__.copy
