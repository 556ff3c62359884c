"""Optimisers, with Paddle's names, arguments and update rules."""

from . import lr
from .base import Optimizer
from .lbfgs import LBFGS
from .more_rules import ASGD, Adamax, Lamb, NAdam, RAdam, Rprop
from .rules import SGD, Adadelta, Adagrad, Adam, AdamW, Momentum, RMSProp

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
    "lr",
]
__dir__ = __all__.copy
