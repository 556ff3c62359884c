"""Well-known data sets, from the files that their makers publish.

A file that is not named is looked for where Paddle would have downloaded it.
"""

from __future__ import annotations

import gzip
import io
import math
import os
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...files import unpickling
from ...files.streams import Reader
from ...io.datasets import Dataset
from ...tensor.dtypes import get_default_dtype
from ...utils.installation import try_import
from ..image import chosen_backend
from ..transforms._shared import choose

Transform = Callable[[Any], Any] | None


def _located(given: Any, usual: str) -> Path:
    path = Path(given or f"~/.cache/paddle/dataset/{usual}").expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"sot downloads nothing, and there is no file {path}")
    return path


def _members(path: Path, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """Files of a tar archive, by name. Workers could not share one that was left open."""
    with tarfile.open(path) as archive:
        return {
            name: file.read()
            for member in archive
            if is_wanted(name := member.name.removeprefix("./"))
            and not Path(name).name.startswith("._")
            and (file := archive.extractfile(member))
        }


def _decoded(data: bytes) -> Any:
    return try_import("PIL.Image").open(io.BytesIO(data))


class _Published(Dataset):
    _PARTS: Mapping[str, str]  # for each mode, what the files call that part of the data

    def __init__(self, mode: str, transform: Transform, backend: str | None) -> None:
        self.mode, self.transform, self.backend = mode.lower(), transform, chosen_backend(backend)
        self._part, self.dtype = choose("mode", self.mode, self._PARTS), get_default_dtype()

    def _prepared(self, image: Any) -> Any:
        """`image` is an array or Pillow's."""
        if self.backend != "pil":
            image = np.array(image)
        elif isinstance(image, np.ndarray):
            image = try_import("PIL.Image").fromarray(image.astype(np.uint8))
        image = self.transform(image) if self.transform else image
        return image if self.backend == "pil" else image.astype(self.dtype)


def _read_idx(path: Path, axes: int) -> Any:
    """The format of MNIST: a type, the number of axes, their sizes, and the bytes."""
    data = path.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data  # browsers unpack it
    start = 4 + 4 * axes
    shape = [int.from_bytes(data[place : place + 4]) for place in range(4, start, 4)]
    if data[:4] != bytes([0, 0, 8, axes]) or len(data) != start + math.prod(shape):
        raise ValueError(f"{path} is not a whole IDX file of {'labels' if axes == 1 else 'images'}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


class MNIST(_Published):
    NAME = "mnist"
    _PARTS = {"train": "train", "test": "t10k"}  # noqa: RUF012

    def __init__(
        self,
        image_path: Any = None,
        label_path: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        prefix = f"{self.NAME}/{self._part}"
        self.images = _read_idx(_located(image_path, f"{prefix}-images-idx3-ubyte.gz"), 3)
        labels = _read_idx(_located(label_path, f"{prefix}-labels-idx1-ubyte.gz"), 1)
        if len(labels) != len(self.images):
            raise ValueError(f"there are {len(self.images)} images but {len(labels)} labels")
        self.labels = labels.astype(np.int64)[:, None]

    def __getitem__(self, idx: Any) -> Any:
        return self._prepared(self.images[idx].astype(np.float32)), self.labels[idx].copy()

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    NAME = "fashion-mnist"


class Cifar10(_Published):
    _FILE, _LABELS = "cifar/cifar-10-python.tar.gz", "labels"
    _PARTS = {"train": "data_batch", "test": "test_batch"}  # noqa: RUF012

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        path = _located(data_file, self._FILE)
        files = _members(path, lambda name: Path(name).name.startswith(self._part))
        if not files:
            raise ValueError(f"{path} has no file named {self._part}, so is not {self._FILE}")
        self.data: list[tuple[Any, int]] = []
        for name in sorted(files):
            batch = unpickling.read(Reader(io.BytesIO(files[name]), len(files[name])))
            # Python 2 wrote the keys, which come as text. Where Python 3 did, they are bytes.
            batch = {os.fsdecode(key): value for key, value in batch.items()}
            self.data += zip(batch["data"], batch[self._LABELS], strict=True)

    def __getitem__(self, idx: Any) -> Any:
        image, label = self.data[idx]
        return self._prepared(image.reshape(3, 32, 32).transpose(1, 2, 0)), np.array(
            label, np.int64
        )

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    _FILE, _LABELS = "cifar/cifar-100-python.tar.gz", "fine_labels"
    _PARTS = {"train": "train", "test": "test"}  # noqa: RUF012


class Flowers(_Published):
    """Oxford's 102 flowers, labelled from 1. As in Paddle, it trains on the larger, test, part."""

    _PARTS = {"train": "tstid", "test": "trnid", "valid": "valid"}  # noqa: RUF012

    def __init__(
        self,
        data_file: Any = None,
        label_file: Any = None,
        setid_file: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        read = try_import("scipy.io").loadmat
        self.labels = read(_located(label_file, "flowers/imagelabels.mat"))["labels"][0]
        self.indexes = read(_located(setid_file, "flowers/setid.mat"))[self._part][0]
        self._names = [f"jpg/image_{number:05}.jpg" for number in self.indexes]
        path = _located(data_file, "flowers/102flowers.tgz")
        self._files = _members(path, set(self._names).__contains__)

    def __getitem__(self, idx: Any) -> Any:
        label = np.array([self.labels[self.indexes[idx] - 1]], np.int64)
        return self._prepared(_decoded(self._files[self._names[idx]])), label

    def __len__(self) -> int:
        return len(self.indexes)


class VOC2012(_Published):
    """PASCAL VOC's images, each with its map of classes."""

    _PARTS = {"train": "trainval", "test": "train", "valid": "val"}  # noqa: RUF012

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        path, root = _located(data_file, "voc2012/VOCtrainval_11-May-2012.tar"), "VOCdevkit/VOC2012"
        listing = f"{root}/ImageSets/Segmentation/{self._part}.txt"
        if not (found := _members(path, listing.__eq__)):
            raise ValueError(f"{path} has no file named {listing}")
        names = found[listing].decode("utf-8-sig").split()
        self.data = [f"{root}/JPEGImages/{name}.jpg" for name in names]
        self.labels = [f"{root}/SegmentationClass/{name}.png" for name in names]
        self._files = _members(path, {*self.data, *self.labels}.__contains__)

    def __getitem__(self, idx: Any) -> Any:
        image, label = (_decoded(self._files[names[idx]]) for names in (self.data, self.labels))
        return self._prepared(image), label if self.backend == "pil" else np.array(
            label, self.dtype
        )

    def __len__(self) -> int:
        return len(self.data)
