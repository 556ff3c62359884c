"""Orders in which to visit samples. As in Paddle, the random ones follow `numpy.random.seed`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np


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
        self, data_source: Any, replacement: bool = False, num_samples: int | None = None
    ) -> None:
        super().__init__(data_source)
        self.replacement, self.num_samples = replacement, num_samples
        self._shares: Any = None

    def __iter__(self) -> Iterator[int]:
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
