"""The gradient of `recur` as operations on tensors, a step at a time, so that it has one itself.

A step takes the two projections and the states. It gives the new states and a function from their
gradients to those of the two projections and of the old states, apart from the hidden projection.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..joining import concat
from ..matmul import matmul

Step = tuple[list[Any], Callable[..., tuple[Any, Any, list[Any]]]]


def _lstm(x: Any, h: Any, hidden: Any, cell: Any) -> Step:
    admit, forget, candidate, emit = (x + h).chunk(4, -1)
    admit, forget, emit = admit.sigmoid(), forget.sigmoid(), emit.sigmoid()
    candidate = candidate.tanh()
    shown = (new_cell := forget * cell + admit * candidate).tanh()

    def back(g: Any, of_cell: Any) -> tuple[Any, Any, list[Any]]:
        of_cell = of_cell + g * emit * (1 - shown * shown)
        of_gates = concat(
            of_cell * candidate * admit * (1 - admit),
            of_cell * cell * forget * (1 - forget),
            of_cell * admit * (1 - candidate * candidate),
            g * shown * emit * (1 - emit),
            axis=1,
        )
        return of_gates, of_gates, [0, of_cell * forget]

    return [shown * emit, new_cell], back


def _gru(x: Any, h: Any, hidden: Any) -> Step:
    given, own = x.chunk(3, -1), h.chunk(3, -1)
    reset, update = (given[0] + own[0]).sigmoid(), (given[1] + own[1]).sigmoid()
    candidate = (given[2] + reset * own[2]).tanh()

    def back(g: Any) -> tuple[Any, Any, list[Any]]:
        new = g * (1 - update) * (1 - candidate * candidate)
        gates = new * own[2] * reset * (1 - reset), g * (hidden - candidate) * update * (1 - update)
        return concat(*gates, new, axis=1), concat(*gates, new * reset, axis=1), [g * update]

    return [(hidden - candidate) * update + candidate], back


def _tanh(x: Any, h: Any, hidden: Any) -> Step:
    new = (x + h).tanh()
    return [new], lambda g: (g * (1 - new * new), g * (1 - new * new), [0])


def _relu(x: Any, h: Any, hidden: Any) -> Step:
    is_on = (x + h > 0).astype(x.dtype)
    return [(x + h) * is_on], lambda g: (g * is_on, g * is_on, [0])


_STEPS: dict[str, Callable[..., Step]] = {"lstm": _lstm, "gru": _gru, "tanh": _tanh, "relu": _relu}


def gradients(
    g: Any,
    projected: Any,
    initial: Any,
    weight: Any,
    bias: Any,
    lengths: list[Any],
    mode: str,
    is_reverse: bool,
) -> tuple[Any, Any, Any, Any]:
    """Of the two projections and the initial states, and then the hidden state before each step."""
    steps, states, taken = len(projected), [*initial], []
    for time in range(steps)[:: -1 if is_reverse else 1]:
        live = (lengths[0] > time).astype(g.dtype)[:, None] if lengths else 1
        hidden = matmul(states[0], weight, transpose_y=True) + bias
        new, back = _STEPS[mode](projected[time], hidden, *states)
        taken.append((time, live, back, states[0]))
        states = [a * live + b * (1 - live) for a, b in zip(new, states, strict=True)]
    later, rows = [*g[steps:]], {}
    for time, live, back, hidden in reversed(taken):
        of_input, of_hidden, earlier = back(
            (later[0] + g[time]) * live, *(x * live for x in later[1:])
        )
        earlier[0] = earlier[0] + matmul(of_hidden, weight)
        later = [a + b * (1 - live) for a, b in zip(earlier, later, strict=True)]
        rows[time] = of_input, of_hidden, hidden
    of_input, of_hidden, hidden = (
        concat(*(rows[time][part] for time in range(steps)), axis=0) for part in range(3)
    )
    return of_input, of_hidden, concat(*(x[None] for x in later), axis=0), hidden
