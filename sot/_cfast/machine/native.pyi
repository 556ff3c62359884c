from collections.abc import Sequence

from ..kernels.kernels import Kernel, Work
from .linking import Library

def allow_native(is_allowed: bool) -> None: ...
def use_rows(
    kernel: Kernel, library: Library, address: int, borrowed: tuple[int, ...], saved_bytes: int
) -> None: ...

class Heat:
    work: int
    next_look: int
    is_native: bool
    @property
    def tier(self) -> int: ...

class Counted(Work):
    def __init__(self, work: Work, kernels: Sequence[Kernel], heat: Heat) -> None: ...
