"""Threads, forks and signals."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sot
from tests.stress.scripts import run_apart


def blend(x, weight, turns):
    y = np.tanh(x * weight)
    for _ in range(turns):
        y = y + x[x > 0].sum()
    if y.sum() > 0:
        y[y > 1] -= 1
    return np.sort(y, axis=0)


def test_eight_threads_call_and_recompile_one_function():
    translated, barrier = sot.symbolic_translate(blend), threading.Barrier(8)

    def work(number):
        rng = np.random.default_rng(number)
        barrier.wait()
        for turn in range(40):
            shape = [(5,), (3, 4), (turn + 2,), (40_000,)][turn % 4]
            args = rng.normal(size=shape).astype("df"[number % 2]), rng.random(), turn % 3
            assert translated(*args).tobytes() == blend(*args).tobytes()
            if number == 0 and turn in (10, 20):
                sot.reset()

    sot.set_num_threads(3)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert sot.stats()["graph_runs"]


def test_threads_that_share_a_generator_draw_each_number_once():
    rng = np.random.default_rng(0)
    draw = sot.symbolic_translate(lambda rng: rng.random(4) * 1, strict=True)
    with ThreadPoolExecutor(8) as pool:
        drawn = np.concatenate(list(pool.map(draw, [rng] * 200)))
    assert sorted(drawn) == sorted(np.random.default_rng(0).random(800))


def test_a_mask_that_another_thread_changes_cannot_overrun_the_selection():
    select, mask, done = sot.symbolic_translate(lambda x, m: x[m]), np.zeros(200_000, bool), []

    def flip():
        while not done:
            np.logical_not(mask, out=mask)

    flipper = threading.Thread(target=flip)
    flipper.start()
    try:
        assert all(len(select(np.ones(mask.size), mask)) <= mask.size for _ in range(20))
    finally:
        done.append(True)
        flipper.join()


def forks_while_threads_work():
    import faulthandler
    import warnings

    def work(x):
        y = np.exp(x * 0.5) + x
        return y * 2 if y[0] > 0 else y

    def keep_busy(size):
        while not done:
            translated(np.ones(size))
            sot.symbolic_translate(eval("lambda x: x + 1"))(x[:3])

    sot.set_num_threads(3)
    warnings.simplefilter("ignore", DeprecationWarning)
    translated, x, done = sot.symbolic_translate(work), np.linspace(0, 1, 200_000), []
    threads = [threading.Thread(target=keep_busy, args=[size]) for size in (10, 300_000)]
    for thread in threads:
        thread.start()
    for _ in range(5):
        time.sleep(0.02)
        if not (child := os.fork()):
            faulthandler.register(signal.SIGALRM, chain=True)
            signal.alarm(20)
            runs, other = sot.stats()["graph_runs"], x.astype("f")
            is_right = all(np.array_equal(translated(each), work(each)) for each in (x, other))
            os._exit(not is_right or sot.stats()["graph_runs"] < runs + 2)
        status = os.waitpid(child, 0)[1]
        done += [True] * bool(status)
        assert status == 0
    done.append(True)


def test_fork_while_threads_run_and_translate(tmp_path):
    run_apart(forks_while_threads_work, tmp_path=tmp_path)


def interrupts():
    def one_kernel(x, column):
        return np.sin(np.cos(np.sin(x * column))).sum()

    def down_columns(x, column):
        return np.sin(np.cos(np.sin(x * column))).sum(axis=0)

    def in_bands(x, column):
        y = np.sin(x * column)
        return np.cos(y - y.max(axis=1, keepdims=True)).sum(axis=1)

    def many_calls(x, column):
        for _ in range(60):
            x = np.sort(np.tile(x, 20))[::20] * column[0]
        return x

    def press(delay):
        time.sleep(delay)
        pressed.append((time.process_time(), time.monotonic()))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = np.random.default_rng(0).random(100_000)
    column = np.broadcast_to(0.5, (1_000_000, 1))
    for threads, function, width in [
        (1, one_kernel, 100_000),
        (2, one_kernel, 100_000),
        (2, down_columns, 100_000),
        (2, in_bands, 5_000),
        (1, many_calls, 100_000),
    ]:
        sot.set_num_threads(threads)
        translated, pressed = sot.symbolic_translate(function), []
        runs = sot.stats()["graph_runs"]

        def press_once_running(runs=runs):
            while sot.stats()["graph_runs"] == runs:
                time.sleep(0.005)
            press(0.06)

        threading.Thread(target=press_once_running).start()
        try:
            translated(x[:width], column)
        except KeyboardInterrupt:
            # On a busy machine, only the time for which the process ran can be held against it.
            cpu, wall = time.process_time() - pressed[0][0], time.monotonic() - pressed[0][1]
            print(function.__name__, threads, min(cpu, wall))
        assert np.array_equal(translated(x[:9], column[:7]), function(x[:9], column[:7]))


def test_ctrl_c_stops_a_long_plan_and_leaves_sot_usable(tmp_path):
    delays = [
        float(line.split()[-1]) for line in run_apart(interrupts, tmp_path=tmp_path).splitlines()
    ]
    assert len(delays) == 5 and max(delays) < 0.2, delays


@pytest.mark.parametrize("error", [TimeoutError, ValueError])
def test_a_signal_handler_runs_between_steps_and_its_error_is_not_lost(error):
    def program(x):
        for _ in range(4):
            for _ in range(50):
                x = x.cumsum() * 0
        return x

    def handler(*_):
        raise error

    translated, x = sot.symbolic_translate(program), np.ones(3_000_000)
    translated(x[:5]), translated(x[:6])
    before = signal.signal(signal.SIGVTALRM, handler)
    try:
        with pytest.raises(error):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            translated(x)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
