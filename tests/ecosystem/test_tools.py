"""Translated functions with SciPy's solvers, greenlets, IPython and mypy."""

import numpy as np
import pytest

import sot
from tests.debug.conftest import ROOT


def test_minimize_takes_the_same_steps():
    optimize = pytest.importorskip("scipy.optimize")

    def rosenbrock(x, weight):
        return np.sum(weight * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    plain, ours = (
        optimize.minimize(function, np.zeros(5), args=(100.0,), method="L-BFGS-B")
        for function in (rosenbrock, sot.symbolic_translate(rosenbrock, strict=True))
    )
    assert np.array_equal(plain.x, ours.x) and plain.nfev == ours.nfev
    assert (sot.stats()["translations"], sot.stats()["graph_runs"]) == (1, ours.nfev)


def test_solve_ivp_takes_the_same_steps_and_reads_an_events_attributes():
    integrate = pytest.importorskip("scipy.integrate")

    def slope(t, y):
        return np.sin(t) - y**3

    def crossing(t, y):
        return y.sum() - 2

    crossing.terminal = True
    plain, ours = (
        integrate.solve_ivp(wrap(slope), (0, 9), np.arange(4.0), events=wrap(crossing))
        for wrap in (lambda function: function, sot.symbolic_translate)
    )
    assert np.array_equal(plain.y, ours.y) and ours.status == 1
    assert sot.stats()["graph_runs"] >= ours.nfev and not sot.stats()["graph_breaks"]


def test_ipython_sees_each_redefinition_and_shows_a_report(python, tmp_path):
    pytest.importorskip("IPython")
    source = r"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        def cell(text):
            done = shell.run_cell(text + ";" * ("def " not in text), store_history=True)
            done.raise_error()
        cell("import numpy as np, sot; x = np.ones(3)")
        cell("def g(x): return x + 1")
        cell("@sot.symbolic_translate\ndef f(x): return g(x) * 2")
        cell("assert f(x)[0] == 4")
        cell("def g(x): return x + 2")
        cell("assert f(x)[0] == 6")
        cell("@sot.symbolic_translate\ndef f(x): return g(x) * 3 if x.any() else x")
        cell("assert f(x)[0] == 9 and sot.stats()['graph_runs'] == 4")
        cell("report = sot.explain(f, x)")
        shown, _ = shell.display_formatter.format(shell.user_ns["report"])
        assert all("if x.any() else x" in shown[kind] for kind in ("text/plain", "text/html"))
    """
    settings = {"IPYTHONDIR": str(tmp_path), "FLAGS_sot_always_translate": "1"}
    result = python("script.py", source=source, **settings)
    assert result.returncode == 0, result.stdout + result.stderr


def test_mypy_sees_the_plain_signature(python):
    pytest.importorskip("mypy")
    source = """
        import sot
        @sot.symbolic_translate
        def bare(x: float, *, n: int = 1) -> str: return ""
        class Model:
            @sot.symbolic_translate(strict=True)
            def step(self, x: float) -> int: return 0
        reveal_type(bare)
        reveal_type(Model().step)
    """
    # Following every import, into NumPy's stubs, would take ten times as long.
    files = ROOT / "sot/__init__.py", ROOT / "sot/jit/translate.py", "script.py"
    printed = python("-m", "mypy", "--follow-imports=skip", *files, source=source).stdout
    printed = printed.replace("builtins.", "")
    assert '"def (x: float, *, n: int =) -> str"' in printed
    assert '"def (x: float) -> int"' in printed


GREENLETS = """
import numpy as np, sot
from greenlet import getcurrent, greenlet

def work(x, turns):
    for _ in range(turns):
        x = x * 0.5 + 1
        main.switch()
    y = np.sin(x)
    main.switch()
    return (x + y).sum()

def results(function):
    found = []
    calls = [(np.ones(4), 1), (np.ones(4, "f4"), 3), (np.ones(4, int), 200), (np.ones(4), 900)]
    tasks = [greenlet(lambda args=args: found.append(function(*args))) for args in calls]
    while tasks := [task for task in tasks if not task.dead]:
        for task in tasks:
            task.switch()
    return found

main = getcurrent()
print(results(sot.symbolic_translate(work)) == results(work), sot.stats()["graph_runs"] > 0)
"""


def test_calls_in_greenlets_may_end_in_any_order(python):
    pytest.importorskip("greenlet")
    assert python("-c", GREENLETS).stdout.split() == ["True", "True"]
