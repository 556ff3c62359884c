from typing import Any

class Instructions:
    def __init__(self, rows: list[tuple[Any, ...]]) -> None: ...
