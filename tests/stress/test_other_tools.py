"""Debuggers, coverage, profilers and other users of the frame hook."""

import cProfile
import io
import pdb
import pstats
import shutil
import subprocess
import sys
import sysconfig

import numpy as np
import pytest

import sot
from tests.stress.scripts import run_apart

X = np.arange(4.0)


def inner(y):
    return y * 3


def program(x):
    y = x + 1
    z = y.tobytes() and inner(y)
    return z - 2


def debugger(commands):
    output = io.StringIO()
    session = pdb.Pdb(
        stdin=io.StringIO("\n".join(commands)), stdout=output, nosigint=True, readrc=False
    )
    session.use_rawinput = False
    return session, output


@pytest.fixture
def warm():
    translated, trace = sot.symbolic_translate(program), sys.gettrace()
    translated(X)
    assert sot.stats()["graph_runs"]
    yield translated
    sys.settrace(trace)


def test_pdb_stops_at_a_breakpoint_in_a_translated_function(warm):
    line = program.__code__.co_firstlineno + 2
    session, output = debugger(
        [
            f"break {__file__}:{line}",
            "continue",
            "p y",
            "y += 1",
            f"clear {__file__}:{line}",
            "continue",
        ]
    )
    result = session.runcall(lambda: warm(X))
    assert "array([1., 2., 3., 4.])" in output.getvalue()
    assert result.tolist() == program(X + 1).tolist()


def test_pdb_can_be_entered_from_a_translated_function(warm):
    session, output = debugger(["next", "next", "p y, z", "continue"])

    def stops(x):
        y = x + 1
        session.set_trace()
        z = y * 2
        z = z + 0
        return z + 1

    assert sot.symbolic_translate(stops)(X).tolist() == [3, 5, 7, 9]
    assert "(array([1., 2., 3., 4.]), array([2., 4., 6., 8.]))" in output.getvalue()


def test_coverage_sees_every_line(warm):
    coverage = pytest.importorskip("coverage")
    measurement = coverage.Coverage(data_file=None, config_file=False, include=[__file__])
    measurement.start()
    try:
        warm(X)
    finally:
        measurement.stop()
    first = program.__code__.co_firstlineno
    expected = {inner.__code__.co_firstlineno + 1, first + 1, first + 2, first + 3}
    assert expected <= set(measurement.get_data().lines(__file__))
    runs = sot.stats()["graph_runs"]
    warm(X)
    assert sot.stats()["graph_runs"] > runs


def test_cprofile_keeps_its_stack_straight_and_the_graphs_still_run(warm):
    def caller():
        return [warm(X) for _ in range(5)], sot.symbolic_translate(inner)(X.astype("f"))

    profile, runs = cProfile.Profile(), sot.stats()["graph_runs"]
    results, _ = profile.runcall(caller)
    assert all(result.tolist() == program(X).tolist() for result in results)
    assert sot.stats()["graph_runs"] > runs
    rows = {name: row for (_, _, name), row in pstats.Stats(profile).stats.items()}
    assert rows["caller"][:2] == (1, 1)


_COUNTING_HOOK = """
#include <Python.h>
static _PyFrameEvalFunction before;
long frames;
static PyObject *evaluate(PyThreadState *thread, struct _PyInterpreterFrame *frame, int throwing) {
    frames++;
    return before(thread, frame, throwing);
}
_PyFrameEvalFunction _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState *);
void _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState *, _PyFrameEvalFunction);
int is_on(void) {
    return _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get()) == evaluate;
}
void on(void) {
    before = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get());
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), evaluate);
}
void off(void) { _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), before); }
"""


def meets_another_hook(library):
    import ctypes

    from sot._cfast.frames import hook

    def inner(y):
        return y * 3

    def program(x, action):
        return inner(action(x + 1) or x + 1)

    def check(action=lambda y: None):
        """Under another hook, functions run plain."""
        runs, is_plain = sot.stats()["graph_runs"], bool(other.is_on())
        assert translated(np.ones(2), action).tolist() == [6, 6]
        assert (sot.stats()["graph_runs"] == runs) == is_plain and not hook.is_installed()

    def borrow(y):
        other.on()
        check()
        other.off()

    other, translated = ctypes.PyDLL(library), sot.symbolic_translate(program)
    other.on.restype = other.off.restype = None
    frames = ctypes.c_long.in_dll(other, "frames")
    other.on()
    check()  # under it
    assert other.is_on() and frames.value
    other.off()
    check(borrow)  # around it
    assert not other.is_on()
    check(lambda y: other.on())  # it comes in the middle of a call, and stays
    check()
    assert other.is_on()
    other.off()
    translated(np.ones(2), lambda y: None)
    seen = frames.value
    check()
    other.on()
    check(lambda y: other.off())  # it leaves in the middle of a call
    check()
    assert not other.is_on() and frames.value > seen


@pytest.mark.skipif(not shutil.which("cc"), reason="it compiles a hook")
def test_another_frame_hook_can_come_and_go(tmp_path):
    (tmp_path / "other.c").write_text(_COUNTING_HOOK)
    library, include = str(tmp_path / "other.so"), sysconfig.get_path("include")
    flags = ["-undefined", "dynamic_lookup"] * (sys.platform == "darwin")
    command = ["cc", "-shared", "-fPIC", *flags, "-I", include, "-o", library, tmp_path / "other.c"]
    subprocess.run(command, check=True)
    run_apart(meets_another_hook, library, tmp_path=tmp_path)
