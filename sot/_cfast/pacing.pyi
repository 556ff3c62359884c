class Score:
    saved_ns: int
    compared_ns: int
    rests: int
    has_lost: bool
    def forgive(self) -> None: ...

class Pacer(Score):
    def __init__(self, start: int, stop: int, is_outermost: bool) -> None: ...
