"""A NumPy that is newer than any tested is probed, and what it has changed runs plain."""

import numpy as np
import pytest

import sot
from sot import _numpy
from sot.opcode_executor.library.numpy import probes, ufuncs
from sot.ops import reductions
from tests.support import captured, compare

X = np.linspace(0, 1, 300, dtype=np.float32)


@pytest.fixture(autouse=True)
def future_numpy(monkeypatch, tmp_path):
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(np, "__version__", "2.99.0.dev0+git")
    _numpy.is_tested.cache_clear(), probes.pass_here.cache_clear()
    yield
    monkeypatch.undo()
    _numpy.is_tested.cache_clear(), probes.pass_here.cache_clear()


def total(x):
    return (x * 3).sum()


def test_one_that_has_not_changed_is_probed_once_and_then_translated(monkeypatch):
    verdicts, run = {}, probes.run
    monkeypatch.setattr(probes, "run", lambda probe: verdicts.setdefault(probe, run(probe)))
    counts = captured(total, (X,))
    assert (counts["translations"], counts["graph_runs"]) == (1, 1)
    assert verdicts == dict.fromkeys(probes.probes(), "same")
    verdicts.clear(), probes.pass_here.cache_clear(), sot.reset()
    captured(total, (X,))
    assert not verdicts


def test_one_that_sums_in_another_order_runs_plain_with_one_warning(monkeypatch):
    """As sot would see it: its own sums no longer match."""
    reduce = reductions.reduce

    def reduce_backwards(graph, ufunc, array, *args, **kwargs):
        if array.ndim == 1:
            last = (array.shape[0] - 1) * array.strides[0]
            array = array.view(array.shape, [-array.strides[0]], last)
        return reduce(graph, ufunc, array, *args, **kwargs)

    monkeypatch.setattr(reductions, "reduce", reduce_backwards)
    with pytest.warns(UserWarning, match=r"NumPy 2.99.* differs .*long.sum") as caught:
        assert sot.symbolic_translate(total)(X) == total(X)
        assert sot.symbolic_translate(lambda x: x + 1)(X)[0] == 1
    assert len(caught) == 1 and not sot.stats()["graph_runs"]


def test_one_that_changes_the_dtype_of_a_call_has_just_that_call_left_to_it(monkeypatch):
    is_weak = ufuncs._outer_keeps_numbers_weak()
    monkeypatch.setattr(ufuncs, "_outer_keeps_numbers_weak", lambda: not is_weak)
    monkeypatch.setattr(probes, "pass_here", lambda: True)
    counts = compare(lambda x: np.add.outer(x * 2, 0.1) + 1, (X,))
    assert (counts["graph_breaks"], counts["graph_runs"]) == (1, 2)
