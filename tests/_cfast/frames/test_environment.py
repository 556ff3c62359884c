"""What a program can change around a translation: monitoring tools, and how the CPU rounds."""

import contextlib
import ctypes
import ctypes.util
import platform
import sys

import numpy as np
import pytest

import sot
from sot._cfast.frames import hook

X = np.random.default_rng(0).standard_normal(300)
# The word of glibc's `fenv_t` that controls floats, and its bits for each mode.
MODES = {
    "x86_64": (7, {"down": 0x2000, "up": 0x4000, "flush": 0x8000, "subnormals are zero": 0x40}),
    "aarch64": (0, {"down": 0x800000, "up": 0x400000, "flush": 0x1000000}),
}
CONTROL_WORD, BITS = MODES.get(platform.machine() * (platform.libc_ver()[0] == "glibc"), (0, {}))


def inner(y):
    return y**3


def outer(x):
    y = inner(x) * (1 / 3)
    for i in range(100):
        y[i] = x[i] * 1e-308 * 1.0
    return y


@pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring is new in 3.12")
@pytest.mark.parametrize("tool", range(6))
@pytest.mark.parametrize("event", ["LINE", "PY_START"])
def test_every_monitoring_tool_sees_what_it_would_plain(tool, event):
    watch, translated = sys.monitoring, sot.symbolic_translate(outer)
    if watch.get_tool(tool):
        pytest.skip("the tests are being watched")
    event = getattr(watch.events, event)

    def events_of(function):
        seen = []
        watch.use_tool_id(tool, "example")
        watch.register_callback(tool, event, lambda *details: seen.append(details))
        watch.set_local_events(tool, inner.__code__, event)
        try:
            function(X)
        finally:
            watch.set_local_events(tool, inner.__code__, 0)
            watch.free_tool_id(tool)
        return seen

    translated(X)
    runs = sot.stats()["graph_runs"]
    assert events_of(translated) == events_of(outer) != []
    translated(X)
    assert sot.stats()["graph_runs"] == 2 * runs > 0


@contextlib.contextmanager
def float_mode(name):
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    before, changed = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(before), libm.fegetenv(changed)
    changed[CONTROL_WORD] |= BITS[name]
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(before)


@pytest.mark.parametrize("mode", BITS)
def test_another_float_mode_gives_numpys_bits_and_spoils_no_translation(mode):
    translated, usual = sot.symbolic_translate(outer), outer(X).tobytes()
    for _ in range(2):  # before it has been translated, and after
        with float_mode(mode):
            assert "rounding" in hook.obstacle()
            assert translated(X).tobytes() == outer(X).tobytes()
        assert translated(X).tobytes() == usual
    assert sot.stats()["graph_runs"] and not sot.stats()["fallbacks"]


@pytest.mark.skipif(not BITS, reason="it knows only glibc's fenv_t")
def test_a_mode_that_is_set_in_the_middle_of_a_call_is_obeyed():
    def program(x):
        y = x**3
        with float_mode("down"):
            return y, outer(x)

    assert np.array_equal(sot.symbolic_translate(program)(X), program(X))
    assert sot.stats()["graph_runs"]
