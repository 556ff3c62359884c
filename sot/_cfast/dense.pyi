from typing import Any

ROUTINES: dict[str, int]
STEPS: dict[str, int]
STRIP_BYTES: int
MAX_LANES: int

def pack(matrices: Any, strips: Any) -> None: ...
def attach_onednn(library: int) -> bool: ...
def use_onednn(is_wanted: bool) -> None: ...
