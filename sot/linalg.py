"""Products, norms, and solving linear systems."""

from .tensor import methods as _methods  # noqa: F401
from .tensor.functions.matrices import cholesky, det, inv, matrix_power, slogdet, solve
from .tensor.functions.products import cross, matmul, matrix_norm, norm, vector_norm

__all__ = [
    "cholesky",
    "cross",
    "det",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "norm",
    "slogdet",
    "solve",
    "vector_norm",
]
__dir__ = __all__.copy
