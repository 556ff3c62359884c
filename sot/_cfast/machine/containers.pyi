from typing import Any

class Direct:
    name: str
    operands: str
    result: str
    address: int
    def __call__(self, *args: Any) -> Any: ...

DIRECT: dict[str, Direct]
