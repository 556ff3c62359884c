from typing import Any

MISSING: Any

class Instructions:
    def __init__(self, rows: list[tuple[Any, ...]]) -> None: ...
