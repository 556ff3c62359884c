"""A loop that has become a function leaves the module as the loop would have."""

import contextlib
import io
import textwrap

import numpy as np
import pytest

import sot
from sot._cfast.frames import hook, sampler
from sot.debug import heat
from sot.debug.program import compile_script
from tests.support import describe

TAKEN = {
    "every way to bind": """
        for i, (a, *b) in enumerate([(1, 2), (3, 4)]):
            import math as m
            from os import sep
            x = x * a + 1
            [(last := v) for v in b]
            def f(): return i
            class C: k = i
            match a:
                case int(n): pass
            temporary = 1; del temporary
        else:
            done = f(), C.k, f.__qualname__, C.__qualname__
    """,
    "functions see each turn": """
        def energy(): return (x * x).sum() + t
        t, seen = 0.0, []
        while t < 1:
            x = x * 0.5 + 1
            t += 0.01
            seen.append(energy())
    """,
    "closures and their names": """
        for k in range(3):
            x += k
            late = lambda: k
            items = (k for k in range(2))
        k = 9
        print(late(), late.__qualname__, items.__qualname__)
    """,
    "an error in mid-loop": """
        if True:
            try:
                for i in range(200):
                    x += 1
                    y = x[i // 20] * 2
            except IndexError as error:
                print(error, error.__traceback__.tb_lineno, error.__traceback__.tb_next)
    """,
    "a future import": """
        for _ in range(2):
            x = x + 1
            def g(a: undefined): pass
    """,
}
LEFT = {
    "locals": "for i in range(2):\n    x = x + locals()['i']",
    "exec": "for i in range(2):\n    exec('x = x + i')",
    "a star import": "for i in range(2):\n    from math import *\n    x = x + pi",
    "an annotation": "for i in range(2):\n    y: int = 3\n    x = x + y",
}


def run(source, whole):
    source = "from __future__ import annotations\n" + textwrap.dedent(source)
    scope, printed = {"x": np.arange(8.0), "__name__": "script"}, io.StringIO()
    code = compile_script(source, "s.py", scope) if whole else compile(source, "s.py", "exec")
    with contextlib.redirect_stdout(printed):
        if whole:
            heat.start_sampling(heat.assess_eagerly)
        try:
            exec(code, scope)
        finally:
            sampler.stop()
    assert not hook.is_installed()
    names = sorted(scope.keys() - {"__builtins__", "items", "m"})
    return describe({name: scope[name] for name in names}, {}), printed.getvalue()


@pytest.mark.parametrize("name", TAKEN | LEFT)
def test_the_module_ends_the_same(name):
    source = (TAKEN | LEFT)[name]
    assert run(source, whole=True) == run(source, whole=False)
    assert bool(sot.stats()["graph_runs"]) == (name in TAKEN)


def test_a_syntax_warning_is_given_once():
    with pytest.warns(SyntaxWarning) as caught:
        compile_script("for i in range(2):\n    i is 1", "s.py", {})
    assert len(caught) == 1
