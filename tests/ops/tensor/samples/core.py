import numpy as np

from sot.ops.tensor import elementwise as e
from sot.ops.tensor import reductions as r
from sot.ops.tensor import views as v
from sot.ops.tensor import writes as w

from . import floats, ints, sample

F32, F64 = np.dtype("f"), np.dtype("d")
UNARY = {
    **{e.negative: np.negative, e.conj: np.conj, e.absolute: abs, e.sign: np.sign},
    **{e.square: np.square, e.floor: np.floor, e.ceil: np.ceil, e.rint: np.rint},
    **{e.trunc: np.trunc, e.exp: np.exp, e.expm1: np.expm1, e.log1p: np.log1p, e.sin: np.sin},
    **{e.cos: np.cos, e.tan: np.tan, e.asin: np.asin, e.acos: np.acos, e.atan: np.atan},
    **{e.sinh: np.sinh, e.cosh: np.cosh, e.tanh: np.tanh, e.asinh: np.asinh, e.atanh: np.atanh},
    **{e.isnan: np.isnan, e.isinf: np.isinf, e.isfinite: np.isfinite},
    **{e.logical_not: np.logical_not, e.signbit: np.signbit},
}
ABOVE_ONE = {e.sqrt: np.sqrt, e.log: np.log, e.log2: np.log2, e.log10: np.log10, e.acosh: np.acosh}
BINARY = {
    **{e.add: np.add, e.subtract: np.subtract, e.multiply: np.multiply, e.divide: np.divide},
    **{e.floor_divide: np.floor_divide, e.remainder: np.remainder, e.power: np.power},
    **{e.maximum: np.maximum, e.minimum: np.minimum, e.equal: np.equal},
    **{e.not_equal: np.not_equal, e.less_than: np.less, e.less_equal: np.less_equal},
    **{e.greater_than: np.greater, e.greater_equal: np.greater_equal},
    **{e.logical_and: np.logical_and, e.logical_or: np.logical_or, e.logical_xor: np.logical_xor},
    **{e.copysign: np.copysign, e.nextafter: np.nextafter},
}
ON_BITS = {
    **{e.bitwise_and: np.bitwise_and, e.bitwise_or: np.bitwise_or, e.bitwise_xor: np.bitwise_xor},
    **{e.bitwise_left_shift: np.left_shift, e.bitwise_right_shift: np.right_shift},
    **{e.gcd: np.gcd, e.lcm: np.lcm},
}
REDUCTIONS = {
    **{r.reduce_sum: np.sum, r.reduce_prod: np.prod, r.reduce_max: np.max, r.reduce_min: np.min},
    **{r.reduce_mean: np.mean, r.reduce_all: np.all, r.reduce_any: np.any},
    r.reduce_peak: np.max,
}


def positive(*shape):
    return floats(*shape, low=1.1, high=3)


def reducing(function, axes, keepdim):
    return lambda x: function(x, axes, keepdims=keepdim)


SAMPLES = [
    *(sample(op, floats(2, 3, low=-0.9, high=0.9), expected=f) for op, f in UNARY.items()),
    *(sample(op, positive(2, 3), expected=f) for op, f in ABOVE_ONE.items()),
    *(
        sample(op, *inputs, expected=f)
        for op, f in BINARY.items()
        for inputs in ((positive(2, 1, 3), positive(4, 1)), (positive(3), 2.0), (2, positive()))
    ),
    *(sample(op, ints(2, 3), ints(3), expected=f) for op, f in ON_BITS.items()),
    sample(e.bitwise_not, ints(3), expected=np.invert),
    sample(e.atan2, floats(2, 3), floats(3), expected=np.atan2),
    sample(e.cast, floats(3), dtype=F64, expected=np.copy),
    sample(e.cast, ints(3), dtype=F32, expected=np.float32),
    sample(e.where, ints(2, 3) > 2, floats(3), floats(2, 1), expected=np.where),
    sample(e.expand, floats(2, 1), shape=(3, 2, 4), expected=lambda x: x + np.zeros((3, 2, 4))),
    *(
        sample(op, floats(2, 3, 4), axes=axes, keepdim=keep, expected=reducing(f, axes, keep))
        for op, f in REDUCTIONS.items()
        for axes, keep in (((0, 2), False), ((1,), True), ((0, 1, 2), False), ((), False))
    ),
    sample(r.reduce_prod, np.array([[0.0, 2, 3], [0, 0, 1]]), axes=(1,), keepdim=False),
    sample(v.reshape, floats(2, 6), shape=(3, -1), expected=lambda x: x.reshape(3, -1)),
    sample(v.transpose, floats(2, 3, 4), axes=(1, 2, 0), expected=lambda x: x.transpose(1, 2, 0)),
    sample(v.index, floats(3, 5), key=(1, None, (4, 0, -2)), expected=lambda x: x[1, None, 4:0:-2]),
    sample(v.detach, floats(3), expected=np.copy),
    sample(w.full, 2.5, shape=(2, 3), dtype=F32, expected=lambda x: np.full((2, 3), x, F32)),
    sample(w.constant, data=bytes(8), shape=(2,), dtype=F32, expected=lambda: np.zeros(2, F32)),
]
