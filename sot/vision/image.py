"""Reading images, with Pillow or OpenCV. Each is imported when it is first needed."""

from __future__ import annotations

import os
from typing import Any

from ..utils.installation import try_import

_backend = "pil"


def chosen_backend(backend: str | None) -> str:
    if backend not in (None, "pil", "cv2", "tensor"):
        raise ValueError(f"the backend must be 'pil', 'cv2' or 'tensor', not {backend!r}")
    return backend or _backend


def set_image_backend(backend: str) -> None:
    """Whether data sets give Pillow's images ("pil") or arrays ("cv2")."""
    global _backend
    _backend = chosen_backend(backend)


def get_image_backend() -> str:
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """One of Pillow's images, or OpenCV's array of blue, green and red."""
    if chosen_backend(backend) == "pil":
        return try_import("PIL.Image").open(path)
    if chosen_backend(backend) == "tensor":
        raise ValueError("image_load needs the backend 'pil' or 'cv2'; see ops.decode_jpeg")
    if (image := try_import("cv2").imread(os.fspath(path))) is None:
        raise OSError(f"OpenCV cannot read {path} as an image")
    return image
