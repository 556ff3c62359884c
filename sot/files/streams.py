"""Moves bytes between files and arrays in chunks, so that no array is ever held twice."""

from __future__ import annotations

import contextlib
import errno
import io
import math
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_CHUNK_BYTES = 2**20


def chunks_of(array: Any) -> Iterator[bytes]:
    """Its elements in C order, little-endian."""
    for chunk in np.nditer(
        array,
        ["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[array.dtype.newbyteorder("<")],
        order="C",
        buffersize=max(_CHUNK_BYTES // array.itemsize, 1),
    ):
        yield np.asarray(chunk).tobytes()


def write(file: Any, chunks: Iterable[bytes]) -> None:
    """Write everything, or raise. An unbuffered file may take only part of a chunk."""
    for chunk in chunks:
        while chunk:
            count = file.write(chunk)
            if count is None and isinstance(file, io.RawIOBase):
                raise BlockingIOError(errno.EAGAIN, "the file takes no more without blocking")
            if count == 0:
                raise OSError(errno.EIO, "the file takes no more")
            chunk = chunk[count:] if isinstance(count, int) else b""
    if hasattr(file, "flush"):
        file.flush()


class Reader:
    """Reads just as much as it is asked for. `left` is how much remains, if that is known."""

    def __init__(self, file: Any, left: int | None = None) -> None:
        self.file, self.left = file, left
        self.digest: Any = None  # a hash, which is fed all that is read
        self._ahead = b""

    def _some(self, count: int) -> bytes:
        data = self.file.read(min(count, _CHUNK_BYTES))
        if data is None:
            raise BlockingIOError(errno.EAGAIN, "the file gives no more without blocking")
        if isinstance(data, str):
            raise ValueError("it is open as text; open it with 'rb'")
        return bytes(data)

    def peek(self, count: int) -> bytes:
        """So many bytes, or fewer at the end of the file. They are not consumed."""
        while len(self._ahead) < count and (data := self._some(count - len(self._ahead))):
            self._ahead += data
        return self._ahead[:count]

    def _chunks(self, count: int) -> Iterator[bytes]:
        while count > 0:
            data, self._ahead = self._ahead[:count], self._ahead[count:]
            if not (data := data or self._some(count)):
                raise ValueError(f"it is truncated: at least {count} bytes are missing")
            if self.digest is not None:
                self.digest.update(data)
            count -= len(data)
            yield data

    def _claim(self, count: int) -> None:
        if self.left is not None:
            if count > self.left:
                raise ValueError(f"it is truncated: at least {count - self.left} bytes are missing")
            self.left -= count

    def read(self, count: int) -> bytes:
        self._claim(count)
        return b"".join(self._chunks(count))

    def integer(self, width: int) -> int:
        """Unsigned and little-endian."""
        return int.from_bytes(self.read(width), "little")

    def array(self, shape: Sequence[int], dtype: Any) -> Any:
        count = math.prod(shape) * np.dtype(dtype).itemsize
        self._claim(count)
        array = np.empty(shape, dtype)
        memory, start = array.reshape(-1).view(np.uint8).data, 0
        for chunk in self._chunks(count):
            memory[start : (start := start + len(chunk))] = chunk
        return array

    def expect_end(self) -> None:
        """A stream may go on with other things, but a file holds just one."""
        if self.left:
            raise ValueError(f"it is damaged: {self.left} bytes follow its end")


@contextlib.contextmanager
def reading(path: object) -> Iterator[None]:
    """Whatever is wrong with a file's contents becomes a ValueError that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise ValueError(f"cannot load {path}: there is no such file") from None
    except IsADirectoryError:
        raise ValueError(f"cannot load {path}: it is a folder") from None
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except MemoryError as error:
        raise ValueError(f"cannot load {path}: it is damaged, or too large ({error})") from None
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: it is damaged ({error!r})") from None


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Reader]:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        yield Reader(file, status.st_size if stat.S_ISREG(status.st_mode) else None)
