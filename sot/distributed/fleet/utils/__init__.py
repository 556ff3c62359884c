"""What projects use of `fleet` beside the model and the optimiser."""

from . import hybrid_parallel_util
from .recomputing import recompute

__all__ = ["hybrid_parallel_util", "recompute"]
