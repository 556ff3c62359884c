from typing import Any

FIELD_OFFSETS: dict[str, int]

class Storage:
    version: int
    is_foreign: bool
    def was_written(self) -> None: ...

class TensorBase:
    _array: Any
    _storage: Storage
    _node: Any
    _stop_gradient: bool
    _view: Any

def derive(storage: Storage, array: Any, recipe: tuple[Any, ...]) -> Any: ...
def use_class(cls: type) -> None: ...
def wrap(array: Any, storage: Storage | None = None) -> Any: ...
