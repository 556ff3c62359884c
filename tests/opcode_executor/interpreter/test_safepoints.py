"""Signal handlers, other threads and the outside world see what they would see of plain Python."""

import collections
import contextlib
import ctypes
import io
import os
import signal
import threading
import time
import tracemalloc
import types
import weakref

import numpy as np
import pytest

import sot
from sot.compiler.native import warming
from sot.guards.recorder import Guards
from sot.opcode_executor.blocks.procedure import Procedure
from sot.opcode_executor.cache import sites
from sot.opcode_executor.cache.resumptions import Resumption
from tests.support import break_graph, captured, reasons

LARGE = np.linspace(0, 1000, 400_000)
SMALL = np.linspace(0, 1, 8)


@contextlib.contextmanager
def handled(handler, after=None):
    """With a handler of SIGVTALRM, which arrives once the process has worked for so long."""
    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, after or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@contextlib.contextmanager
def in_threads(count, work):
    threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    yield
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)


def raiser(error):
    def handler(*_):
        raise error

    return handler


def test_handlers_are_given_back_as_they_were_set():
    sot.symbolic_translate(lambda x: x + 1)(SMALL)
    handler = raiser(KeyError)
    with handled(handler):
        assert signal.getsignal(signal.SIGVTALRM) is handler
        assert signal.signal(signal.SIGVTALRM, signal.SIG_IGN) is handler
        assert signal.getsignal(signal.SIGVTALRM) is signal.SIG_IGN


@pytest.mark.parametrize("error", [KeyboardInterrupt, TimeoutError, ValueError, RuntimeError])
def test_an_exception_of_a_handler_while_tracing_is_raised_in_the_frame(error, monkeypatch):
    compile_entry = sites.CodeSite._trace

    def ring_and_trace(*args):
        if rings:
            signal.raise_signal(rings.pop())
        return compile_entry(*args)

    def f(x, log):
        try:
            rings.append(signal.SIGVTALRM)
            break_graph()
            x = x + 1
            break_graph()
        finally:
            log.append("cleaned up")

    rings, log = [], []
    monkeypatch.setattr(sites.CodeSite, "_trace", ring_and_trace)
    with handled(raiser(error)), pytest.raises(error):
        sot.symbolic_translate(f)(SMALL, log)
    assert log == ["cleaned up"]


def sorts(a, log):
    log.append("started")
    try:
        for _ in range(4):
            a = np.sort(np.sin(a) * 1000)
    except KeyboardInterrupt:
        log.append("saved")
    finally:
        log.append("cleaned up")


def calls_sorts(a, log):
    sorts(a + 1, log)


def suppresses(a, log):
    log.append("started")
    with contextlib.suppress(KeyboardInterrupt):
        a = np.sort(np.sin(np.sort(np.sin(np.sort(np.sin(a))))))
    log += ["saved", "cleaned up"]


def breaks_in_cleanup(a, log):
    log.append("started")
    try:
        try:
            a = np.sort(np.sin(np.sort(np.sin(np.sort(np.sin(a))))))
        finally:
            break_graph()
            log.append("saved")
        break_graph()
    except KeyboardInterrupt:
        log.append("cleaned up")


@pytest.mark.parametrize("function", [sorts, calls_sorts, suppresses, breaks_in_cleanup])
def test_ctrl_c_in_a_plan_passes_through_except_and_finally(function):
    translated, log, a = sot.symbolic_translate(function), [], np.tile(LARGE, 3)
    translated(a, [])
    runs = sot.stats()["graph_runs"]
    with handled(signal.default_int_handler, after=0.012):
        translated(a, log)
    assert log == ["started", "saved", "cleaned up"] and sot.stats()["graph_runs"] > runs


def test_ctrl_c_reaches_a_try_inside_a_loop():
    def f(x):
        while True:
            try:
                for i in range(200_000):
                    x[0] += i
            except KeyboardInterrupt:
                return "stopped"

    translated = sot.symbolic_translate(f)

    def once_it_runs(*_):
        if x[0]:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)

    for _ in range(3):
        x = np.zeros(1)
        with handled(once_it_runs, after=0.05):
            assert translated(x) == "stopped"
    assert sot.stats()["graph_runs"]


def test_a_timeout_in_a_call_of_a_region_is_not_lost():
    def f(a, n):
        total = 0.0
        for i in range(n):
            total += np.median(a) + i
        return total

    captured(f, (SMALL, 100), (SMALL, 101))
    for error in (TimeoutError, ValueError):
        with handled(raiser(error), after=0.01), pytest.raises(error):
            sot.symbolic_translate(f)(SMALL, 10**12)


