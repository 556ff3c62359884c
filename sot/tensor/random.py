"""The state of the random numbers: a tensor, so that compiled code draws as eager code does."""

from __future__ import annotations

import functools
import operator
import os
from typing import Any

import numpy as np

from .._cfast.tensors import wrap
from ..ops.tensor import elementwise, views, writes
from ..ops.tensor.op import Op
from .state import refuse_recording, state

STATE = wrap(np.frombuffer(os.urandom(8) + bytes(8), np.int64).copy())  # a seed and a counter
STATE._is_permanent = True
# Both are written in C, so no other thread can run between them when `map` calls them.
_COPY_AND_COUNT = STATE._array.copy, functools.partial(STATE._array.__iadd__, np.array([0, 1]))


def draw(op: Op, *inputs: Any, **attrs: Any) -> Any:
    """Apply an operation whose first input is the state. Each draw has a counter of its own.

    The counter moves on before the operation runs, since that lets other threads run and draw.
    """
    if state.recorder is None:
        own, _ = map(operator.call, _COPY_AND_COUNT)
        return op(wrap(own), *inputs, **attrs)
    own = elementwise.cast(STATE, dtype=STATE._dtype)
    counter = views.index(STATE, key=(1,))
    writes.overwrite(counter, elementwise.add(counter, 1))
    return op(own, *inputs, **attrs)


class Generator:
    """The process's one source of random numbers."""

    def manual_seed(self, seed: int) -> Generator:
        return self.set_state(((operator.index(seed) + 2**63) % 2**64 - 2**63, 0))

    def initial_seed(self) -> int:
        return self.get_state()[0]

    def get_state(self) -> tuple[int, ...]:
        refuse_recording("the state of the random numbers is read")
        return tuple(STATE._array.tolist())

    def set_state(self, state: tuple[int, ...]) -> Generator:
        refuse_recording("the random numbers are seeded")
        STATE._array[:] = state
        return self


def seed(seed: int) -> Generator:
    """Make the random numbers repeat."""
    return Generator().manual_seed(seed)


def get_rng_state() -> list[tuple[int, ...]]:
    return [Generator().get_state()]


def set_rng_state(state_list: list[tuple[int, ...]]) -> None:
    Generator().set_state(state_list[0])
