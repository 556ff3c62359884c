"""Serving a saved model through Paddle's predictor interface."""

from .config import Config, PlaceType, PrecisionType, get_version
from .predictor import (
    DataType,
    Predictor,
    PredictorPool,
    Tensor,
    create_predictor,
    get_num_bytes_of_data_type,
)

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_version",
]
__dir__ = __all__.copy
