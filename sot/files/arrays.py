"""Named arrays in the safetensors format."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

_DTYPES = {
    **{"BOOL": "?", "U8": "u1", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8"},
    **{"U16": "<u2", "U32": "<u4", "U64": "<u8", "F16": "<f2", "F32": "<f4", "F64": "<f8"},
    **{"C64": "<c8", "BF16": "<u2"},
}
_OURS = "sot"


def looks_like(data: bytes) -> bool:
    return data[8:9] == b"{" and data[4:8] == bytes(4)


def dumps(arrays: dict[str, Any], document: dict[str, Any]) -> bytes:
    """`document` goes into the metadata. A complex array gains a last axis for its two parts."""
    stored = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    pairs = [name for name, array in stored.items() if array.dtype.kind == "c"]
    stored |= {name: stored[name][..., None].view(stored[name].real.dtype) for name in pairs}
    return safetensors.numpy.save(stored, {_OURS: json.dumps({**document, "complex": pairs})})


def loads(data: bytes) -> tuple[dict[str, Any], Any]:
    """The arrays, in the order of their names, and the document, or None if it is not our file."""
    try:
        entries = dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call, unused-ignore]
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated, or is no safetensors file ({error})") from None
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    document = json.loads((header.get("__metadata__") or {}).get(_OURS, "null"))
    arrays = {name: _array(name, entries[name]) for name in sorted(entries)}
    for name in document.get("complex", ()) if isinstance(document, dict) else ():
        arrays[name] = arrays[name].view(np.result_type(arrays[name], np.complex64))[..., 0]
    return arrays, document


def _array(name: str, entry: dict[str, Any]) -> Any:
    if entry["dtype"] not in _DTYPES:
        raise ValueError(f"{name} has the dtype {entry['dtype']}, which tensors lack")
    array = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return widened(array) if entry["dtype"] == "BF16" else array


def widened(bfloat16_bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return np.asarray(bfloat16_bits.astype(np.uint32) << 16).view(np.float32)
