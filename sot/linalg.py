"""Products, norms, factorisations, and solving linear systems."""

from .tensor import methods as _methods  # noqa: F401
from .tensor.functions.factors import (
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    lu,
    lu_unpack,
    ormqr,
    qr,
    svd,
    svdvals,
)
from .tensor.functions.matrices import (
    cholesky_inverse,
    cholesky_solve,
    cond,
    det,
    inv,
    lstsq,
    lu_solve,
    matrix_exp,
    matrix_power,
    matrix_rank,
    pinv,
    slogdet,
    solve,
    triangular_solve,
)
from .tensor.functions.norms import matrix_norm, norm, vector_norm
from .tensor.functions.products import corrcoef, cov, cross, matmul, multi_dot, vecdot
from .tensor.functions.shapes import matrix_transpose
from .tensor.functions.staged import pca_lowrank, svd_lowrank
from .tensor.functions.windows import diagonal

__all__ = [
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "corrcoef",
    "cov",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "lstsq",
    "lu",
    "lu_solve",
    "lu_unpack",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "ormqr",
    "pca_lowrank",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svd_lowrank",
    "svdvals",
    "triangular_solve",
    "vecdot",
    "vector_norm",
]
__dir__ = __all__.copy
