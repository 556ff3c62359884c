import multiprocessing.connection
import os
import random
import threading
import time

import numpy as np
import pytest

import sot
from sot import io


class Squares(io.Dataset):
    def __getitem__(self, index):
        return np.float32([index]), int(index) ** 2

    def __len__(self):
        return 7


class Stream(io.IterableDataset):
    def __iter__(self):
        return iter(range(3))


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loader_gives_each_sample_once_in_the_seeded_order(workers):
    loader = io.DataLoader(Squares(), batch_size=3, shuffle=True, num_workers=workers)
    np.random.seed(0)
    batches = list(loader())
    assert [x.shape for x, _ in batches] == [[3, 1], [3, 1], [1, 1]]
    assert len(loader) == 3
    expected = np.random.RandomState(0).permutation(7) ** 2
    assert sot.concat([y for _, y in batches]).tolist() == expected.tolist()


def test_an_error_in_a_worker_reaches_the_loop():
    with pytest.raises(ZeroDivisionError):
        list(io.DataLoader(Squares(), collate_fn=lambda _: 1 / 0, num_workers=1))


def test_a_stream_is_batched_in_its_own_order():
    loader = io.DataLoader(io.ChainDataset([Stream(), Stream()]), batch_size=4)
    assert [batch.tolist() for batch in loader] == [[0, 1, 2, 0], [1, 2]]


def test_data_sets_split_and_join():
    parts = io.random_split(Squares(), [0.5, 0.5])
    assert list(map(len, parts)) == [4, 3]
    assert sorted(y for _, y in io.ConcatDataset(parts)) == [n * n for n in range(7)]
    assert io.ComposeDataset([Squares(), range(7)])[3][1:] == (9, 3)


def test_accuracy_accumulates_over_batches():
    metric, scores = sot.metric.Accuracy((1, 2)), sot.to_tensor([[3.0, 2, 1], [1, 2, 3]])
    assert metric.update(metric.compute(scores, sot.to_tensor([[0], [1]]))) == [0.5, 1]
    metric.update(metric.compute(scores, sot.to_tensor([2, 0])))
    assert metric.accumulate() == [0.25, 0.5]


@pytest.fixture(params=["threads", "processes"])
def kind(request):
    sot.set_flags({"FLAGS_sot_loader_workers": request.param})
    yield request.param
    sot.set_flags({"FLAGS_sot_loader_workers": "auto"})


class Calls(io.Dataset):
    """Each sample is what a function gives."""

    def __init__(self, function, length=4):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function()

    def __len__(self):
        return self.length


def samples(dataset, **options):
    return [batch.item() for batch in io.DataLoader(dataset, **{"num_workers": 2} | options)]


def noise():
    return sot.randn([3, 128, 128], "float64")[0, 0, 0]


@pytest.mark.parametrize("translate", [False, True])
def test_workers_draw_distinct_random_tensors(kind, translate):
    draw = sot.symbolic_translate(noise, strict=True) if translate else noise
    draw()
    assert len(set(samples(Calls(draw, 120), num_workers=4))) == 120


@pytest.mark.parametrize("draw", [random.random, np.random.rand, noise])
@pytest.mark.parametrize("kind", ["processes"], indirect=True)
def test_processes_draw_anew_in_each_epoch_and_repeat_for_a_seed(kind, draw):
    np.random.seed(0)
    first, second = samples(Calls(draw)), samples(Calls(draw))
    np.random.seed(0)
    assert samples(Calls(draw)) == first and len({*first, *second}) == 8


def test_workers_take_turns_and_are_prepared(kind):
    own = threading.local()
    dataset = Calls(lambda: 10 * io.get_worker_info().id + own.number, 5)
    found = samples(dataset, worker_init_fn=lambda number: setattr(own, "number", number))
    assert found == [0, 11, 0, 11, 0] and io.get_worker_info() is None
    with pytest.raises(ZeroDivisionError):
        samples(dataset, worker_init_fn=lambda number: 1 / 0)


def test_workers_share_out_a_stream(kind):
    class Shared(io.IterableDataset):
        def __iter__(self):
            info = io.get_worker_info()
            return iter(range(5)[info.id :: info.num_workers] if info else range(5))

    loader = io.DataLoader(Shared(), num_workers=2, persistent_workers=True)
    assert [[batch.item() for batch in loader] for _ in range(2)] == [list(range(5))] * 2


@pytest.mark.parametrize("is_persistent", [False, True])
def test_workers_last_for_an_epoch_or_as_long_as_their_loader(kind, is_persistent):
    before = set(threading.enumerate())
    dataset = Calls(threading.get_native_id)
    loader = io.DataLoader(dataset, num_workers=2, persistent_workers=is_persistent)
    assert len({batch.item() for _ in range(2) for batch in loader}) == 4 - 2 * is_persistent
    next(iter(loader))  # a loop that is left early
    del loader
    deadline = time.monotonic() + 20
    while set(threading.enumerate()) - before:  # one may still be starting, and cannot be joined
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("kind", ["processes"], indirect=True)
def test_a_process_that_dies_or_hangs_ends_the_loop(kind):
    with pytest.raises(RuntimeError, match="terminated abruptly"):
        samples(Calls(lambda: os._exit(1)))
    with pytest.raises(TimeoutError, match="gave no batch"):
        samples(Calls(threading.Event().wait), timeout=0.1)
    for child in multiprocessing.active_children():
        multiprocessing.connection.wait([child.sentinel], 20)
        assert multiprocessing.connection.wait([child.sentinel], 0)


def test_a_loaders_iterator_has_a_length_and_the_next_of_paddle_2():
    batches = iter(io.DataLoader(Squares(), batch_size=3))
    assert len(batches) == 3 and batches.next()[1].tolist() == [0, 1, 4]
    assert [len(squares) for _, squares in batches] == [3, 1]
