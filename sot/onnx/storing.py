"""Writes a model's file. Large arrays pass in chunks, where `onnx.save` would copy them all."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from ..files import atomic
from ..files.records import varint
from ..files.streams import chunks_of
from .graph import code_of

_MOST_INSIDE = 2**31 - 2**26  # a protocol buffer holds 2 GiB, so more weights go into a second file


def _start_of(message: Any, field: str, length: int) -> bytes:
    """What comes before a field of this many bytes, in a protocol buffer."""
    return varint(message.DESCRIPTOR.fields_by_name[field].number << 3 | 2) + varint(length)


def _tensor(name: str, array: Any) -> onnx.TensorProto:
    return onnx.TensorProto(name=name, dims=array.shape, data_type=code_of(array.dtype))


def _with_arrays(model: onnx.ModelProto, arrays: dict[str, Any]) -> Iterator[bytes]:
    """The fields of a message may come in any order, so the graph is last, and ends in them."""
    graph, heads = model.graph.SerializeToString(), []
    model.ClearField("graph")
    for name, array in arrays.items():
        head = _tensor(name, array).SerializeToString()
        head += _start_of(onnx.TensorProto, "raw_data", array.nbytes)
        heads.append(_start_of(onnx.GraphProto, "initializer", len(head) + array.nbytes) + head)
    length = len(graph) + sum(map(len, heads)) + sum(array.nbytes for array in arrays.values())
    yield model.SerializeToString() + _start_of(model, "graph", length) + graph
    for head, array in zip(heads, arrays.values(), strict=True):
        yield head
        yield from chunks_of(array)


def store(model: onnx.ModelProto, arrays: dict[str, Any], path: Path) -> None:
    """`arrays` are the initialisers that the model does not hold yet."""
    if sum(array.nbytes for array in arrays.values()) <= _MOST_INSIDE:
        atomic.write(path, _with_arrays(model, arrays))
        return
    beside, offset = path.with_name(f"{path.name}.data"), 0
    for name, array in arrays.items():
        tensor = _tensor(name, array)
        tensor.data_location = tensor.EXTERNAL
        for key, value in {
            "location": beside.name,
            "offset": offset,
            "length": array.nbytes,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        model.graph.initializer.append(tensor)
        offset += array.nbytes
    with atomic.locked(path):
        atomic.write(beside, (chunk for array in arrays.values() for chunk in chunks_of(array)))
        atomic.write(path, [model.SerializeToString()])
