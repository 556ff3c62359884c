"""Libraries such as mkl_umath swap the inner loops of NumPy's ufuncs while a program runs."""

import contextlib
import ctypes as c

import numpy as np
import pytest

from tests.support import captured, compare

X = np.linspace(0.5, 1, 80)
Loop = c.CFUNCTYPE(
    None, c.POINTER(c.c_void_p), c.POINTER(c.c_ssize_t), c.POINTER(c.c_ssize_t), c.c_void_p
)


@contextlib.contextmanager
def replaced(ufunc):
    """Its loop for doubles gives the first operand plus 7."""
    prototype = c.PYFUNCTYPE(c.POINTER(c.c_void_p), c.py_object, c.c_char_p)
    api = prototype(("PyCapsule_GetPointer", c.pythonapi))(
        np._core._multiarray_umath._UFUNC_API, None
    )
    replace = c.PYFUNCTYPE(c.c_int, c.py_object, c.c_void_p, c.c_void_p, c.c_void_p)(api[30])

    @Loop
    def loop(args, count, steps, _):
        for i in range(count[0]):
            first, out = (c.c_double.from_address(args[k] + i * steps[k]) for k in (0, ufunc.nin))
            out.value = first.value + 7

    doubles, original = (c.c_int * 3)(*[np.dtype(float).num] * 3), c.c_void_p()
    assert replace(ufunc, loop, doubles, c.byref(original)) == 0
    try:
        yield
    finally:
        replace(ufunc, original, doubles, None)


def in_a_loop(step):
    def program(x):
        out = np.zeros((70, 4))
        for i in range(70):
            out[i] = step(x[i : i + 4])
        return out

    return program


@pytest.mark.parametrize("wrap", [lambda step: step, in_a_loop])
@pytest.mark.parametrize(
    ("ufunc", "step"),
    [
        (np.sin, lambda x: np.sin(x * 2) - 1),
        (np.sin, lambda x: np.sin(x[0]) * x),
        (np.sqrt, lambda x: np.sqrt(x) * 2),
        (np.sqrt, lambda x: np.sqrt(x[0]) * x),
        (np.multiply, lambda x: x * x - 1),
        (np.maximum, lambda x: x - x.max()),
    ],
)
def test_a_replacement_is_used_for_as_long_as_it_is_there(ufunc, step, wrap):
    program = wrap(step)
    before = program(X)
    captured(program, (X,))
    with replaced(ufunc):
        assert not np.array_equal(program(X), before)
        compare(program, (X,), (X,))
    captured(program, (X,))
