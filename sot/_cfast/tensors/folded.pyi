from typing import Any

from .tape import Joint
from .tensors import Storage

class Folded(Joint):
    freed: frozenset[int] | None
    values: tuple[Any, ...]
    storages: tuple[Storage, ...]
    versions: list[int]

class Assembly:
    def __init__(
        self,
        edges: list[int | None],
        joints: list[Any],
        outputs: list[Any],
        rewritten: list[Any],
        written: list[Any],
        gradients: list[Any],
    ) -> None: ...
    def run(self, inputs: Any, values: Any, storages: Any) -> list[Any]: ...

def new_storage(version: int) -> Storage: ...
