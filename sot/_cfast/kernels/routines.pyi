from collections.abc import Sequence

from .kernels import Work

class RoutineCall(Work):
    def __init__(
        self,
        address: int,
        arrays: Sequence[tuple[int, int, Sequence[int]]],
        options: Sequence[int],
        refusal: tuple[type[Exception], str] | None,
    ) -> None: ...
