from collections.abc import Mapping, Sequence

def run_unseen(
    command: Sequence[str], environment: Mapping[str, str], input: int, output: int
) -> int: ...
