"""Reads a pickle, admitting only arrays and plain containers.

NumPy's own classes are never called with a file's arguments, since those can forge pointers.
"""

from __future__ import annotations

import collections
import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

import numpy as np

from .contents import dict_like
from .streams import Reader
from .tagged import FACTORIES

ARRAY_KINDS = "biufcSUMm"
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LENGTH_WIDTHS = {"BINBYTES": 4, "BINBYTES8": 8, "BYTEARRAY8": 8}


class _Blob:
    """Long bytes, in writable memory that an array can take over."""

    def __init__(self, memory: Any, kind: type) -> None:
        self.memory, self.kind = memory, kind


class _Dtype:
    def __init__(self, code: Any, *_: Any) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in ARRAY_KINDS:
            raise ValueError(f"it holds an array of {self.dtype}, which is not admitted")

    def __setstate__(self, state: Any) -> None:
        if self.dtype.kind in "Mm" and (unit := state[-1][1])[0] != b"generic":
            self.dtype = np.dtype(f"{self.dtype.char}8[{int(unit[1])}{unit[0].decode()}]")
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    array: Any = None

    def __setstate__(self, state: Any) -> None:
        *_, shape, dtype, is_fortran, data = state
        self.array = _from_buffer(data, dtype, shape, "F" if is_fortran else "C")


def _from_buffer(data: Any, dtype: _Dtype, shape: Any, order: Any = "C", axes: Any = None) -> Any:
    if isinstance(data, str):  # as Python 2 wrote it
        data = data.encode("latin-1")
    array = np.frombuffer(data.memory if type(data) is _Blob else data, dtype.dtype)
    array = array.reshape(shape).transpose(axes) if axes else array.reshape(shape, order=order)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W"])


def _scalar(dtype: _Dtype, data: Any) -> Any:
    if not dtype.dtype.itemsize:
        return dtype.dtype.type().item()
    value = _from_buffer(data, dtype, ())[()]
    return value if dtype.dtype.kind in "Mm" else value.item()


def _default_dict(factory: Any = None) -> Any:
    """The factory comes wrapped, as all that is admitted does, so its result tells which it is."""
    return collections.defaultdict(factory and FACTORIES[type(factory()).__name__])


_ADMITTED: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy.multiarray", "_reconstruct"): lambda *_: _Array(),
    ("numpy.multiarray", "scalar"): _scalar,
    ("numpy.numeric", "_frombuffer"): _from_buffer,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "Counter"): collections.Counter,
    ("collections", "defaultdict"): _default_dict,
    **{("builtins", name): cls for name, cls in FACTORIES.items()},
    ("builtins", "long"): int,  # as protocol 2 has it
    **{("builtins", cls.__name__): cls for cls in (tuple, set, frozenset, complex, slice)},
    ("builtins", "bytes"): lambda: b"",
    ("_codecs", "encode"): lambda text, _: str.encode(text, "latin-1"),
}


class _Unpickler(pickle.Unpickler):
    blobs: list[_Blob]

    def find_class(self, module: str, name: str) -> Any:
        usual = module.replace("._core", "").replace(".core", "").replace("__builtin__", "builtins")
        if (usual, name) == ("builtins", "Ellipsis"):
            return ...
        if (found := _ADMITTED.get((usual, name))) is None:
            raise ValueError(
                f"it refers to {module}.{name}, and only arrays and plain containers are admitted"
            )
        return lambda *args: found(*args)  # a new object, since a pickle may set its attributes

    def persistent_load(self, number: Any) -> Any:
        return self.blobs[number]


class _Copier:
    """A file for `pickletools`, which keeps what is read from it."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.kept = reader, bytearray()

    def read(self, count: int) -> bytes:
        self.kept += (data := self.reader.read(count))
        return data

    def readline(self) -> bytes:
        start = len(self.kept)
        while self.read(1) != b"\n":
            pass
        return bytes(self.kept[start:])


def _without_blobs(reader: Reader) -> tuple[bytes, list[_Blob]]:
    """The pickle with a reference in the place of each long run of bytes, and those runs.

    The unpickler would hold on to every run until the end, beside the array made from it. It
    also allocates as much as a length or an index says before it reads on, so those are checked.
    """
    copier, blobs = _Copier(reader), list[_Blob]()
    while (code := reader.read(1)) != pickle.STOP:
        if (opcode := _OPCODES.get(code)) is None:
            raise ValueError(f"it is damaged: {code!r} is no opcode of a pickle")
        if opcode.name == "FRAME":
            reader.read(8)
        elif opcode.name in _LENGTH_WIDTHS:
            memory = reader.array([reader.integer(_LENGTH_WIDTHS[opcode.name])], np.uint8)
            copier.kept += pickle.BININT + len(blobs).to_bytes(4, "little") + pickle.BINPERSID
            blobs.append(_Blob(memory, bytearray if opcode.name == "BYTEARRAY8" else bytes))
        else:
            copier.kept += code
            argument: Any = opcode.arg and opcode.arg.reader(copier)  # type: ignore[arg-type]
            if opcode.name.endswith("PUT") and argument > len(copier.kept):
                raise ValueError(f"it is damaged: {opcode.name} {argument} is out of range")
    reader.expect_end()
    return bytes(copier.kept + pickle.STOP), blobs


def _plain(value: Any, done: dict[int, Any]) -> Any:
    if id(value) not in done:  # a pickle can share one part exponentially often
        done[id(value)] = _converted(value, done)
    return done[id(value)]


def _converted(value: Any, done: dict[int, Any]) -> Any:
    cls = type(value)
    if cls is _Array and value.array is not None:
        return value.array
    if cls is _Blob:
        return value.kind(value.memory)
    if cls is _Dtype:
        return value.dtype
    if isinstance(value, dict):
        pairs = ((_plain(key, done), _plain(item, done)) for key, item in dict.items(value))
        return dict_like(value, pairs)
    if cls in (list, tuple, set, frozenset):
        return cls(_plain(item, done) for item in value)
    if cls is slice:
        return slice(*(_plain(item, done) for item in (value.start, value.stop, value.step)))
    if callable(value) or cls is _Array:
        raise ValueError("it holds something other than arrays and plain containers")
    return value


def read(reader: Reader) -> Any:
    data, blobs = _without_blobs(reader)
    unpickler = _Unpickler(io.BytesIO(data), encoding="latin-1")
    unpickler.blobs = blobs
    try:
        return _plain(unpickler.load(), {})
    except ValueError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"it is damaged ({type(error).__name__}: {error})") from None
