"""The pickles that Paddle's `save` writes and its `load` reads.

A tensor is pickled as an array, and told from the user's own arrays in one of two ways. A dict
with all its tensors at the top lists them under `NAMES`. Elsewhere each is a pair of a name and
an array. In a file that marks no tensor, every array counts as one.
"""

from __future__ import annotations

import io
import pickle
import pickletools
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..tensor import dtypes
from ..tensor.core import Size, Tensor
from . import unpickling
from .arrays import widened
from .contents import as_tensor, data_of, leaves, mapped, refusal
from .streams import Reader, chunks_of

NAMES, _BIG_PARTS = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
_OTHER_NAME = "save it under a name that ends in neither .pdparams nor .pdopt"


def _is_pair(value: Any) -> bool:
    if type(value) is not tuple or len(value) != 2:
        return False
    return isinstance(value[0], str) and isinstance(value[1], np.ndarray)


def read(reader: Reader, return_numpy: bool, keep_name_table: bool) -> Any:
    state, has_marks = unpickling.read(reader), False

    def tensor(array: Any) -> Any:
        if type(array) is np.ndarray and array.dtype == np.uint16:  # Paddle's name for bfloat16
            array = widened(array)
        return array if return_numpy else as_tensor(array)

    def unpaired(value: Any) -> Any:
        nonlocal has_marks
        has_marks |= _is_pair(value)
        return tensor(value[1]) if _is_pair(value) else value

    if isinstance(state, dict):
        for name, info in state.pop(_BIG_PARTS, {}).items():
            parts = [state.pop(part) for part in info["slices"]]
            state[name] = np.concatenate(parts).reshape(info["OriginShape"])
        if NAMES in state:
            names = state[NAMES] if keep_name_table else state.pop(NAMES)
            keys = [key for key in names if key in state]  # scripts delete entries and pickle again
            found = mapped([state[key] for key in keys], tensor)
            state.update(zip(keys, found, strict=True))
            has_marks = True
    contents = mapped(state, unpaired)
    return contents if has_marks or return_numpy else mapped(state, tensor)


def _name_of(tensor: Tensor, default: str) -> str:
    return str(vars(tensor).get("name") or default)


def _marked(state: Any) -> Any:
    """The state with arrays in the place of tensors, as Paddle would pickle it."""
    paths, count, foreign = {}, 0, None
    for path, leaf in leaves(state):
        if isinstance(leaf, Tensor):
            paths[id(leaf)], count = path, count + 1
        elif isinstance(leaf, dtypes.dtype):
            raise refusal("a dtype in Paddle's format", path, _OTHER_NAME)
        elif isinstance(leaf, np.ndarray) and leaf.dtype.name not in dtypes.BY_NAME:
            foreign = refusal(f"an array of {leaf.dtype} in Paddle's format", path)
            if leaf.dtype.kind not in unpickling.ARRAY_KINDS:
                raise foreign

    def plain(value: Any) -> Any:
        if _is_pair(value):
            raise refusal("a pair of a string and an array, which Paddle reads as a tensor", "")
        if type(value) is Size:
            return list(value)
        return data_of(value) if isinstance(value, Tensor) else value

    def paired(value: Any) -> Any:
        if isinstance(value, Tensor):
            return _name_of(value, paths[id(value)] or "tensor"), data_of(value)
        return plain(value)

    if isinstance(state, dict):
        top = {key: item for key, item in state.items() if isinstance(item, Tensor)}
        is_flat = len(top) == count and bool(top or foreign)
        if _BIG_PARTS in state or (NAMES in state and not is_flat):
            raise refusal("a key that Paddle's format reserves", "", _OTHER_NAME)
        if is_flat:
            given = state.get(NAMES, {})
            names = {key: given.get(key) or _name_of(item, str(key)) for key, item in top.items()}
            flat = mapped(state, plain)
            flat[NAMES] = names
            return flat
    if foreign and not count:
        raise foreign
    return mapped(state, paired)


class _Pickler(pickle.Pickler):
    """Writes a random token in the place of each array's data."""

    arrays: dict[bytes, Any]

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return NotImplemented
        self.arrays[token := secrets.token_bytes(16)] = value
        make, arguments, _ = np.empty(0).__reduce__()  # type: ignore[str-unpack]
        dtype = value.dtype.newbyteorder("<")
        return make, arguments, (1, value.shape, dtype, False, token)


def _with_data(outline: bytes, arrays: dict[bytes, Any]) -> Iterator[bytes]:
    """Frames are optional, and are left out because their lengths no longer hold."""
    start = 0
    for opcode, argument, position in pickletools.genops(outline):
        assert position is not None
        if opcode.name == "FRAME":
            yield outline[start:position]
            start = position + 9
        elif opcode.name == "SHORT_BINBYTES" and argument in arrays:
            size = arrays[argument].nbytes
            code, width = (pickle.BINBYTES, 4) if size < 2**32 else (pickle.BINBYTES8, 8)
            yield outline[start:position] + code + size.to_bytes(width, "little")
            yield from chunks_of(arrays[argument])
            start = position + 2 + len(argument)
    yield outline[start:]


def chunks(state: Any, protocol: int) -> Iterator[bytes]:
    """The pickler would keep a copy of every array until the end, so the data goes past it."""
    marked = _marked(state)
    if protocol == 2:  # which has no opcode for bytes
        plain = mapped(marked, lambda x: np.asarray(x) if isinstance(x, np.memmap) else x)
        return iter([pickle.dumps(plain, protocol)])
    pickler = _Pickler(outline := io.BytesIO(), protocol)
    pickler.arrays = {}
    pickler.dump(marked)
    return _with_data(outline.getvalue(), pickler.arrays)
