from .kernels import Kernel

COUNT: int
GATHER: int
SCATTER: int
MAX_SOURCES: int

class MaskedUpdate:
    def __init__(
        self,
        arrays: list[tuple[int, int, list[int], int]],
        kernel: Kernel | None,
        buffer_count: int,
    ) -> None: ...
