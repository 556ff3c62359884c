"""Paddle's binary form of a tensor. Its `.pdiparams` files are such records, one after another.

A record is a version (4 bytes), a count of sequence tables (8), another version (4), the length
of a description (4), the description and the data. The description is a protocol buffer with the
dtype in field 1 and each size in field 2.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import widened
from .streams import Reader, chunks_of

_DTYPES = {0: "?", 1: "<i2", 2: "<i4", 3: "<i8", 4: "<f2", 5: "<f4", 6: "<f8", 20: "u1", 21: "i1"}
_DTYPES |= {23: "<c8", 24: "<c16"}
_BFLOAT16 = 22
_DTYPE_FIELD, _SIZE_FIELD = 1 << 3, 2 << 3
_START = bytes(16)


def looks_like(start: bytes) -> bool:
    return start[:9] == _START[:9]


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def read(reader: Reader) -> Any:
    if reader.read(len(_START)) != _START or (length := reader.integer(4)) > 1024:
        raise ValueError("it is damaged, or does not hold tensors as Paddle writes them")
    numbers = list(_varints(reader.read(length)))
    fields, values = numbers[::2], numbers[1::2]
    if fields != [_DTYPE_FIELD] + [_SIZE_FIELD] * (len(values) - 1) or not values:
        raise ValueError("the description of a tensor is damaged")
    code, *shape = values
    if code == _BFLOAT16:
        return widened(reader.array(shape, "<u2"))
    if code not in _DTYPES:
        raise ValueError(f"a tensor has Paddle's dtype number {code}, which tensors lack")
    return reader.array(shape, _DTYPES[code])


def chunks(array: Any) -> Iterator[bytes]:
    code = next(code for code, dtype in _DTYPES.items() if np.dtype(dtype) == array.dtype)
    numbers = [_DTYPE_FIELD, code, *(n for size in array.shape for n in (_SIZE_FIELD, size))]
    description = b"".join(map(varint, numbers))
    yield _START + len(description).to_bytes(4, "little") + description
    yield from chunks_of(array)
