from collections.abc import Sequence

class RoutineCall:
    def __init__(
        self,
        address: int,
        arrays: Sequence[tuple[int, int, Sequence[int]]],
        options: Sequence[int],
        refusal: tuple[type[Exception], str] | None,
    ) -> None: ...
