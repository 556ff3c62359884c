import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest

import sot
from sot import _threads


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


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/a/b", {"cpu.max": "150000 100000"}, [2]),  # as seen from inside a container
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "5000 100000"}, [3, 1]),
        (
            "4:memory:/a\n3:cpu,cpuacct:/a",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/a/cpu.cfs_quota_us": "400000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
            [4],
        ),
        ("", {}, []),
    ],
)
def test_the_quotas_of_control_groups_are_read(membership, files, quotas, tmp_path):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text and f"{text}\n")
    assert _threads.cpu_quotas(str(tmp_path / "membership"), str(tmp_path)) == quotas


def test_a_quota_limits_the_default_thread_count(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_threads, "_was_chosen", False)
    monkeypatch.setattr(_threads, "cpu_quotas", lambda: [3, 1])
    assert sot.get_num_threads() == 1


@pytest.mark.skipif(sys.version_info < (3, 13), reason="Python reads it from 3.13")
def test_pythons_own_cpu_count_limits_the_default_thread_count():
    environment = {**os.environ, "PYTHON_CPU_COUNT": "1", "OMP_NUM_THREADS": ""}
    program = "import sot; assert sot.get_num_threads() == 1"
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
