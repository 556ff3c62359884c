import tracemalloc

import numpy as np

import sot


def address(tensor):
    return tensor._array.ctypes.data


def doubled(size):
    return sot.to_tensor(np.ones(size, "f")) * 2


def test_a_large_result_is_aligned_and_takes_the_memory_of_a_dead_one():
    first = address(doubled(50_001))
    blocker = np.empty(50_001 + 16, "f")  # would take the block if it had gone back to the system
    assert address(doubled(50_001)) == first != blocker.ctypes.data
    assert first % 64 == 0


def test_a_view_keeps_the_memory_from_being_used_again():
    view = doubled(50_002)[1:]
    others = [doubled(50_002) * 3 for _ in range(3)]
    assert (view.numpy() == 2).all()
    assert (others[0].numpy() == 6).all()


def array_bytes():
    """Tracing and the rest of the process allocate too, but not in NumPy's domain."""
    arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
    return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([arrays]).traces)


def test_sizes_that_take_turns_end_up_kept_together():
    sot.reset()
    large, small = sot.ones([1_000_000]), sot.ones([100_000])
    tracemalloc.start()
    try:
        for tensor in (large, small) * 4:
            tensor * 2
        assert 4_400_000 < array_bytes() < 5_000_000
    finally:
        tracemalloc.stop()


def test_what_is_kept_does_not_raise_the_peak_and_reset_frees_it():
    sot.reset()  # forgets the peaks of earlier tests
    tracemalloc.start()
    try:
        for extra in range(20):
            doubled(1_000_000 + extra)
        kept = array_bytes()
        sot.reset()
        left = array_bytes()
    finally:
        tracemalloc.stop()
    assert 4_000_000 < kept < 13_000_000
    assert left < 1_000_000
