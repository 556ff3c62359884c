import gc
import threading

import pytest

import sot
from sot import _events
from sot._cfast.frames import observers

pytest_plugins = ["pytester", "sot.testing.plugin"]


def pytest_collection_finish():
    observers.overlook_threads()  # that of pytest-xdist, for whose sake graphs would be cut
    gc.freeze()  # or each full collection in a test walks all that has been imported


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def no_thread_left():
    """One that is still winding up would cut the next test's graphs."""
    before = set(threading.enumerate())
    yield
    if not before.issuperset(threading.enumerate()):
        gc.collect()
        for thread in set(threading.enumerate()) - before:
            if not isinstance(thread, threading._DummyThread):
                thread.join(5)


@pytest.fixture(autouse=True)
def translate_everything():
    """Every test starts from empty caches with the thresholds off, and fails on a fault in sot."""
    flags, threads = sot.get_flags(), sot.get_num_threads()
    sot.set_flags({"FLAGS_sot_always_translate": True, "FLAGS_sot_native": "off"})
    sot.reset()
    yield
    faults = [str(event) for event in _events.recent if event.counter == "internal_errors"]
    sot.set_flags(flags)
    sot.set_num_threads(threads)
    assert not faults, faults[0]
