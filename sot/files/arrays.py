"""Named arrays in the safetensors format: the length of a JSON header, the header, the data.

The `safetensors` package holds a whole file in memory beside its arrays, and takes no streams.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .streams import Reader, chunks_of, opened, reading

_DTYPES = {
    **{"BOOL": "?", "U8": "u1", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8"},
    **{"U16": "<u2", "U32": "<u4", "U64": "<u8", "F16": "<f2", "F32": "<f4", "F64": "<f8"},
    **{"C64": "<c8", "BF16": "<u2"},
}
_CODES = {np.dtype(dtype).name: code for code, dtype in _DTYPES.items() if code != "BF16"}
_OURS = "sot"


def looks_like(start: bytes) -> bool:
    return start[8:9] == b"{" and start[4:8] == bytes(4)


def can_hold(dtype: Any) -> bool:
    return dtype.name in _CODES or dtype.name == "complex128"


def chunks(arrays: dict[str, Any], document: dict[str, Any]) -> Iterator[bytes]:
    """`document` goes into the metadata. A complex array gains a last axis for its two parts."""
    pairs = [name for name, array in arrays.items() if array.dtype.kind == "c"]
    header: dict[str, Any] = {"__metadata__": {_OURS: json.dumps({**document, "complex": pairs})}}
    # The widest come first, so that every array is aligned for those who map the file.
    names, end = sorted(arrays, key=lambda name: -arrays[name].itemsize), 0
    for name in names:
        array = arrays[name]
        header[name] = {
            "dtype": _CODES[array.real.dtype.name],
            "shape": [*array.shape, *[2] * (array.dtype.kind == "c")],
            "data_offsets": [end, end := end + array.nbytes],
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(8, "little") + text
    for name in names:
        yield from chunks_of(arrays[name])


def read(reader: Reader) -> tuple[dict[str, Any], Any]:
    """The arrays, in the order of their names, and the document, or None if it is not our file."""
    if not looks_like(reader.peek(9)):
        raise ValueError("it is truncated, or is no safetensors file")
    text = reader.read(reader.integer(8))
    try:
        header = json.loads(text)
    except ValueError as error:
        raise ValueError(f"its header is damaged ({error})") from None
    document = json.loads((header.pop("__metadata__", None) or {}).get(_OURS, "null"))
    arrays, end = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        code, shape = entry["dtype"], entry["shape"]
        if code not in _DTYPES:
            raise ValueError(f"{name} has the dtype {code}, which tensors lack")
        if not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError(f"{name} has the shape {shape}")
        size = math.prod(shape) * np.dtype(_DTYPES[code]).itemsize
        if entry["data_offsets"] != [end, end := end + size]:
            raise ValueError(f"the place of {name} does not match its shape and dtype")
        array = reader.array(shape, _DTYPES[code])
        arrays[name] = widened(array) if code == "BF16" else array
    reader.expect_end()
    for name in document.get("complex", ()) if isinstance(document, dict) else ():
        arrays[name] = arrays[name].view(np.result_type(arrays[name], np.complex64))[..., 0]
    return dict(sorted(arrays.items())), document


def read_shards(index: Path) -> dict[str, Any]:
    """A checkpoint in several files, whose index has the file of each array in `weight_map`."""
    try:
        homes = dict(json.loads(index.read_bytes())["weight_map"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"it is truncated, or is no index of shards ({error!r})") from None
    arrays: dict[str, Any] = {}
    for home in dict.fromkeys(homes.values()):
        if Path(home).is_absolute() or ".." in Path(home).parts:
            raise ValueError(f"its shard {home} lies outside its folder")
        with reading(home), opened(index.parent / home) as reader:
            found = read(reader)[0]
        if unlisted := found.keys() - homes.keys():
            raise ValueError(f"it does not list {min(unlisted)}, which its shard {home} has")
        arrays |= {name: array for name, array in found.items() if homes[name] == home}
    if missing := homes.keys() - arrays.keys():
        raise ValueError(f"its shard {homes[min(missing)]} lacks {min(missing)}")
    return {name: arrays[name] for name in homes}


def widened(bfloat16_bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    bits = bfloat16_bits.astype(np.uint32, order="C")
    bits <<= 16
    return bits.view(np.float32)
