"""`sot.save` and `sot.load`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..tensor.core import Tensor
from . import arrays, atomic, pickles, records, streams, tagged
from .contents import as_tensor, data_of, leaves, mapped, refusal

FORMAT, VERSION = "sot.state", 1
MODEL_FORMAT, MODEL_VERSION = "sot.program.tensors", 1  # of the tensors that `jit.save` writes
_PADDLE_SUFFIXES = (".pdparams", ".pdopt")
_PROTOCOL = 4


def _options(function: str, given: dict[str, Any], **defaults: Any) -> list[Any]:
    if unknown := given.keys() - defaults.keys():
        known = ", ".join(defaults)
        raise ValueError(f"{function} has no option {min(unknown)!r}, only {known}")
    return list((defaults | given).values())


def _own_chunks(state: Any) -> Iterator[bytes]:
    stored: dict[str, Any] = {}
    keys: dict[int, str] = {}
    for path, leaf in leaves(state):
        if isinstance(leaf, set | frozenset):
            raise refusal("a set", path, "convert it to a list")
        if isinstance(leaf, Tensor | np.ndarray) and id(leaf) not in keys:
            if not arrays.can_hold((data := data_of(leaf)).dtype):
                raise refusal(f"an array of {data.dtype}", path)
            key = path.encode(errors="replace").decode() or "tensor"
            while key in stored or key == "__metadata__":
                key += "_"
            keys[id(leaf)], stored[key] = key, data
    contents = tagged.encode(state, lambda leaf: {"tensor": keys[id(leaf)]})
    return arrays.chunks(stored, {"format": FORMAT, "version": VERSION, "contents": contents})


def _chunks(state: Any, name: str, protocol: Any, configs: dict[str, Any]) -> Iterator[bytes]:
    old_spelling, is_binary, is_safetensors = _options(
        "save", configs, pickle_protocol=None, use_binary_format=False, safetensors=False
    )
    protocol = protocol if old_spelling is None else old_spelling
    if type(protocol) is not int or not 2 <= protocol <= 5:
        raise ValueError(f"the protocol of a pickle must be 2, 3, 4 or 5, not {protocol!r}")
    if (protocol != _PROTOCOL) + bool(is_binary) + bool(is_safetensors) > 1:
        raise ValueError("protocol, use_binary_format and safetensors each choose another format")
    if is_binary:
        if not isinstance(state, Tensor):
            raise ValueError(f"use_binary_format stores one tensor, not a {type(state).__name__}")
        return records.chunks(data_of(state))
    if not is_safetensors and (protocol != _PROTOCOL or name.endswith(_PADDLE_SUFFIXES)):
        return pickles.chunks(state, protocol)
    return _own_chunks(state)


def save(obj: Any, path: Any, protocol: int = _PROTOCOL, **configs: Any) -> None:
    """Write tensors, alone or within plain containers, to a path or a binary file.

    A name that ends in .pdparams or .pdopt gets the pickle that Paddle reads, and any other name
    safetensors. Another `protocol`, `safetensors=True` or `use_binary_format=True` overrides that.
    """
    if hasattr(path, "write"):
        streams.write(path, _chunks(obj, str(getattr(path, "name", "")), protocol, configs))
    else:
        file = atomic.path_of(path, "the path")
        atomic.write(file, _chunks(obj, file.name, protocol, configs))


def _own_contents(reader: streams.Reader) -> Any:
    contents, document = arrays.read(reader)
    if isinstance(document, dict) and document.get("format") == MODEL_FORMAT:
        tagged.check_version(document, MODEL_FORMAT, MODEL_VERSION)
    elif document is not None:
        tagged.check_version(document, FORMAT, VERSION)
        return tagged.decode(document["contents"], {"tensor": contents.__getitem__})
    return contents


def _read(reader: streams.Reader, as_numpy: bool, keeps_names: bool, is_safetensors: bool) -> Any:
    start = reader.peek(9)
    if is_safetensors or arrays.looks_like(start):
        contents = _own_contents(reader)
    elif start.startswith(b"\x80"):
        return pickles.read(reader, as_numpy, keeps_names)
    elif records.looks_like(start):
        contents = records.read(reader)
        if reader.left:
            raise ValueError("it has the unnamed tensors of a model; read that with jit.load")
    else:
        raise ValueError("it is truncated, or is neither safetensors nor a file of Paddle's")
    return contents if as_numpy else mapped(contents, as_tensor)


def _located(path: Any, model_name: str | None, tensors_name: str | None) -> Path:
    """The file that a path stands for, which may be a folder or a saved model's prefix."""
    if tensors_name is not None:
        return Path(path, tensors_name)
    if model_name is not None:
        return Path(path, f"{model_name.removesuffix('.json')}.pdiparams")
    if isinstance(path, str | os.PathLike):
        indexes = list(Path(path).glob("*.safetensors.index.json"))
        if len(indexes) == 1:
            return indexes[0]
    file = atomic.path_of(path, "the path")
    of_model = file.with_name(f"{file.name}.pdiparams")
    return of_model if not file.is_file() and of_model.is_file() else file


def load(path: Any, return_numpy: bool = False, **configs: Any) -> Any:
    """Read what `save` or Paddle's `save` wrote, the tensors of a `jit.save`, or any safetensors.

    A checkpoint in shards is given by its index, or by the folder that has it.
    """
    keeps_names, is_safetensors, *names = _options(
        "load",
        configs,
        keep_name_table=False,
        safetensors=False,
        model_filename=None,
        params_filename=None,
    )
    if hasattr(path, "read"):
        if any(names):
            raise ValueError("model_filename and params_filename need the path of a folder")
        with streams.reading(path):
            return _read(streams.Reader(path), return_numpy, keeps_names, is_safetensors)
    file = _located(path, *names)
    with streams.reading(file), streams.opened(file) as reader:
        if file.suffix != ".json" or arrays.looks_like(reader.peek(9)) or reader.peek(1) == b"\x80":
            return _read(reader, return_numpy, keeps_names, is_safetensors)
        contents = arrays.read_shards(file)
        return contents if return_numpy else mapped(contents, as_tensor)
