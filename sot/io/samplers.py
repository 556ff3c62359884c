"""Orders in which to visit samples. As in Paddle, the random ones follow `numpy.random.seed`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..mpi import world


def in_batches(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = iter(items)
    while len(taken := list(itertools.islice(remaining, size))) >= (size if drop_last else 1):
        yield taken


def batch(
    reader: Callable[[], Iterable[Any]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Any]]]:
    """From a function that yields samples, one that yields lists of them."""
    check_batch_size(batch_size)
    return lambda: in_batches(reader(), batch_size, drop_last)


def check_batch_size(batch_size: Any) -> None:
    if not isinstance(batch_size, int | np.integer) or batch_size < 1:
        raise ValueError(f"batch_size must be a positive int, not {batch_size!r}")


class Sampler:
    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define `__iter__`")

    def __len__(self) -> int:
        return len(self.data_source)


class SequenceSampler(Sampler):
    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


class RandomSampler(Sampler):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        """A `generator` gives the indices in place of chance."""
        super().__init__(data_source)
        self.replacement, self.num_samples, self.generator = replacement, num_samples, generator
        self._shares: Any = None

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, len(self))
        chosen = np.random.choice(len(self.data_source), len(self), self.replacement, self._shares)
        return iter(chosen.tolist())

    def __len__(self) -> int:
        return len(self.data_source) if self.num_samples is None else self.num_samples


class WeightedRandomSampler(RandomSampler):
    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        self.weights = np.asarray(weights, float)
        super().__init__(self.weights, replacement, num_samples)
        self._shares = self.weights / self.weights.sum()


class SubsetRandomSampler(RandomSampler):
    def __init__(self, indices: Sequence[int]) -> None:
        super().__init__(indices)

    def __iter__(self) -> Iterator[int]:
        return (self.data_source[position] for position in super().__iter__())


class BatchSampler(Sampler):
    """Gives lists of indices."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None) or (shuffle and dataset is None):
            raise ValueError("a BatchSampler takes either a data set, or a sampler and no shuffle")
        check_batch_size(batch_size)
        if sampler is None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return (
            len(self.sampler) + (0 if self.drop_last else self.batch_size - 1)
        ) // self.batch_size


class DistributedBatchSampler(BatchSampler):
    """Gives this rank its batches of an order that all the ranks share.

    The first samples are repeated so that every rank gets as many. With `shuffle` the order
    depends on `epoch` alone, which each pass advances.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        check_batch_size(batch_size)
        self.nranks = world.SIZE if num_replicas is None else num_replicas
        self.local_rank = world.RANK if rank is None else rank
        if not 0 <= self.local_rank < self.nranks:
            raise ValueError(f"there is no rank {self.local_rank} among {self.nranks} replicas")
        self.dataset, self.batch_size = dataset, batch_size
        self.shuffle, self.drop_last, self.epoch = shuffle, drop_last, 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        for joint in in_batches(order.tolist(), self.batch_size * self.nranks, self.drop_last):
            share = len(joint) // self.nranks
            yield joint[self.local_rank * share :][:share]

    def __len__(self) -> int:
        return (
            self.num_samples + (0 if self.drop_last else self.batch_size - 1)
        ) // self.batch_size
