import enum

class ArrayKind(enum.IntEnum):
    EMPTY = 0
    ZEROED = 1
    RECYCLED = 2

def empty_pool() -> None: ...
