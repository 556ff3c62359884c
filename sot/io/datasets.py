"""Collections of samples."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from types import GenericAlias
from typing import Any

from ..tensor.functions.sampling import randperm


class Dataset:
    """Subclasses define `__getitem__` and `__len__`."""

    __class_getitem__: Any = classmethod(GenericAlias)

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `__getitem__`")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define `__len__`")


class IterableDataset(Dataset):
    """Subclasses define `__iter__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define `__iter__`")

    def __len__(self) -> int:
        raise TypeError("an IterableDataset has no length")


def _common_length(columns: Sequence[Any]) -> int:
    if len(lengths := {len(each) for each in columns}) != 1:
        raise ValueError(f"the parts of a data set need one length, and have {sorted(lengths)}")
    return lengths.pop()


class TensorDataset(Dataset):
    """A sample is one row of each tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self.tensors, self._length = tensors, _common_length(tensors)

    def __getitem__(self, idx: Any) -> Any:
        return tuple([each[idx] for each in self.tensors])

    def __len__(self) -> int:
        return self._length


class ComposeDataset(TensorDataset):
    """A sample has the fields of all the data sets, side by side."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        super().__init__(list(datasets))

    def __getitem__(self, idx: Any) -> Any:
        parts = (x if isinstance(x, list | tuple) else [x] for x in super().__getitem__(idx))
        return tuple(itertools.chain.from_iterable(parts))


class ConcatDataset(Dataset):
    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self.datasets = list(datasets)
        self._starts = list(itertools.accumulate(map(len, self.datasets), initial=0))

    def __getitem__(self, idx: Any) -> Any:
        position = range(len(self))[idx]
        part = bisect.bisect_right(self._starts, position) - 1
        return self.datasets[part][position - self._starts[part]]

    def __len__(self) -> int:
        return self._starts[-1]


class ChainDataset(IterableDataset):
    def __init__(self, datasets: Iterable[IterableDataset]) -> None:
        self.datasets = list(datasets)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class Subset(Dataset):
    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset, lengths: Sequence[Any], generator: None = None) -> list[Subset]:
    """`lengths` are counts, or fractions that add up to 1."""
    if generator is not None:
        raise ValueError("random_split takes no generator; call `seed` to make the split repeat")
    total, counts = len(dataset), list(lengths)
    if math.isclose(sum(lengths), 1):
        counts = [int(total * share) for share in lengths]
        for extra in range(total - sum(counts)):
            counts[extra % len(counts)] += 1
    if sum(counts) != total or min(counts) < 0:
        raise ValueError(f"{total} samples cannot be split into {list(lengths)}")
    order, bounds = randperm(total).tolist(), itertools.accumulate(counts, initial=0)
    return [Subset(dataset, order[start:stop]) for start, stop in itertools.pairwise(bounds)]
