"""Optimisers, with Paddle's names, arguments and update rules."""

import typing as _typing

from .._lazy import on_first_use as _on_first_use
from . import lr
from .base import Optimizer
from .rules import SGD, Adadelta, Adagrad, Adam, AdamW, Momentum, RMSProp

if _typing.TYPE_CHECKING:
    from .lbfgs import LBFGS
    from .more_rules import ASGD, Adamax, Lamb, NAdam, RAdam, Rprop
else:
    _on_first_use(
        globals(), {".lbfgs": "LBFGS", ".more_rules": "ASGD Adamax Lamb NAdam RAdam Rprop"}
    )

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
