LONGEST_BRIEF_TURN: int

class Score:
    saved_ns: int
    compared_ns: int
    rests: int
    has_lost: bool
    def forgive(self) -> None: ...

class Pacer(Score):
    plain_pace: float
    price: int
    def __init__(
        self, top: int, stop: int, outer: Pacer | None, price: int, iterator: int = -1
    ) -> None: ...

class Alert: ...

def skip_turn(iterator: object) -> None: ...
def count_turns(iterator: object) -> float: ...
