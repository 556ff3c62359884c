"""The names that `sot` has in common with `paddle.static`."""

from ..compiler.passes.tensor.strategy import BuildStrategy
from ..jit.input_spec import InputSpec
from ..metric import accuracy
from . import nn
from .executor import Executor, load_inference_model

__all__ = ["BuildStrategy", "Executor", "InputSpec", "accuracy", "load_inference_model", "nn"]
__dir__ = __all__.copy
