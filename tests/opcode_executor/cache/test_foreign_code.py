"""Code written with no thought of a tracer: the standard library, treated as the user's own."""

import ast
import copy
import difflib
import fractions
import heapq
import json
import pprint
import shlex
import statistics
import textwrap
import tomllib

import numpy as np
import pytest

import sot
from sot.opcode_executor.cache import sites
from tests.support import compare, reasons

CALLS = {
    "ast": lambda: ast.unparse(ast.parse("f(a + 1, *b)[2]")),
    "copy": lambda: copy.deepcopy({"a": [1, (2, [3])]}),
    "difflib": lambda: list(difflib.ndiff(["ab\n", "cd\n"], ["ab\n", "ce\n"])),
    "fractions": lambda: (fractions.Fraction(1, 3) + fractions.Fraction("2/7") * 2) ** 2,
    "heapq": lambda: list(heapq.merge([1, 4], [2, 3])),
    "json": lambda: json.dumps({"a": [1, 2.5, None]}, indent=1),
    "pprint": lambda: pprint.pformat({"a": [1, 2] * 3, "b": {1, 2}}, width=12),
    "shlex": lambda: shlex.split("a 'b c' d"),
    "statistics": lambda: statistics.NormalDist(1, 2).inv_cdf(0.3) + statistics.median([3, 1, 2]),
    "textwrap": lambda: textwrap.fill("the quick brown fox jumps over it " * 2, 20),
    "tomllib": lambda: tomllib.loads("a = 1\n[b]\nc = [1.5, 'x']"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_same_result(call, monkeypatch):
    expected, is_library = call(), sites.is_library
    modules = {f"/{name}{rest}" for name in CALLS for rest in (".py", "/")}
    monkeypatch.setattr(
        sites,
        "is_library",
        lambda code: is_library(code) and not any(name in code.co_filename for name in modules),
    )
    translated = sot.symbolic_translate(call)
    assert translated() == translated() == expected


def test_a_package_that_cannot_gain_is_neither_inlined_nor_followed(tmp_path):
    source = "def column(x, callback):\n    return callback(x * 2 + 1)"
    exec(compile(source, str(tmp_path / "site-packages/pandas/frame.py"), "exec"), scope := {})
    column = scope["column"]

    def mine(x):
        return x * 3

    counts = compare(lambda x: column(x + 1, mine) - 1, (np.ones(3),))
    assert (counts["graph_breaks"], counts["translations"]) == (1, 3)
    assert "package pandas" in reasons()[0] and "column" not in str(reasons("translations"))
