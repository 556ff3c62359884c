import numpy as np
import scipy.linalg

from sot.ops.tensor import factors, matrices

from . import floats, sample

SQUARES = floats(2, 3, 3) + 4 * np.eye(3)
SINGULAR = np.arange(9.0).reshape(3, 3)

SAMPLES = [
    sample(matrices.solve, SQUARES, floats(2, 3, 2), expected=np.linalg.solve),
    sample(matrices.slogdet, -SQUARES, expected=lambda x: np.stack(np.linalg.slogdet(x))),
    sample(matrices.cholesky, SQUARES + SQUARES.mT, expected=np.linalg.cholesky),
    sample(matrices.det, np.stack([SINGULAR, floats(3, 3)]), expected=np.linalg.det),
    sample(
        matrices.cofactors, SQUARES[0], expected=lambda x: np.linalg.det(x) * np.linalg.inv(x).T
    ),
    sample(matrices.matrix_exp, floats(2, 3, 3) * [[[0.1]], [[4]]], expected=scipy.linalg.expm),
    sample(factors.svd, floats(2, 4, 3), count=3),
    sample(factors.svd, floats(2, 3), count=2),
    sample(factors.eigh, SQUARES),
    sample(factors.eig, np.float32(SQUARES)),
    sample(factors.qr, floats(2, 4, 3), expected=lambda x: np.concatenate(np.linalg.qr(x), 1)),
    sample(factors.complement, np.eye(3, 2), expected=lambda x: np.eye(3)[:, 2:]),
    sample(factors.pinv, floats(2, 3, 2), cutoff=1e-15, expected=np.linalg.pinv),
    sample(factors.pinv, np.eye(2, 3), cutoff=1e-15),
    *(
        sample(
            factors.lu,
            floats(*shape),
            count=min(shape),
            expected=lambda x: scipy.linalg.lu_factor(x)[0],
        )
        for shape in ((4, 4), (2, 4), (4, 2))
    ),
    sample(factors.row_order, np.int32([3, 3]), rows=3, expected=lambda x: np.array([2, 0, 1])),
]
