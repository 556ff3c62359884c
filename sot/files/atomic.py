"""Writing a file so that it is either whole or as it was before."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


def path_of(given: object, what: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"{what} must be a path, not {type(given).__name__}")
    if not os.path.basename(given):
        raise ValueError(f"{what} must end in a file name, as `folder/model` does: {given!r}")
    return Path(given)


@contextlib.contextmanager
def drafted(path: Path, data: bytes) -> Iterator[Path]:
    """A file beside `path` with the data on disk. It is removed unless it has been renamed."""
    if path.is_dir():
        raise IsADirectoryError(f"cannot save to {path}: it is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):  # a private file stays private, if there is one
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, data: bytes) -> None:
    if path.is_fifo() or path.is_char_device():
        path.write_bytes(data)  # a pipe or a device must not be replaced
        return
    path = Path(os.path.realpath(path))  # a link stays one
    with drafted(path, data) as draft:
        os.replace(draft, path)
