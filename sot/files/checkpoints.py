"""`sot.save` and `sot.load`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from . import arrays, atomic, pickles, tagged

FORMAT, VERSION = "sot.state", 1
MODEL_FORMAT, MODEL_VERSION = "sot.program.tensors", 1  # of the tensors that `jit.save` writes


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
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: it is damaged ({error!r})") from None


def _name_tensors(value: Any, path: str, names: dict[int, str]) -> None:
    if isinstance(value, Tensor | np.ndarray):
        names.setdefault(id(value), path or "tensor")
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _name_tensors(item, f"{path}.{key}" if path else str(key), names)


def save(obj: Any, path: Any, protocol: int = 4, **configs: Any) -> None:
    """Write tensors, alone or within plain containers, to a path or a binary file.

    The file is safetensors, so Paddle's options for pickling are accepted and change nothing.
    """
    names: dict[int, str] = {}
    _name_tensors(obj, "", names)
    stored: dict[str, Any] = {}
    keys: dict[int, str] = {}

    def encode(value: Any) -> Any:
        if not isinstance(value, Tensor | np.ndarray):
            hint = "; save its state_dict()" if hasattr(value, "state_dict") else ""
            raise ValueError(f"save takes tensors and plain data, not {type(value).__name__}{hint}")
        if id(value) not in keys:
            key = names[id(value)].encode(errors="replace").decode()
            while key in stored or key == "__metadata__":
                key += "_"
            tensor = value if isinstance(value, Tensor) else to_tensor(value)
            keys[id(value)], stored[key] = key, tensor._read("save", lambda array: array)
        return {"tensor": keys[id(value)]}

    document = {"format": FORMAT, "version": VERSION, "contents": tagged.encode(obj, encode)}
    data = arrays.dumps(stored, document)
    if hasattr(path, "write"):
        path.write(data)
    else:
        atomic.write(atomic.path_of(path, "the path"), data)


def _with_tensors(value: Any, done: dict[int, Any]) -> Any:
    if id(value) not in done:
        made = value
        if isinstance(value, np.ndarray):
            made = to_tensor(value)
        elif isinstance(value, dict):
            made = type(value)((key, _with_tensors(item, done)) for key, item in value.items())
        elif isinstance(value, list | tuple):
            made = type(value)(_with_tensors(item, done) for item in value)
        done[id(value)] = made
    return done[id(value)]


def _read(path: Any) -> bytes:
    if hasattr(path, "read"):
        return bytes(path.read())
    file = atomic.path_of(path, "the path")
    of_model = file.with_name(f"{file.name}.pdiparams")
    return (of_model if not file.is_file() and of_model.is_file() else file).read_bytes()


def load(path: Any, return_numpy: bool = False, **configs: Any) -> Any:
    """Read what `save` wrote, the tensors of a `jit.save`, any safetensors, or Paddle's pickle."""
    with reading(path):
        data = _read(path)
        if arrays.looks_like(data):
            contents, document = arrays.loads(data)
            if isinstance(document, dict) and document.get("format") == MODEL_FORMAT:
                tagged.check_version(document, MODEL_FORMAT, MODEL_VERSION)
            elif document is not None:
                tagged.check_version(document, FORMAT, VERSION)
                contents = tagged.decode(document["contents"], {"tensor": contents.__getitem__})
        elif data.startswith(b"\x80"):
            contents = pickles.loads(data)
        else:
            raise ValueError("it is truncated, or is neither safetensors nor a pickle of Paddle's")
        return contents if return_numpy else _with_tensors(contents, {})
