import gc

import numpy as np
import pytest

import sot


class Older:
    """A library from before DLPack had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize(
    "share",
    [
        lambda x: sot.from_dlpack(x.__dlpack__()),
        lambda x: sot.from_dlpack(Older(x)),
        lambda x: sot.from_dlpack(x, copy=False),
        lambda x: sot.asarray(x, copy=False),
        sot.from_numpy,
    ],
)
def test_memory_is_shared_both_ways_and_kept_alive(share):
    array = np.zeros((3, 4), np.float32)
    tensor = share(array[:, ::2])
    array += 1
    tensor.add_(1)
    assert array[0].tolist() == [2, 1, 2, 1]
    del array
    gc.collect()
    assert tensor.sum() == 12


def test_read_only_memory_is_copied_or_refused():
    array = np.ones(2)
    array.flags.writeable = False
    sot.from_dlpack(array).zero_(), sot.from_numpy(array).zero_()
    assert array.all()
    with pytest.raises(BufferError, match="read-only"):
        sot.from_dlpack(array, copy=False)


def test_copies_on_request():
    array = np.ones(2)
    sot.from_dlpack(array, copy=True).zero_(), sot.asarray(array).zero_()
    assert array.all() and sot.from_numpy(array.astype(">f8")).tolist() == [1, 1]
    with pytest.raises(ValueError, match="without a copy"):
        sot.asarray(array, dtype="int32", copy=False)


@pytest.mark.parametrize("window", [([3], [3]), ([2], [-1]), ([1], [1], 24), ([1], [1], 2)])
def test_a_strided_window_cannot_leave_its_memory(window):
    with pytest.raises(ValueError, match="as_strided"):
        sot.ones([6]).as_strided(*window)


def test_a_strided_window_starts_in_the_tensors_own_memory():
    x = sot.from_numpy(np.arange(9)[3:])
    for each in x, x[2:], x[2:].detach(), x[1::2].detach():
        assert each.as_strided(each.shape, each.stride(), each.offset).tolist() == each.tolist()
    assert x[2:].as_strided([2], [1]).tolist() == [3, 4]
