"""Makes a program's two workloads."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..workload import Workload


def sized(
    function: Callable[..., Any], make: Callable[..., tuple[Any, ...]], small: int, large: int
) -> list[Workload]:
    """`make` takes a random generator and `size`."""
    return [
        Workload(f"loop_{function.__name__}_{name}", function, partial(make, size=size), True)
        for name, size in (("s", small), ("l", large))
    ]
