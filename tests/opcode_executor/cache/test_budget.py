"""Past a limit the frame runs plain at once, and the reason says which limit."""

import numpy as np
import pytest

import sot
from sot.opcode_executor.interpreter import tracer
from tests.support import compare, reasons

X = np.arange(4.0)


def straight(statement, count):
    scope = {}
    exec("def f(x):\n    k = 0\n" + f"    {statement}\n" * count + "    return x + k", scope)
    return scope["f"]


def nested(x, depth):
    return x if not depth else nested(x + 1, depth - 1) * 2


@pytest.mark.parametrize(
    ("limit", "statement", "what"),
    [("MAX_BYTECODES", "k += 1", "instructions"), ("MAX_NODES", "x = x + 1", "operations")],
)
def test_instructions_and_operations(limit, statement, what, monkeypatch):
    monkeypatch.setattr(tracer, limit, 50)
    traced, step = [], tracer.Tracer._step
    monkeypatch.setattr(tracer.Tracer, "_step", lambda *args: traced.append(1) or step(*args))
    counts = compare(straight(statement, 300), (X,), (X,))
    assert (counts["fallbacks"], counts["graph_breaks"]) == (1, 0)
    assert f"the budget of 50 {what} is used up" in reasons()[0]
    assert len(traced) < 300


def test_depth():
    compare(nested, (X, tracer.MAX_DEPTH - 1), strict=True)
    sot.reset()
    counts = compare(nested, (X, 200))
    assert (counts["fallbacks"], counts["graph_breaks"]) == (1, 0)
    assert f"the budget of {tracer.MAX_DEPTH} nested calls is used up" in reasons()[0]


def test_strict_reports_it():
    with pytest.raises(sot.GraphBreakError, match="budget"):
        sot.symbolic_translate(nested, strict=True)(X, 200)


def test_the_page_states_the_limits(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "python.md").read_text()
    for name in ("MAX_BYTECODES", "MAX_NODES", "MAX_DEPTH"):
        assert f"| {getattr(tracer, name):,} |" in page
    assert f"| {tracer.Tracer.most_bytecodes_per_step:,} |" in page
