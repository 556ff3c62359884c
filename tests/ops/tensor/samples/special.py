import numpy as np
import scipy.special

from sot.ops.tensor import special

from . import floats, ints, sample

STATE, POSITIVE = np.array([1, 2]), floats(6, low=0.3, high=9)
EITHER_SIDE = np.array([-30, -4.4, -0.3, 0.2, 7, 25])

SAMPLES = [
    sample(special.lgamma, EITHER_SIDE + 0.1, expected=scipy.special.gammaln),
    sample(special.polygamma, EITHER_SIDE + 0.1, n=0, expected=scipy.special.digamma),
    sample(special.polygamma, POSITIVE, n=2, expected=lambda x: scipy.special.polygamma(2, x)),
    sample(special.erfinv, floats(5), expected=scipy.special.erfinv),
    sample(special.bessel, EITHER_SIDE, order=0, scaled=False, expected=scipy.special.i0),
    sample(special.bessel, EITHER_SIDE, order=1, scaled=True, expected=scipy.special.i1e),
    sample(
        special.incomplete_gamma,
        POSITIVE,
        POSITIVE[:3, None],
        upper=False,
        expected=scipy.special.gammainc,
    ),
    sample(
        special.incomplete_gamma,
        POSITIVE,
        POSITIVE[::-1],
        upper=True,
        expected=scipy.special.gammaincc,
    ),
    sample(special.random_gamma, STATE, np.float32(POSITIVE)),
    sample(special.random_poisson, STATE, POSITIVE),
    sample(special.random_binomial, STATE, ints(3), floats(3, low=0)),
]
