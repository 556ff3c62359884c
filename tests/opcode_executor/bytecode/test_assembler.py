"""Resume code is the original to anyone who looks."""

import traceback
import warnings

import numpy as np
import pytest

import sot
from tests.opcode_executor.blocks.support import without_blocks
from tests.support import captured, compare

X = np.arange(4.0)


def test_arguments_and_jumps_that_need_more_than_a_byte():
    lines = [
        "def f(x):",
        *(f"    v{k} = {k}.5" for k in range(300)),
        "    for k in range(2):",
        "        try:",
        "            x.tobytes()",
        *(f"            v{k} = v{299 - k}" for k in range(200)),
        "        finally:",
        "            x = x + v299",
        "    return x * (lambda: v280)(), v0, v150",
    ]
    scope = {}
    exec("\n".join(lines), scope)
    assert compare(scope["f"], (X,), (X,))["graph_runs"]


def test_the_traceback_after_a_break_in_a_callee():
    def inner(x):
        y = x + 1
        y.tobytes()
        return y[7]

    def f(x):
        return 2 * inner(x * 2)

    def places(function):
        with pytest.raises(IndexError) as caught:
            function(X)
        return [(at.name, at.lineno, at.colno) for at in traceback.extract_tb(caught.tb)[1:]]

    assert places(sot.symbolic_translate(f)) == places(f)


def test_a_warning_finds_the_caller_of_an_inlined_function():
    def deprecated(x):
        y = x + 1
        warnings.warn("old", DeprecationWarning, stacklevel=2)
        return y

    captured(lambda x: deprecated(x * 2) - 1, (X,), breaks=1)


def test_cells_are_shared_across_a_break():
    def f(x):
        def double():
            nonlocal x
            x = x * 2

        double()
        print(sorted(locals()))
        double()
        return x

    compare(f, (X,), (X,))


def test_a_loop_that_breaks_on_each_turn_runs_in_constant_stack():
    def f(x):
        for _ in range(3000):
            x = x + 1 if x.tobytes() < b"5" else x - 0.5
        return x

    with without_blocks():
        assert compare(f, (X,))["graph_runs"] >= 3000
