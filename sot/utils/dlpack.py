"""Sharing memory with other array libraries."""

from ..tensor import methods as _methods  # noqa: F401
from ..tensor.functions.sharing import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
__dir__ = __all__.copy
