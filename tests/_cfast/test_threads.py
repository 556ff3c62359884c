import os
import sys
import threading
import warnings

import numpy as np
import pytest

import sot


def work(x):
    return np.exp(x * 0.5 - 1) + x


X = np.linspace(0, 1, 500_000)


def os_threads():
    return set(os.listdir("/proc/self/task"))


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_the_thread_count_is_obeyed():
    translated = sot.symbolic_translate(work)
    sot.set_num_threads(1)
    translated(X)
    alone = os_threads()
    sot.set_num_threads(4)
    assert np.array_equal(translated(X), work(X))
    assert (sot.get_num_threads(), len(os_threads() - alone)) == (4, 3)


@pytest.mark.parametrize(
    ("count", "error"), [(0, ValueError), (10**6, ValueError), (2.0, TypeError)]
)
def test_a_bad_thread_count_is_refused(count, error):
    before = sot.get_num_threads()
    with pytest.raises(error):
        sot.set_num_threads(count)
    assert sot.get_num_threads() == before


def test_callers_in_several_threads_share_the_pool():
    sot.set_num_threads(3)
    translated, expected, matches = sot.symbolic_translate(work), work(X), []

    def call():
        matches.extend(np.array_equal(translated(X), expected) for _ in range(10))

    threads = [threading.Thread(target=call) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert matches == [True] * 40
    assert sot.stats()["graph_runs"] == 40


def test_the_gil_is_released_while_a_kernel_runs():
    translated, go, ran = sot.symbolic_translate(work), threading.Event(), []
    translated(X)
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # only a release can now let the other thread in
    try:
        other.start()
        go.set()
        for _ in range(200):
            if not ran:
                translated(X)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_pool_works_on_both_sides_of_a_fork():
    sot.set_num_threads(2)
    translated, expected = sot.symbolic_translate(work), work(X)
    translated(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if not child:
        os._exit(not np.array_equal(translated(X), expected))
    assert os.waitpid(child, 0)[1] == 0
    assert np.array_equal(translated(X), expected)
