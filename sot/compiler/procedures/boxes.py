"""Numbers as objects: taking them out, and making new ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..regions.language import Register
from ..scalars.arithmetic import code_of
from ..scalars.values import NUMBERS, Scalar, Word, dtype_of, register_kind
from .program import Program

VALUE = object.__basicsize__  # where a number lies in its object
UNBOXED = NUMBERS - {Word, np.complex64}


def can_unbox(value: Any) -> bool:
    cls = type(value)
    return cls in UNBOXED and (cls is not int or -(2**63) <= value < 2**63)


def unbox(program: Program, boxed: Register, cls: type) -> Scalar:
    code = program.builder
    if cls is int:
        return Scalar(int, code.emit("unbox_int", boxed))
    code.emit("require_type", boxed, program.address(cls))
    if cls in (bool, np.bool):
        return Scalar(cls, code.emit("equal_i", boxed, program.address(cls(True))))
    dtype = dtype_of(cls)
    name = f"unbox_{register_kind(dtype)}"
    if dtype.kind == "c":
        return Scalar(cls, code.emit(name, boxed, VALUE), code.emit(name, boxed, VALUE + 8))
    number = code.emit(name, boxed, VALUE)
    is_narrow = dtype.kind != "f" and dtype.itemsize < 8
    return Scalar(cls, code.emit(f"wrap_{code_of(dtype)}", number) if is_narrow else number)


def box(program: Program, number: Scalar, new_cell: Callable[[], int]) -> Register:
    code, cls = program.builder, number.cls
    if cls in (bool, np.bool):
        return code.emit("select_i", number.real, *map(program.address, (cls(True), cls(False))))
    if cls is int:
        return code.emit("box_int", new_cell(), number.real)
    if cls is Word:
        word = box(program, number._replace(cls=np.uint64), new_cell)
        return code.emit("compute", new_cell(), program.address(int), word, 0, 0, 0)
    imag = [number.imag or code.constant(0, "d")] * (number.real.kind == "d")
    name = f"box_{number.real.kind}"
    return code.emit(name, new_cell(), program.address(cls), number.real, *imag)


def load(program: Program, address: Register, offset: Register, cls: type) -> Scalar:
    code, dtype = program.builder, dtype_of(cls)
    if dtype.kind == "c":
        offsets = offset, code.emit("plus", offset, 8)
        return Scalar(cls, *(code.emit("load_f8", address, each) for each in offsets))
    number = code.emit(f"load_{code_of(dtype)}", address, offset)
    return Scalar(cls, code.emit("not_equal_i", number, 0) if cls is np.bool else number)


def store(program: Program, address: Register, offset: Register, number: Scalar) -> None:
    code = program.builder
    if number.imag:
        code.emit("store_f8", address, offset, number.real)
        code.emit("store_f8", address, code.emit("plus", offset, 8), number.imag)
    else:
        code.emit(f"store_{code_of(number.dtype)}", address, offset, number.real)
