"""What `Model` calls as it trains, evaluates and predicts."""

from .hapi.callbacks import Callback, LRScheduler, ModelCheckpoint
from .hapi.loggers import ProgBarLogger, VisualDL, WandbCallback
from .hapi.monitors import EarlyStopping, ReduceLROnPlateau

__all__ = [
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
    "VisualDL",
    "WandbCallback",
]
__dir__ = __all__.copy
