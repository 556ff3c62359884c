"""What an optimiser remembers of each parameter between steps."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from ..tensor.core import Tensor
from ..tensor.functions.creation import full

Settings = dict[str, Any]


class Stateful:
    """A rule names its states in `_first_states`. They are made when they are first needed."""

    _powers: ClassVar[tuple[str, ...]] = ()  # settings whose powers say how many steps were taken
    _states: dict[int, dict[str, Tensor]]
    _unused: set[int]

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {}

    def _counters(self, settings: Settings, steps: int) -> dict[str, float]:
        """The states that Paddle saves and we work out from the number of steps taken."""
        return {f"{name}_pow_acc": settings[name] ** (steps + 1) for name in self._powers}

    def _steps_from(self, settings: Settings, counters: dict[str, float]) -> int:
        """The inverse of `_counters`, by the power that has decayed least."""
        first, steps = self._counters(settings, 0), 0.0
        for name, second in sorted(self._counters(settings, 1).items(), key=lambda pair: pair[1]):
            if "_pow" in name and name in counters and 0 < second < first[name]:
                share = max(counters[name], 1e-320) / first[name]
                steps = math.log(share, second / first[name])
        return round(steps)

    def _state_names(self, p: Tensor, group: Settings) -> list[str]:
        master = ["master_weight"] if p._dtype.char == "e" else []
        return [*self._first_states(group), *self._counters(group, 0), *master]

    def _state_shape(self, name: str, p: Tensor, group: Settings) -> list[int]:
        return [1] if name.endswith("_pow_acc") else p.shape

    def _states_of(self, position: int, p: Tensor, group: Settings) -> dict[str, Tensor]:
        states = self._states.setdefault(position, {})
        self._unused.discard(position)
        for name, value in self._first_states(group).items():
            if name not in states:
                dtype = "float32" if p.element_size() < 4 else p.dtype
                states[name] = full(self._state_shape(name, p, group), value, dtype)
        return states

    def _all_states(self: Any, position: int) -> dict[str, Tensor]:
        """With the counters. A parameter that has never been updated has none."""
        if position not in self._states:
            return {}
        self._forget_batches()
        if position in self._unused and not self._steps.get(position):
            return {}
        p = self._parameter_list[position]
        group, states = self._group_at(position), dict(self._states[position])
        for name, value in self._counters(group, self._steps.get(position, 0)).items():
            shape = self._state_shape(name, p, group)
            dtype = "int64" if name == "m" else "float64" if p.element_size() == 8 else "float32"
            states[name] = full(shape, value, dtype)
        return states

    def _row(self, position: int, p: Tensor, group: Settings, settings: Settings) -> list[Tensor]:
        """What an update writes."""
        states, names = self._states_of(position, p, group), list(self._first_states(group))
        if settings["multi_precision"]:
            names.append("master_weight")
            if "master_weight" not in states:
                states["master_weight"] = p.detach().astype("float32")
        return [p, *(states[name] for name in names)]
