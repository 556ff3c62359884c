"""Short-time Fourier transforms."""

from .tensor import methods as _methods  # noqa: F401
from .tensor.functions.spectrograms import frame, istft, overlap_add, stft

__all__ = [
    "frame",
    "istft",
    "overlap_add",
    "stft",
]
__dir__ = __all__.copy
