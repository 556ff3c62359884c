from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_DIMS: int
MAX_ARGS: int
MAX_THREADS: int

class Work:
    keeps_gil: bool

class Kernel(Work):
    def __init__(
        self,
        shape: Sequence[int],
        reduced: tuple[int, int],
        operands: Sequence[tuple[str, int, int, int, Sequence[int], Sequence[int]]],
        temporaries: Sequence[int],
        spills: int,
        ops: int,
        reductions: int,
        cost: int,
        passes_saved: int,
        decisive: int,
    ) -> None: ...
    def add_chain(
        self,
        itemsize: int,
        plain: Sequence[Any],
        paired: Sequence[Any],
        streams: Sequence[int],
        overwrites: bool,
    ) -> None: ...
    def add_loop(
        self, ufunc: np.ufunc, index: int, lanes: Sequence[int], note: int, foreign: bool
    ) -> None: ...
    def add_take(self, itemsize: int, table: Sequence[int], lanes: Sequence[int]) -> None: ...
    def add_where(self, itemsize: int, lanes: Sequence[int]) -> None: ...
    def add_cast(
        self, source: np.dtype[Any], target: np.dtype[Any], lanes: Sequence[int], note: int
    ) -> None: ...
    def add_copy(self, lanes: Sequence[int]) -> None: ...
    def add_reduction(
        self,
        ufunc: np.ufunc,
        index: int,
        itemsize: int,
        lane: int,
        buffer: int,
        note: int,
        float_sum: bool,
    ) -> None: ...

class BandedKernels(Work):
    def __init__(
        self,
        members: Sequence[tuple[Kernel, int, bool, int]],
        locals: Sequence[tuple[int, int, int, int]],
        buffers: int,
        row_bytes: int,
        arrays: int,
    ) -> None: ...

def levels() -> list[str]: ...
def use_level(name: str) -> None: ...
def set_thread_count(count: int) -> None: ...
def thread_count() -> int: ...
def has_loop(ufunc: np.ufunc, index: int) -> bool: ...
def inner_loop(ufunc: np.ufunc, index: int) -> tuple[int, int]: ...
def has_cast(source: np.dtype[Any], target: np.dtype[Any]) -> bool: ...
