"""An optimiser's state dict, under Paddle's keys."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..tensor.functions.conversion import to_tensor
from .lr import LRScheduler

if TYPE_CHECKING:
    from .base import Optimizer

_SCHEDULE = "LR_Scheduler"
_OTHERS = _SCHEDULE, "StructuredToParameterName@@"


def prefixes(optimizer: Optimizer) -> list[str]:
    """What each parameter's keys start with. Its position tells it from an earlier namesake."""
    names: dict[str, None] = {}
    for position, p in enumerate(optimizer._parameter_list):
        name = p.name or f"tensor_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return [f"{name}_" for name in names]


def key_of(optimizer: Optimizer, prefix: str, state: str) -> str:
    return f"{prefix}{optimizer._name}_{state}_0" if optimizer._name else f"{prefix}{state}_0"


def saved(optimizer: Optimizer) -> dict[str, Any]:
    state = dict(optimizer._accumulators_holder)
    for position, prefix in enumerate(prefixes(optimizer)):
        for name, tensor in optimizer._all_states(position).items():
            state[key_of(optimizer, prefix, name)] = tensor
    if isinstance(optimizer._learning_rate, LRScheduler):
        state[_SCHEDULE] = optimizer._learning_rate.state_dict()
    return state


def _places(optimizer: Optimizer) -> dict[str, tuple[int, str, Any]]:
    """For each key that may be loaded: its parameter's position, its state, and its shape."""
    places = {}
    rows = zip(prefixes(optimizer), optimizer._members(), strict=True)
    for position, (prefix, (p, group)) in enumerate(rows):
        shapes = {x: optimizer._state_shape(x, p, group) for x in optimizer._state_names(p, group)}
        shapes |= {name: x.shape for name, x in optimizer._states.get(position, {}).items()}
        for name, shape in shapes.items():
            # A key without the optimiser's name is one that an earlier release saved.
            for key in f"{prefix}{name}_0", key_of(optimizer, prefix, name):
                places[key] = position, name, shape
    return places


def load(optimizer: Optimizer, state: dict[str, Any]) -> None:
    """Nothing changes unless every entry fits a parameter."""
    places, members = _places(optimizer), optimizer._members()
    # Paddle ends a key with 1 or more if the process had made another optimiser for the parameter.
    entries = {re.sub(r"_\d+$", "_0", key): x for key, x in state.items() if key not in _OTHERS}
    # A user's own optimiser may add its states only when it takes a step.
    may_wait = () if type(optimizer).__module__.startswith("sot.") else tuple(prefixes(optimizer))
    waiting = {
        k: entries.pop(k) for k in list(entries) if k not in places and k.startswith(may_wait)
    }
    for key, value in entries.items():
        if key not in places:
            raise ValueError(f"the state {key!r} belongs to no parameter of this optimiser")
        if list(value.shape) != (shape := list(places[key][2])):
            raise ValueError(f"the state {key!r} has the shape {list(value.shape)}, not {shape}")
    if _SCHEDULE in state and isinstance(optimizer._learning_rate, LRScheduler):
        optimizer._learning_rate.set_state_dict(state[_SCHEDULE])
    optimizer._accumulators_holder = waiting
    counters: dict[int, dict[str, float]] = {}
    for key, value in entries.items():
        position, name, _ = places[key]
        p, group = members[position]
        states = optimizer._states_of(position, p, group)
        if name in optimizer._counters(group, 0):
            if value.size:
                counters.setdefault(position, {})[name] = value.flatten()[0].item()
        elif name in states:
            states[name].set_value(value)
        else:
            states[name] = to_tensor(value, "float32")
    for position, values in counters.items():
        optimizer._steps[position] = optimizer._steps_from(members[position][1], values)
