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
