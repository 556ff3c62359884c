"""Folders of image files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from ...io.datasets import Dataset
from ..image import get_image_backend, image_load

IMG_EXTENSIONS = ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"


def default_loader(path: str) -> Any:
    """In red, green and blue, with either backend."""
    if get_image_backend() == "cv2":
        return image_load(path)[..., ::-1].copy()
    with image_load(path, "pil") as image:
        return image.convert("RGB")


def _visible(names: list[str]) -> list[str]:
    """Without what editors and archivers leave behind, such as `.ipynb_checkpoints`."""
    return sorted(name for name in names if not name.startswith(".") and name != "__MACOSX")


class ImageFolder(Dataset):
    """A sample is a list of one image, from any depth below `root`."""

    def __init__(
        self,
        root: Any,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Callable[[Any], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions = tuple(each.lower() for each in extensions or IMG_EXTENSIONS)
        self._is_valid = is_valid_file
        self.samples = self._find_samples(os.path.expanduser(root))
        if not self.samples:
            raise RuntimeError(f"{root} has no sample among files of {', '.join(self.extensions)}")

    def _find_samples(self, root: str) -> list[Any]:
        found = []
        for folder, folders, files in os.walk(root, followlinks=True):
            folders[:] = _visible(folders)
            found += [(folder, name) for name in _visible(files)]
        is_valid = self._is_valid or (lambda path: path.lower().endswith(self.extensions))
        return list(filter(is_valid, (os.path.join(*each) for each in sorted(found))))

    def _load(self, path: str) -> Any:
        return self.transform(self.loader(path)) if self.transform else self.loader(path)

    def __getitem__(self, idx: Any) -> Any:
        return [self._load(self.samples[idx])]

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(ImageFolder):
    """Each folder in `root` is a class. A sample is an image and the number of its class."""

    def _find_samples(self, root: str) -> list[Any]:
        self.classes = _visible([each.name for each in os.scandir(root) if each.is_dir()])
        self.class_to_idx = {name: number for number, name in enumerate(self.classes)}
        samples = [
            (path, number)
            for name, number in self.class_to_idx.items()
            for path in ImageFolder._find_samples(self, os.path.join(root, name))
        ]
        self.targets = [number for _, number in samples]
        return samples

    def __getitem__(self, idx: Any) -> Any:
        path, target = self.samples[idx]
        return self._load(path), target