def test_a_handler_sees_the_variables_of_a_region_and_the_users_frame():
    def run(s):
        while not s.stop:
            s.u += 1
            s.step += 1

    def save(_, frame):
        if s.step:
            seen.append((s.u[0] - s.step, frame.f_code.co_name))
        s.stop = len(seen) == 3
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)

    s, seen = types.SimpleNamespace(step=0, u=np.zeros(4), stop=False), []
    with handled(save, after=0.01):
        sot.symbolic_translate(run)(s)
        seen = seen[:3]
    assert seen == [(0, "run")] * 3 and sot.stats()["graph_runs"]


def in_attribute(s, x):
    while s.running:
        x[0] = x[0] * 0.5 + 1
        if x[0] > 100:
            s.running = False


def in_list(s, x):
    while s.flags[s.index + int(x[1])]:
        x[0] = x[0] * 0.5 + 1


def in_dict(s, x):
    while s.table["running"]:
        x[0] = np.median(x)
        x[0] += 1
        s.table["turns"] += 1


def in_large_turns(s, x):
    y = LARGE
    for _ in range(10**9):
        for _ in range(20):
            if not s.running:
                return
            y = np.sin(y) + 1
            x[0] = 1


@pytest.mark.parametrize("loop", [in_attribute, in_list, in_dict, in_large_turns])
def test_another_thread_stops_a_loop_with_a_flag(loop):
    s = types.SimpleNamespace(running=True, flags=[1, 1], index=1, table={"running": 1, "turns": 0})
    x = np.zeros(3)
    with in_threads(1, lambda: sot.symbolic_translate(loop)(s, x)):
        while not x[0]:
            time.sleep(0.005)
        time.sleep(0.02)
        s.running, s.flags[1], s.table["running"] = False, 0, 0
    assert not (s.running or s.table["running"]) and sot.stats()["graph_runs"]


def test_an_exception_thrown_at_a_thread_ends_its_loop():
    class Kill(Exception):
        pass

    def spin(x):
        while True:
            x[0] += 1

    def work():
        ids.append(threading.get_ident())
        with contextlib.suppress(Kill):
            sot.symbolic_translate(spin)(x)

    x, ids = np.zeros(1), []
    with in_threads(1, work):
        while not x[0]:
            time.sleep(0.005)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ids[0]), ctypes.py_object(Kill))


def throw_at_this_thread(error):
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(threading.get_ident()), ctypes.py_object(error)
    )


@pytest.mark.parametrize("error", [SystemExit, RuntimeError, KeyError, Exception])
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (sites.CodeSite, "_trace"),
        (Resumption, "assemble"),
        (Resumption, "find_stop"),
        (Procedure, "_translate"),
    ],
)
def test_an_exception_thrown_at_sots_own_code_reaches_the_frame(owner, name, error, monkeypatch):
    def throw_and_go_on(*args):
        if errors:
            throw_at_this_thread(errors.pop())
        return original(*args)

    def f(x):
        try:
            break_graph()
            errors.append(error)
            break_graph()
            break_graph()
            for _ in range(200):
                break_graph()
                x = x + 1
        except error:
            return "caught"

    errors, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, throw_and_go_on)
    assert sot.symbolic_translate(f)(SMALL) == "caught"


def test_an_exception_thrown_while_native_code_is_written_is_not_lost():
    as_sots = types.FunctionType(throw_at_this_thread.__code__, globals() | {"__name__": "sot.x"})
    with pytest.raises(RuntimeError):
        warming.safely(lambda: as_sots(RuntimeError))


@pytest.mark.parametrize("size", [8, 30_000])
@pytest.mark.parametrize("kind", [list, collections.deque])
def test_threads_take_each_job_once_and_count_it(kind, size):
    def take_one(todo, done, s):
        x = todo.pop() if kind is list else todo.popleft()
        done.append(np.sort(np.sqrt(x * x))[0])
        s.count += 1
        s.counts[0] += 1

    def work():
        with contextlib.suppress(IndexError):
            while True:
                translated(todo, done, s)

    translated, done = sot.symbolic_translate(take_one), []
    s = types.SimpleNamespace(count=0, counts=np.zeros(1, int))
    todo = kind(np.full(size, float(i)) for i in range(100))
    translated(todo, done, s)  # alone, so that the threads must not use this translation
    with in_threads(4, work):
        pass
    assert sorted(done) == list(range(100)) and s.count == s.counts[0] == 100
    assert sot.stats()["graph_runs"] >= 10


def test_a_list_may_shrink_while_it_is_traced(monkeypatch):
    def measure_and_shorten(guards, source):
        measured = length(guards, source)
        if source.value is jobs and len(jobs) == 3:
            jobs.pop()
        return measured

    jobs, length = [SMALL, SMALL + 1, SMALL + 2], Guards.length
    monkeypatch.setattr(Guards, "length", measure_and_shorten)
    last = sot.symbolic_translate(lambda jobs: [*jobs][-1])(jobs)
    assert last is jobs[1] and "shortens this list" in reasons()[0]


