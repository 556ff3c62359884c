"""Writing a file so that it is either whole or as it was before."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import streams

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_held = threading.local()


def path_of(given: object, what: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"{what} must be a path, not {type(given).__name__}")
    if not os.path.basename(given):
        raise ValueError(f"{what} must end in a file name, as `folder/model` does: {given!r}")
    return Path(given)


@contextlib.contextmanager
def drafted(path: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
    """A file beside `path` with the data on disk. It is removed unless it has been renamed."""
    if path.is_dir():
        raise IsADirectoryError(f"cannot save to {path}: it is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):  # a private file stays private, if there is one
                shutil.copymode(path, draft)
            streams.write(file, chunks)
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, chunks: Iterable[bytes]) -> None:
    if path.is_fifo() or path.is_char_device():
        with path.open("wb") as file:  # a pipe or a device must not be replaced
            streams.write(file, chunks)
        return
    path = Path(os.path.realpath(path))  # a link stays one
    with drafted(path, chunks) as draft:
        os.replace(draft, path)


def _take_lock(lock: Path) -> int:
    """Its holder removes the file, so whoever waited for it must start again with a new one."""
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        except FileNotFoundError:
            pass
        except BaseException as error:
            if isinstance(error, OSError) and error.errno in _NO_LOCKS:
                return descriptor  # some cluster file systems have none, and must still be saved to
            os.close(descriptor)
            raise
        os.close(descriptor)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and processes from replacing the files that belong with `path`."""
    lock = Path(os.path.realpath(path.parent), f".{path.name}.lock")
    if lock in (held := vars(_held).setdefault("locks", set())):
        raise RuntimeError(f"cannot save to {path} in a signal handler that interrupts such a save")
    try:
        held.add(lock)
        descriptor = _take_lock(lock)
        try:
            yield
        finally:
            try:
                lock.unlink(missing_ok=True)
            finally:
                with contextlib.suppress(OSError):  # a child forked meanwhile would keep the lock
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
                os.close(descriptor)
    finally:
        held.discard(lock)
