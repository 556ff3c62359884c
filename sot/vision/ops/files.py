"""Image files as tensors."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from ...tensor.core import Tensor
from ...tensor.functions.conversion import to_tensor
from ...utils.installation import try_import
from ..transforms._shared import choose


def read_file(filename: Any, name: str | None = None) -> Tensor:
    return to_tensor(np.fromfile(filename, np.uint8))


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """Bytes of [channels, height, width], from the bytes of a file."""
    converted = choose("mode", mode, {"unchanged": None, "gray": "L", "rgb": "RGB"})
    image = try_import("PIL.Image").open(io.BytesIO(x.numpy().tobytes())).convert(converted)
    return to_tensor(np.atleast_3d(image).transpose(2, 0, 1))
