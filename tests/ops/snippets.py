"""One-line programs over a fixed set of arguments.

a, b: float64 matrices    f, c, i, m: float32, complex, int and bool matrices of the same shape
v: a vector as long as a row    s: a square matrix as wide    n: an int    x: a float
"""

import ast
import math
import textwrap

import numpy as np
import pytest

import sot
from sot._cfast.machine.plan import side_exits
from tests.ops.conditions import compare_under, first_difference
from tests.support import captured, compare, observe, reasons


def arguments(rows, n, x, columns=4):
    rng = np.random.default_rng(rows)
    a, b = (rng.normal(size=(rows, columns)) for _ in "ab")
    v, s = rng.normal(size=columns), rng.normal(size=(columns, columns))
    return a, b, a.astype("f"), a + 1j * b, rng.integers(0, 4, a.shape), a > 0, v, s, n, x


CHANGING = [arguments(3, 3, 0.7), arguments(5, 4, 1.3), arguments(6, 5, 2.5), arguments(9, 7, 1.75)]


def function_of(snippet):
    """It returns the last expression, and an array so that there is always a graph to run."""
    *statements, last = (ast.unparse(node) for node in ast.parse(snippet).body)
    if not isinstance(ast.parse(last).body[0], ast.Expr):
        statements, last = [*statements, last], "None"
    body = textwrap.indent("\n".join([*statements, f"return {last}, -f"]), "    ")
    scope = {"np": np, "math": math}
    exec(compile(f"def snippet(a, b, f, c, i, m, v, s, n, x):\n{body}", "<snippet>", "exec"), scope)
    return scope["snippet"]


def for_each(snippets, check):
    """A test that makes this check of each snippet."""

    @pytest.mark.parametrize("snippet", snippets)
    def test(snippet):
        check(snippet)

    return test


def check_captured(snippet):
    """It is captured whole, and one more translation covers all other sizes and numbers."""
    counts = captured(function_of(snippet), *CHANGING)
    assert counts["translations"] <= 2, reasons("translations")


def check_left_to_numpy(snippet):
    counts = compare(function_of(snippet), *CHANGING[:2])
    assert counts["graph_breaks"] or counts["fallbacks"]


def check_under(conditions, snippet):
    return compare_under(conditions, function_of(snippet), *CHANGING[:2])


def check_strictly(snippet, translations=2):
    """It runs under `strict=True`, and never has Python do again what the plan began."""
    function = function_of(snippet)
    translated = sot.symbolic_translate(function, strict=True)
    before = side_exits()
    for args in CHANGING:
        np.random.seed(len(args[0]))
        expected = observe(function, args), np.random.random()
        np.random.seed(len(args[0]))
        actual = observe(translated, args), np.random.random()
        assert actual == expected, first_difference(
            list(expected[0].items()), list(actual[0].items())
        )
        assert side_exits() == before, "the plan took a side exit"
    assert sot.stats()["translations"] <= translations, reasons("translations")