@pytest.mark.parametrize("native", ["off", "always"])
def test_loops_in_several_threads_lose_no_counts(native):
    def in_array(counts, n):
        for i in range(n):
            counts[i & 1] += 1

    def in_object(s, n):
        for _ in range(n):
            s.count += 1

    def work():
        sot.symbolic_translate(in_array)(counts, turns)
        sot.symbolic_translate(in_object)(s, turns)

    sot.set_flags({"FLAGS_sot_native": native})
    counts, s, turns = np.zeros(2, int), types.SimpleNamespace(count=0), 2_000_000
    with in_threads(3, work):
        pass
    assert counts.sum() == s.count == 3 * turns and sot.stats()["graph_runs"] >= 6


def test_a_flag_in_an_array_does_not_overtake_the_data():
    def produce(source, data, ready):
        data[:] = np.sin(source) + np.cos(source) + 2
        ready[0] = 1

    producer = sot.symbolic_translate(produce, strict=True)
    for _ in range(3):
        data, ready = np.zeros_like(LARGE), np.zeros(1, int)
        with in_threads(1, lambda data=data, ready=ready: producer(LARGE, data, ready)):
            while not ready[0]:
                time.sleep(0)
            assert data[-1]


@pytest.mark.parametrize("sizes", [[400_000], [5, 6, 400_000]])
def test_output_comes_before_the_long_work_that_follows_it(sizes):
    class Watched(io.RawIOBase):
        __module__ = "io"

        def writable(self):
            return True

        def write(self, text):
            seen.append((bytes(text), out[-1]))
            return len(text)

    def work(a, out, stream):
        print("start", file=stream, flush=True)
        out[:] = np.sort(np.sin(a)) + 2
        print("end", file=stream, flush=True)

    translated, stream = sot.symbolic_translate(work, strict=True), io.TextIOWrapper(Watched())
    for size in sizes:
        seen, out = [], np.zeros(size)
        translated(LARGE[:size], out, stream)
    assert seen == [(b"start\n", 0), (b"end\n", out[-1])]


def peak_in_arrays(function, *args):
    translated = sot.symbolic_translate(function)
    translated(*args)
    tracemalloc.start()
    try:
        translated(*args)
        return tracemalloc.get_traced_memory()[1] / LARGE.nbytes
    finally:
        tracemalloc.stop()
        assert sot.stats()["graph_runs"] and not sot.stats()["fallbacks"]


def test_a_replaced_attribute_keeps_no_old_array():
    def advance(s):
        for _ in range(30):
            s.u = s.u * 0.5 + 1

    assert peak_in_arrays(advance, types.SimpleNamespace(u=LARGE)) < 4.5


def test_a_printed_slice_keeps_no_old_array(capsys):
    def advance(u):
        for _ in range(30):
            u = u * 0.5 + 1
            print(u[:2])

    assert peak_in_arrays(advance, LARGE) < 4.5


def test_a_deleted_array_is_gone_before_the_next_is_made():
    def f():
        a = np.frombuffer(bytearray(4 * LARGE.nbytes))
        total = a.sum()
        del a
        return np.ones(4 * LARGE.size) * total

    assert peak_in_arrays(f) < 5


def test_an_array_with_a_finaliser_dies_before_the_next_effect():
    def f(x):
        log, a, holder = [], x + 1, types.SimpleNamespace(b=x + 2)
        weakref.finalize(a, log.append, "a"), weakref.finalize(holder.b, log.append, "b")
        a = a * 2
        log.append("after a")
        holder.b = a * 2
        log.append("after b")
        return log

    assert sot.symbolic_translate(f)(SMALL) == f(SMALL) == ["a", "after a", "b", "after b"]
    assert sot.stats()["graph_runs"]


@pytest.mark.parametrize("cleans_up", [False, True])
def test_a_broken_pipe_is_raised_before_what_follows_it(cleans_up):
    def plainly(x, log, stream):
        x += 1
        print("done", file=stream, flush=True)
        x += 1
        log.append("went on")

    def carefully(x, log, stream):
        try:
            plainly(x, log, stream)
        finally:
            log.append("cleaned up")

    reader, writer = os.pipe()
    os.close(reader)
    x, log, stream = np.zeros(3), [], os.fdopen(writer, "w")
    with pytest.raises(BrokenPipeError):
        sot.symbolic_translate(carefully if cleans_up else plainly, strict=True)(x, log, stream)
    with contextlib.suppress(BrokenPipeError):
        stream.close()
    assert (x[0], log) == (1, ["cleaned up"] * cleans_up) and sot.stats()["graph_runs"]
