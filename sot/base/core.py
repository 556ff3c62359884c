"""What this installation can do."""

from .._onednn import is_compiled_with_onednn
from ..device import is_compiled_with_cuda
from ..tensor.places import CPUPlace

is_compiled_with_mkldnn = is_compiled_with_onednn

__all__ = [
    "CPUPlace",
    "is_compiled_with_cuda",
    "is_compiled_with_mkldnn",
    "is_compiled_with_onednn",
]
__dir__ = __all__.copy
