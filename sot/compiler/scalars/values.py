"""Numbers that are held in registers."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...graph.arrays import DTYPES, DType
from ..regions.language import Builder, Register


class Word:
    """Stands for the class of a Python int from 0 to 2**64, as a masked hash is."""


PYTHON_INTS = (bool, int, Word)
_PYTHON_DTYPES = {bool: "?", int: "l", Word: "L", float: "d", complex: "D"}
_DTYPES: dict[type, DType] = {
    **{cls: DTYPES[char] for cls, char in _PYTHON_DTYPES.items()},
    **{dtype.type: dtype for char, dtype in DTYPES.items() if char != "e"},
}
NUMBERS = frozenset(_DTYPES)


def dtype_of(cls: type) -> DType:
    return _DTYPES[cls]


def is_python(cls: type) -> bool:
    return cls in _PYTHON_DTYPES


def register_kind(dtype: DType) -> str:
    return dtype.char.lower() if dtype.kind in "fc" else "i"


class Scalar(NamedTuple):
    """A Python number or a NumPy scalar."""

    cls: type
    real: Register
    imag: Register | None = None

    @property
    def dtype(self) -> DType:
        return _DTYPES[self.cls]

    @property
    def parts(self) -> tuple[Register, ...]:
        return (self.real, self.imag) if self.imag else (self.real,)

    @property
    def constant(self) -> Any:
        """The number itself, if it is known now, or else None."""
        value = self.real.value
        if value is None or (self.imag and self.imag.value is None):
            return None
        if self.dtype.kind == "u":
            value %= 2**64
        cls = int if self.cls is Word else self.cls
        return cls(complex(value, self.imag.value) if self.imag else value)


class Exact(NamedTuple):
    """Arithmetic on Python ints that waits to see whether only its low bits are wanted."""

    symbol: str
    left: Exact | Scalar
    right: Exact | Scalar
    size: int


def constant(code: Builder, value: Any) -> Scalar:
    cls = Word if type(value) is int and value >= 2**63 else type(value)
    kind = register_kind(dtype := dtype_of(cls))
    parts = (value.real, value.imag) if dtype.kind == "c" else (value,)
    return Scalar(cls, *(code.constant(part, kind) for part in parts))


def new_scalar(code: Builder, cls: type) -> Scalar:
    count = 1 + ((dtype := dtype_of(cls)).kind == "c")
    return Scalar(cls, *(code.register(register_kind(dtype)) for _ in range(count)))
