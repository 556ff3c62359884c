from typing import Any

class TensorOutline:
    shape: tuple[int, ...]
    dtype: Any

def outline(value: Any, depth: int = 0) -> Any: ...
