"""Optimisers, with Paddle's names, arguments and update rules."""

from . import lr
from .base import Optimizer
from .rules import SGD, Adadelta, Adagrad, Adam, AdamW, Momentum, RMSProp

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Momentum", "Optimizer", "RMSProp", "lr"]
__dir__ = __all__.copy
