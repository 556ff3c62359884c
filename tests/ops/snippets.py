"""One-line programs over a fixed set of arguments.

a, b: float64 matrices    f, c, i, m: float32, complex, int and bool matrices of the same shape
v: a vector as long as a row    s: a square matrix as wide    n: an int    x: a float
"""

import ast

import numpy as np

from tests.ops.conditions import compare_under
from tests.support import captured, compare, reasons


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
    body = "".join(f"    {line}\n" for line in [*statements, f"return {last}, -f"])
    scope = {"np": np}
    exec(compile(f"def snippet(a, b, f, c, i, m, v, s, n, x):\n{body}", "<snippet>", "exec"), scope)
    return scope["snippet"]


def check_captured(snippet):
    """It is captured whole, and one more translation covers all other sizes and numbers."""
    counts = captured(function_of(snippet), *CHANGING)
    assert counts["translations"] <= 2, reasons("translations")


def check_left_to_numpy(snippet):
    counts = compare(function_of(snippet), *CHANGING[:2])
    assert counts["graph_breaks"] or counts["fallbacks"]


def check_under(conditions, snippet):
    return compare_under(conditions, function_of(snippet), *CHANGING[:2])
