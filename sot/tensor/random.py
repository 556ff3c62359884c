"""The state of the random numbers: a tensor, so that compiled code draws as eager code does."""

from __future__ import annotations

import functools
import operator
import os
from typing import Any

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..ops.tensor import elementwise, views, writes
from ..ops.tensor.op import Op
from .places import check_place
from .state import refuse_recording, state


class Generator:
    """A source of random numbers. `seed` returns the one that functions use by default."""

    __module__ = "sot"

    def __init__(self, device: Any = None) -> None:
        if device is not None:
            check_place(device)
        array = np.frombuffer(os.urandom(8) + bytes(8), np.int64).copy()  # a seed and a counter
        self._state = wrap(array)
        # Both are written in C, so no other thread can run between them when `map` calls them.
        self._copy_and_count: Any = array.copy, functools.partial(array.__iadd__, np.array([0, 1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (), self.get_state()

    def __setstate__(self, state: tuple[int, ...]) -> None:
        self.set_state(state)

    def seed(self) -> int:
        """Start from a seed that the system chooses, and return that."""
        return self.manual_seed(int.from_bytes(os.urandom(7))).initial_seed()

    def manual_seed(self, seed: int) -> Generator:
        return self.set_state(((operator.index(seed) + 2**63) % 2**64 - 2**63, 0))

    def initial_seed(self) -> int:
        return self.get_state()[0]

    def get_state(self) -> tuple[int, ...]:
        refuse_recording("the state of the random numbers is read")
        return tuple(self._state._array.tolist())

    def set_state(self, state: tuple[int, ...]) -> Generator:
        refuse_recording("the random numbers are seeded")
        self._state._array[:] = state
        return self


DEFAULT = Generator()
STATE = DEFAULT._state
STATE._is_permanent = True


def take_state(generator: Generator | None = None) -> Any:
    """The seed and a counter that no other draw has.

    The counter moves on before anything is drawn, since that lets other threads run and draw.
    """
    generator = generator or DEFAULT
    own: Any
    if state.recorder is None:
        own, _ = map(operator.call, generator._copy_and_count)
        return wrap(own)
    own = elementwise.cast(generator._state, dtype=STATE._dtype)
    counter = views.index(generator._state, key=(1,))
    writes.overwrite(counter, elementwise.add(counter, 1))
    return own


def draw(op: Op, *inputs: Any, generator: Generator | None = None, **attrs: Any) -> Any:
    """Apply an operation whose first input is the state.

    If data can make it or the rest of its caller fail, that belongs in `functions/staged.py`.
    """
    return op(take_state(generator), *inputs, **attrs)


def seed(seed: int) -> Generator:
    """Make the random numbers repeat."""
    return DEFAULT.manual_seed(seed)


def get_rng_state(device: Any = None) -> list[tuple[int, ...]]:
    if device is not None:
        check_place(device)
    return [DEFAULT.get_state()]


def set_rng_state(state_list: list[tuple[int, ...]], device: Any = None) -> None:
    if device is not None:
        check_place(device)
    DEFAULT.set_state(state_list[0])
