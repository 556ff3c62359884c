"""Compiled libraries, and hints, on disk.

A cache that cannot be read or written is only a slower one.
An entry is a header, the SHA-256 of its key and library, and the library. It appears by a rename,
so it is whole or absent, and it is checked before any of it runs.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

if TYPE_CHECKING:
    from ..._cfast.machine.linking import Library

HEADER = b"sot native 1\n"
MAX_BYTES = 64 << 20
_DIGEST_BYTES = 32
_ENTRY = re.compile(r"[0-9a-f]{40}\.(native|hints|\w+\.part)")
_ABANDONED = 3600  # seconds after which nobody is still writing a part


def folder() -> Path:
    return Path(os.environ.get("SOT_CACHE_DIR") or platformdirs.user_cache_dir("sot"))


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:40]


def _digest(key: str, library: bytes) -> bytes:
    return hashlib.sha256(key.encode() + library).digest()


def _is_private(status: os.stat_result) -> bool:
    """What another user could have written must not be run."""
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def unpack(key: str, entry: bytes) -> bytes | None:
    start = len(HEADER) + _DIGEST_BYTES
    return entry[start:] if entry[:start] == HEADER + _digest(key, entry[start:]) else None


def read(key: str, kind: str = "native") -> bytes | None:
    path = folder() / f"{key}.{kind}"
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            status = os.fstat(file.fileno())
            if not (stat.S_ISREG(status.st_mode) and _is_private(status)):
                return None
            entry = file.read(min(status.st_size, MAX_BYTES))
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # those unused for longest are removed first
    return unpack(key, entry)


def write(key: str, library: bytes, kind: str = "native") -> None:
    import tempfile  # which a run that only reads its hints need not wait for

    with contextlib.suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, part = tempfile.mkstemp(".part", f"{key}.", folder())
        try:
            with open(descriptor, "wb") as file:
                file.write(HEADER + _digest(key, library) + library)
            os.replace(part, folder() / f"{key}.{kind}")
        except BaseException:
            os.unlink(part)
            raise
        _trim()


def _files() -> list[tuple[float, int, Path]]:
    """Our own files and no others, the latest used first."""
    found = []
    with contextlib.suppress(OSError):
        for path in folder().iterdir():
            with contextlib.suppress(OSError):
                if _ENTRY.fullmatch(path.name):
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
    return sorted(found, reverse=True)


def _trim() -> None:
    total = 0
    for used, size, path in _files():
        total += size
        if total > MAX_BYTES or (path.suffix == ".part" and time.time() - used > _ABANDONED):
            path.unlink(missing_ok=True)


def usage() -> tuple[int, int]:
    """The number of entries, and their size in bytes."""
    sizes = [size for _, size, path in _files() if path.suffix == ".native"]
    return len(sizes), sum(sizes)


def clear() -> int:
    """Remove every entry, and say how many there were."""
    paths = [path for _, _, path in _files()]
    for path in paths:
        path.unlink(missing_ok=True)
    return sum(path.suffix == ".native" for path in paths)


@contextlib.contextmanager
def _in_folder(place: Path | None, library: bytes) -> Iterator[str]:
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="sot-", suffix=".so", dir=place) as file:
        file.write(library)
        file.flush()
        yield file.name


@contextlib.contextmanager
def _in_memory(library: bytes) -> Iterator[str]:
    if not hasattr(os, "memfd_create"):
        raise OSError("no folder allows code to run")
    descriptor = os.memfd_create("sot")  # it stays open, because a library is known by its path
    with open(descriptor, "wb", closefd=False) as file:
        file.write(library)
    yield f"/proc/self/fd/{descriptor}"


def load(library: bytes) -> Library:
    """From a copy of its own, which no later change to the cache can reach."""
    from ..._cfast.machine.linking import Library  # hints are read before NumPy is loaded

    for place in (None, folder()):
        with contextlib.suppress(OSError), _in_folder(place, library) as path:
            return Library(path)
    with _in_memory(library) as path:
        return Library(path)
