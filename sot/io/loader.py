"""Turns samples into batches of tensors."""

from __future__ import annotations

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
from .workers import EXHAUSTED, Workers, uses_processes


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


class _Source:
    """Makes batches of arrays. Workers hold this and not the loader, so that it can be freed."""

    def __init__(self, dataset: Any, size: int | None, drop_last: bool, collate: Any) -> None:
        self.dataset, self.size, self.drop_last, self.collate = dataset, size, drop_last, collate
        self._epoch = 0
        self._remaining: Iterator[Any] = iter(())

    def _collated(self, samples: list[Any]) -> Any:
        if self.size is None:
            return self.collate(samples[0]) if self.collate else samples[0]
        return (self.collate or default_collate_fn)(samples)

    def stream(self) -> Iterator[Any]:
        return map(self._collated, in_batches(self.dataset, self.size or 1, self.drop_last))

    def __call__(self, request: Sequence[Any] | int) -> Any:
        """The batch of these indices, or for a stream the next one in the epoch of this number."""
        if not isinstance(request, int):
            return self._collated([self.dataset[index] for index in request])
        if request != self._epoch:
            self._epoch, self._remaining = request, self.stream()
        return next(self._remaining, EXHAUSTED)


class _Epoch:
    """As Paddle's iterator, it has the loader's length, and the `next` of Paddle 2."""

    def __init__(self, loader: DataLoader, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __iter__(self) -> _Epoch:
        return self

    def __next__(self) -> Any:
        return _with_tensors(next(self._batches))

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return True  # also for a stream, which has no length

    next = __next__


class DataLoader:
    """Workers prepare batches ahead, and hand them over in order.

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
        reader_buffer_size: int = 2,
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
        if min(num_workers, timeout) < 0:
            raise ValueError("neither num_workers nor timeout can be negative")
        if batch_size is not None:
            check_batch_size(batch_size)
        if batch_sampler is None and not is_stream:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size or 1, drop_last)
        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last = batch_size, drop_last
        self.num_workers, self.prefetch_factor = num_workers, prefetch_factor
        self.timeout, self.worker_init_fn = timeout, worker_init_fn
        self.persistent_workers, self._epochs = persistent_workers, 0
        self._idle: Workers | None = None

    def __len__(self) -> int:
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        # Threads would share one stream, which need not allow that.
        if self.num_workers and (self.batch_sampler is not None or uses_processes()):
            return _Epoch(self, self._from_workers())
        source = self._source()
        batches = source.stream() if self.batch_sampler is None else map(source, self.batch_sampler)
        return _Epoch(self, batches)

    __call__ = __iter__

    def _source(self) -> _Source:
        return _Source(self.dataset, self.batch_size, self.drop_last, self.collate_fn)

    def _from_workers(self) -> Iterator[Any]:
        # A loop takes the workers for itself, so one within another gets new ones.
        workers, self._idle = self._idle, None
        workers = workers or Workers(
            self.num_workers, self.dataset, self._source(), self.worker_init_fn
        )
        self._epochs += 1
        is_stream = self.batch_sampler is None
        requests = itertools.repeat(self._epochs) if is_stream else map(list, self.batch_sampler)
        try:
            yield from workers.results(requests, max(self.prefetch_factor, 1), self.timeout or None)
            if self.persistent_workers:
                workers, self._idle = self._idle, workers
        finally:
            if workers is not None:
                workers.close()
