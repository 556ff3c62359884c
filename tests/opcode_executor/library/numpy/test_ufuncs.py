"""Calls of ufuncs, their options, and their `reduce` and `outer`."""

import numpy as np
import pytest
import scipy.special

import sot
from tests.ops.snippets import check_captured, check_left_to_numpy, for_each
from tests.support import captured, compare

CAPTURED = [
    "np.divmod(a, b, out=(a, b))",
    "np.modf(a, a)",
    "np.modf(a, out=(None, b))",
    "np.frexp(a)",
    "np.add(a, b, out=a, where=m)",
    "np.divide(a, i, out=np.zeros_like(a), where=i != 0)",
    "np.less(a, 0, out=b, where=m)",
    "np.add(a, b, dtype=np.float32)",
    "np.add(f, 1, dtype=float)",
    'np.add(a, b, order="F")',
    'np.add(a.T, 1, order="C")',
    "np.add(i, i, out=a)",
    'np.add(a, b, out=i, casting="unsafe")',
    "np.add(v, x, out=a)",
    "np.add(v[0], 1, out=...)",
    "np.power(v[0], 2, out=...)",
    "np.divide(1.0, 0.0, out=a[:0])",
    "np.add(v[:-1], v[1:], out=v[1:])",
    "np.logical_and(a, 1), np.logical_or(m, x), np.logical_xor(n, f)",
    "np.power(i, i)",
    "np.power(x, 2), np.sqrt(x), np.sqrt(n)",
    "np.add([1, x, n, 4], v)",
    "np.multiply.outer(v, a)",
    "np.multiply.outer(f, 0.1), np.add.outer(f, x), np.add.outer(i.astype('b'), n)",
    "np.add.reduce(a), np.subtract.reduce(a, 1), np.hypot.reduce(v)",
    "np.matmul(a, s, out=b)",
    "np.matmul(f, s, out=f)",
    "np.vecdot(a, b), np.vecdot(c, v)",
    "np.matvec(a, v), np.vecmat(v, s)",
]
LEFT_TO_NUMPY = [
    "np.modf(a, out=(b, b))",
    "np.add(a, 1, out=c, where=m)",
    "np.add(a, s[:2])",
    "np.add(a, b, out=i)",
    "np.add(a, b, out=v)",
    "np.add(a, b, out=np.broadcast_to(v, a.shape))",
    'np.add(c, 1, out=a, casting="unsafe")',
    "np.add(a, b, out=a, where=i)",
    'np.add(i.astype("B"), 300)',
    "np.matmul(a, s, out=v)",
    "np.add(f, x, casting='equiv')",
    "np.negative(n, dtype='B')",
    "np.add.at(v, (), 1)",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)


UFUNCS = {
    f"{module.__name__}.{value.__name__}": value
    for module in (np, scipy.special)
    for value in vars(module).values()
    if isinstance(value, np.ufunc) and not value.signature and value is not np.isnat
}
# Their float loops truncate an argument to an int, and warn of that through Python.
TRUNCATING = ["bdtr", "expn", "kn", "nbdtri", "pdtri", "smirnov", "yn"]


def sample(char, shift):
    values = np.resize(np.roll([0, 1, 2, 3, -1, 0.5, 2.5, -0.25, 7, 0.75], 3 * shift), 30)
    if char in "FD":
        return (values + 1j * values[::-1]).astype(char)
    return (abs(values) if char in "BHILQ" else values).astype(char)


@pytest.mark.parametrize("name", UFUNCS)
def test_every_ufunc(name):
    ufunc = UFUNCS[name]
    loops = [loop.split("->")[0] for loop in ufunc.types]
    if name.startswith("numpy"):
        loops = [chars for chars in loops if set(chars) <= set("?bLlefdD")]
    else:  # the loop with the most ints, among those for doubles
        loops = sorted((x for x in loops if set(x) <= set("ilpdD")), key=lambda x: x.count("d"))[:1]
    for chars in loops:
        sot.reset()
        args = tuple(
            abs(sample(char, i)) if ufunc is np.power else sample(char, i)
            for i, char in enumerate(chars)
        )
        if ufunc in (np.subtract, np.negative) and "?" in chars:
            continue
        captured(lambda *args: ufunc(*args), args)


@pytest.mark.parametrize("name", TRUNCATING)
def test_a_loop_that_warns_through_python_is_not_borrowed(name):
    ufunc = getattr(scipy.special, name)
    compare(lambda a: ufunc(*[a + 1] * ufunc.nin), (np.array([0.5, 2.5]),))


def test_a_loop_that_raises_leaves_later_writes_undone():
    def function(a):
        a += 1
        a += scipy.special.gammaln(a)

    with scipy.special.errstate(all="raise"):
        compare(function, (np.ones(3),), (-np.ones(3),))
