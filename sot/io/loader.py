"""Turns samples into batches of tensors."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..tensor import methods as _methods  # noqa: F401
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.joining import stack
from .datasets import IterableDataset
from .samplers import BatchSampler, check_batch_size, in_batches


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack each field of the samples. Strings stay in lists."""
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(batch)
    if isinstance(first, str | bytes):
        return list(batch)
    if isinstance(first, np.ndarray | np.generic | int | float | complex):
        return np.array(batch)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if any(len(sample) != len(first) for sample in batch):
            raise ValueError("the samples of a batch have different numbers of fields")
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise TypeError(f"a sample cannot hold a {type(first).__name__}; give a collate_fn for it")


def _with_tensors(batch: Any) -> Any:
    if isinstance(batch, np.ndarray):
        return to_tensor(batch)
    if isinstance(batch, Mapping):
        return {key: _with_tensors(value) for key, value in batch.items()}
    return list(map(_with_tensors, batch)) if isinstance(batch, list | tuple) else batch


class DataLoader:
    """Workers are threads, which prepare batches ahead and hand them over in order.

    With `batch_size=None` each sample is a batch. The arguments about places, buffers and shared
    memory are taken for Paddle's sake, and change nothing here.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("an IterableDataset takes neither shuffle nor a batch_sampler")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise ValueError("a batch_sampler takes the place of batch_size, shuffle and drop_last")
        if batch_size is not None:
            check_batch_size(batch_size)
        if batch_sampler is None and not is_stream:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size or 1, drop_last)
        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last = batch_size, drop_last
        self.num_workers, self.prefetch_factor = num_workers, prefetch_factor
        self.timeout, self.worker_init_fn = timeout, worker_init_fn

    def __len__(self) -> int:
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        if self.batch_sampler is None:
            return map(
                self._collate, in_batches(self.dataset, self.batch_size or 1, self.drop_last)
            )
        return self._from_workers() if self.num_workers else map(self._load, self.batch_sampler)

    __call__ = __iter__

    def _collate(self, samples: list[Any]) -> Any:
        if self.batch_size is None:
            return _with_tensors(self.collate_fn(samples[0]) if self.collate_fn else samples[0])
        return _with_tensors((self.collate_fn or default_collate_fn)(samples))

    def _load(self, indices: Sequence[int]) -> Any:
        return self._collate([self.dataset[index] for index in indices])

    def _from_workers(self) -> Iterator[Any]:
        from concurrent.futures import ThreadPoolExecutor

        numbers, prepare = itertools.count(), self.worker_init_fn or (lambda number: None)
        pool = ThreadPoolExecutor(self.num_workers, "sot-loader", lambda: prepare(next(numbers)))
        jobs = (pool.submit(self._load, list(indices)) for indices in self.batch_sampler)
        try:
            ahead = max(self.num_workers * self.prefetch_factor, 1)
            pending = collections.deque(itertools.islice(jobs, ahead))
            while pending:
                pending.extend(itertools.islice(jobs, 1))
                yield pending.popleft().result(self.timeout or None)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
