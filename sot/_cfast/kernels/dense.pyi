from typing import Any

ROUTINES: dict[str, int]
STEPS: dict[str, int]
STRIP_BYTES: int
MAX_LANES: int
MAX_STAGES: int
STAGE_KINDS: dict[str, int]
MAX_DEPTHWISE_TAPS: int

def pack(matrices: Any, strips: Any) -> None: ...
def attach_onednn(library: int) -> bool: ...
def use_onednn(is_wanted: bool) -> None: ...
