"""Paddle's files as plain data: the operations in the JSON, and the tensors in `.pdiparams`.

In the JSON, `#` is the kind of a thing. An operation has attributes under `A`, inputs under `I` and
outputs under `O`. A value is numbered by `%`, where 0 means none, and has its type under `TT`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..files import arrays, records
from ..files.streams import Reader
from ..program.steps import TensorType

_NEWEST_VERSION = 4
_DTYPES = {"bool": "bool", "ui8": "uint8", "bf16": "float32"}
_DTYPES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
_DTYPES |= {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}
_DTYPES |= {f"c{bits}": f"complex{bits}" for bits in (64, 128)}
_NOT_FINITE = {"INF": math.inf, "-INF": -math.inf, "NaN": math.nan}

ABSENT = 0
PARAMETER = "parameter"
UNSTORED = "unstored"  # a parameter that only training reads, such as the dropout state of an LSTM


class Output(NamedTuple):
    number: int
    type: Any  # a TensorType, a list of them for a fixed number of tensors, or else None


class Block(NamedTuple):
    arguments: tuple[int, ...]
    nodes: tuple[Node, ...]


class Node(NamedTuple):
    """One of Paddle's operations. A branch or a loop has blocks."""

    name: str
    inputs: tuple[int, ...]
    attrs: dict[str, Any]
    outputs: tuple[Output, ...]
    blocks: tuple[Block, ...]


def _kind(thing: Any) -> str:
    """Without the number of its dialect, which comes first."""
    return str(thing["#"]).rpartition(".")[2]


def _attribute(data: Any) -> Any:
    kind = _kind(data)
    if "VD" in data:
        return _NOT_FINITE[data["VD"]]
    value = data.get("D")
    if kind == "a_array":
        return tuple(map(_attribute, value))
    if kind == "a_f32":  # the short number that the author wrote, which has the same float32
        return float(str(np.float32(value)))
    if kind == "a_dtype":
        return None if value.startswith("Undefined") else value.replace("bfloat16", "float32")
    if kind == "a_scalar":
        return value[-1]
    return tuple(value) if type(value) is list else value


def _type(data: Any) -> Any:
    """A list that can grow has the type of its items."""
    if data["#"] == "0.t_vec":
        return [_type(item) for item in data["D"]]
    if _kind(data) not in ("t_dtensor", "t_dense_tensor_array"):
        return None
    if (dtype := _DTYPES.get(_kind(data["D"][0]).removeprefix("t_"))) is None:
        return None
    if not all(type(size) is int for size in data["D"][1]):
        raise ValueError(f"a tensor has the shape {data['D'][1]}")
    return TensorType(dtype, tuple(None if size < 0 else size for size in data["D"][1]))


def _attributes(entries: Any) -> dict[str, Any]:
    return {str(entry["N"]): _attribute(entry["AT"]) for entry in entries}


def _node(data: Any) -> Node:
    if data["#"] == "p":  # a parameter, whose attributes go by position
        is_stored, stops, *_ = data.get("OA", ("__non_persistable" not in data["A"][3], False))
        attrs = {"name": str(data["A"][3]), "stop_gradient": bool(stops)}
        output = Output(data["O"]["%"], _type(data["O"]["TT"]))
        return Node(PARAMETER if is_stored else UNSTORED, (), attrs, (output,), ())
    name, attrs = _kind(data), _attributes(data["A"])
    if name == "data" and any(_attributes(data.get("OA", ())).get("persistable", ())):
        name, attrs = PARAMETER, {"name": attrs["name"], "stop_gradient": True}
    return Node(
        "unpack" if data["#"] == "0.split" else "pick" if data["#"] == "0.slice" else name,
        tuple(each["%"] for each in data["I"]),
        attrs,
        tuple(Output(each["%"], _type(each["TT"])) for each in data["O"]),
        tuple(_block(block) for region in data.get("regions", ()) for block in region["blocks"]),
    )


def _block(data: Any) -> Block:
    return Block(tuple(each["#"] for each in data["args"]), tuple(map(_node, data["ops"])))


def parse(document: Any) -> Block:
    version = document["base_code"]["version"]
    if document["base_code"]["magic"] != "pir" or type(version) is not int:
        raise ValueError("it is not a program as Paddle writes them")
    if version > _NEWEST_VERSION:
        raise ValueError(
            f"Paddle wrote it in version {version} of its format, newer than the "
            f"{_NEWEST_VERSION} that this sot reads; upgrade sot, or export it with Paddle 3.3"
        )
    return _block(document["program"]["regions"][0]["blocks"][0])


def walk(block: Block) -> Iterator[Node]:
    for node in block.nodes:
        yield node
        for inner in node.blocks:
            yield from walk(inner)


def parameter_types(block: Block) -> dict[str, Any]:
    return {x.attrs["name"]: x.outputs[0].type for x in walk(block) if x.name == PARAMETER}


def check_parameter(name: str, array: Any, expected: Any) -> None:
    if (actual := TensorType(array.dtype.name, array.shape)) != expected:
        raise ValueError(f"it is another model's: {name} is {actual}, not {expected}")


def read_parameters(reader: Reader, types: dict[str, Any]) -> dict[str, Any]:
    """The file has no names. Its tensors are in the order of the names in the program."""
    if arrays.looks_like(reader.peek(9)):
        raise ValueError("it is another model's: sot wrote it, and Paddle wrote the program")
    found = {}
    for name, expected in sorted(types.items()):
        if not reader.peek(1):
            raise ValueError(f"it is truncated, or another model's: it ends before {name}")
        found[name] = records.read(reader)
        check_parameter(name, found[name], expected)
    if reader.peek(1):
        raise ValueError(f"it is damaged, or another model's: more follows {len(found)} tensors")
    return found
