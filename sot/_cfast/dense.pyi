ROUTINES: dict[str, int]
STEPS: dict[str, int]
STRIP_BYTES: int
MAX_LANES: int
