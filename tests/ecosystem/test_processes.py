"""Translated functions in other processes."""

import os
import re

import numpy as np
import pytest

import sot
from tests.debug.conftest import ROOT

COUNTABLE = {"FLAGS_sot_always_translate": "1"}  # or the clock runs some calls plain, to compare
SCRIPT = """
import numpy as np, sot
GAIN = 2
def helper(x):
    return np.sqrt(x) * GAIN
@sot.symbolic_translate
def work(x, depth=1, *, shift=1):
    "Its docstring."
    return work(helper(x) + shift, depth - 1) if depth else x + 1
class Model:
    @sot.symbolic_translate
    def step(self, x):
        return helper(x) + 2
def task(function):
    same = np.array_equal(function(np.ones(3)), np.full(3, 4))
    return same, function.__name__, sot.stats()["translations"]
"""


def test_multiprocessing_by_fork_and_by_spawn(python):
    main = """
import multiprocessing, pickle
if __name__ == "__main__":
    assert pickle.loads(pickle.dumps(work)) is work
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(task, [work, work, Model().step], chunksize=1))
"""
    result = python("script.py", source=SCRIPT + main, **COUNTABLE)
    printed = "[(True, 'work', 1), (True, 'work', 1), (True, 'step', 2)]\n"
    assert (result.stdout, result.stderr) == (printed * 2, "")


def test_joblib_takes_a_scripts_functions_and_each_worker_traces_them_once(python):
    pytest.importorskip("joblib")
    main = """
from joblib import Parallel, delayed
results = Parallel(n_jobs=2, batch_size=1)(delayed(task)(f) for f in [work, Model().step] * 8)
assert all(same and count <= 2 for same, _, count in results), results
assert {name for _, name, _ in results} == {"work", "step"}
"""
    result = python("script.py", source=SCRIPT + main, **COUNTABLE)
    assert (result.returncode, result.stderr) == (0, "")


def test_cloudpickle_takes_closures_and_objects_and_they_share_a_translation():
    cloudpickle = pytest.importorskip("cloudpickle")

    def shifted(x):
        return x + 1

    class Scaler:
        def __call__(self, x):
            return shifted(x) * 2

    for plain in lambda x: shifted(x) * 2, Scaler():
        sot.reset()
        data = cloudpickle.dumps(sot.symbolic_translate(plain, strict=True))
        for _ in range(3):
            assert cloudpickle.loads(data)(np.ones(2))[0] == 4
        assert (sot.stats()["translations"], sot.stats()["graph_runs"]) == (1, 3)


def test_dask_workers_trace_once_and_use_one_thread_each(python):
    pytest.importorskip("distributed")
    result = python(ROOT / "examples/dask_stencil.py", **COUNTABLE)
    assert "same bits as NumPy: True" in result.stdout, result.stderr
    workers = re.findall(r"(\d+) translation, (\d+) graph runs, (\d+) thread", result.stdout)
    assert [(made, threads) for made, _, threads in workers] == [("1", "1")] * 2
    assert sum(int(runs) for _, runs, _ in workers) == 3 * 16


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_limits_that_are_set_after_the_import_are_honoured(python):
    source = """
        import os, numpy as np, sot
        from sot._cfast.kernels import kernels
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        sot.symbolic_translate(lambda x: x + 1)(np.ones(3))
        print(kernels.thread_count())
        os.environ["OMP_NUM_THREADS"] = "3"
        print(sot.get_num_threads())
        sot.set_num_threads(2)
        print(sot.get_num_threads())
    """
    assert python("script.py", source=source, OMP_NUM_THREADS="").stdout.split() == ["1", "3", "2"]
