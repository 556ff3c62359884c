"""What a workload is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Workload:
    """A plain NumPy program and its input.

    A program that updates an argument also returns it, so that engines with immutable arrays
    can be checked too. It must stay finite when called over and over on the same arguments.
    """

    name: str
    function: Callable[..., Any]
    make_arguments: Callable[[np.random.Generator], tuple[Any, ...]]
    is_loop_bound: bool = False

    def fresh_arguments(self) -> tuple[Any, ...]:
        """New objects with the same values every time."""
        return self.make_arguments(np.random.default_rng(0))
