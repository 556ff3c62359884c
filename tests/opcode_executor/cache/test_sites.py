import gc
import logging
import weakref

import numpy as np
import pytest

import sot
from sot import _events
from sot.compiler.lowering import entry
from sot.opcode_executor.cache import sites
from sot.opcode_executor.interpreter.tracer import Tracer
from tests.support import captured, reasons

X = np.arange(4.0)


def test_entries_for_different_inputs_are_all_kept():
    calls = [(X.astype(dtype),) for dtype in ("f4", "f8", "i8")]
    assert captured(lambda x: x * 2, *calls * 3)["translations"] == 3


def test_past_the_cap_new_inputs_run_plain_and_old_ones_do_not():
    calls = [(np.ones((2,) * rank, dtype),) for rank in range(1, 7) for dtype in "fdlb"]
    translated = sot.symbolic_translate(lambda x: x * 2)
    with pytest.warns(sot.RecompileWarning, match="x.(dtype|ndim) == .* failed: it is") as caught:
        for (x,) in (*calls, calls[0]):
            assert np.array_equal(translated(x), x * 2)
    assert [warning.filename for warning in caught] == [__file__]
    counts = sot.stats()
    assert (counts["translations"], counts["fallbacks"]) == (sites.MAX_ENTRIES, 1)
    assert counts["graph_runs"] == sites.MAX_ENTRIES + 1
    assert f"already has {sites.MAX_ENTRIES} translations" in reasons()[0]


def test_wrappers_of_one_function_share_its_cache():
    def f(x):
        return x + 1

    for _ in range(5):
        sot.symbolic_translate(f)(X)
    assert (sot.stats()["translations"], sot.stats()["graph_runs"]) == (1, 5)


def test_a_cache_dies_with_its_code():
    scope = {}
    exec("def f(x):\n    y = x + 1\n    id(y)\n    return g(y)\ndef g(x): return x * 2", scope)
    assert sot.symbolic_translate(scope["f"])(X)[0] == 2
    watched = [weakref.ref(scope[name].__code__) for name in "fg"]
    watched.append(weakref.ref(sites.root_site(scope["f"].__code__).cache))
    del scope
    gc.collect(), gc.collect()
    assert [reference() for reference in watched] == [None] * 3


def test_a_break_is_logged_with_its_reason_and_line(caplog):
    def f(x):
        y = x + 1
        return y if y.sum() > 0 else x

    with caplog.at_level(logging.INFO, "sot"):
        sot.symbolic_translate(f)(X)
    place = f"{__file__}:{f.__code__.co_firstlineno + 2}"
    assert f"{place}: a branch depends on the contents of an array" in caplog.text


def test_a_generator_function_runs_plain():
    def rows(x):
        yield x + 1

    assert next(sot.symbolic_translate(rows)(X))[0] == 1
    assert "generator" in reasons("fallbacks")[0]


def test_an_interrupt_while_tracing_reaches_the_frames_handlers(monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    def f(x, log):
        for _ in range(2):
            try:
                with np.errstate(all="raise"):
                    monkeypatch.setattr(entry, "compile_entry", interrupt)
                    return x + 1
            finally:
                log.append("cleaned up")

    log, before = [], np.geterr()
    with pytest.raises(KeyboardInterrupt):
        sot.symbolic_translate(f)(X, log)
    assert (log, np.geterr()) == (["cleaned up"], before)


def test_a_fault_in_sot_runs_plain_warns_once_and_is_counted(monkeypatch):
    monkeypatch.setattr(entry, "compile_entry", lambda *args: 1 / 0)
    with pytest.warns(UserWarning, match="internal error") as caught:
        results = [sot.symbolic_translate(f)(X)[1] for f in (lambda x: x + 1, lambda x: x * 3)]
    assert (results, len(caught), sot.stats()["internal_errors"]) == ([2, 3], 1, 2)
    _events.clear()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x + 1).tobytes(),
        lambda x: getattr(x + 1, "missing", None) or {}.get(1) or next(iter(()), x),
        lambda x: (lambda y: y if y.sum() > 0 else -y)(x + 1) * 2,
        lambda x: sum(row.tobytes() == b"" for row in (x * 2, x)),
    ],
)
def test_tracing_leaves_the_callers_frame_to_die_without_the_collector(function):
    def caller():
        x = np.ones(3)
        sot.symbolic_translate(function)(x)
        return weakref.ref(x)

    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()
    assert sot.stats()["graph_runs"]


@pytest.mark.parametrize("is_on", [False, True])
def test_the_collector_rests_during_a_trace_and_is_then_as_it_was(is_on, monkeypatch):
    seen, trace = [], Tracer.trace
    monkeypatch.setattr(Tracer, "trace", lambda t: seen.append(gc.isenabled()) or trace(t))
    (gc.enable if is_on else gc.disable)()
    try:
        with pytest.raises(sot.GraphBreakError):
            sot.symbolic_translate(lambda x: (x + 1).tobytes(), strict=True)(X)
        assert (seen, gc.isenabled()) == ([False], is_on)
    finally:
        gc.enable()
