"""What all optimisers share: groups, the learning rate, states, and the step itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .. import _reasons as reasons
from .._cfast.tape import clear_gradients
from ..regularizer import L2Decay
from ..tensor import methods as _methods  # noqa: F401
from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.creation import full_like
from ..tensor.state import refuse_recording
from .fused import BATCH_SIZE, Batch, Recipe
from .lr import LRScheduler

Settings = dict[str, Any]
_SCHEDULE_KEY = "LR_Scheduler"


def _key(owner: str, state: str) -> str:
    return f"{owner}_{state}_0"


class Optimizer:
    """`parameters` lists tensors, or dicts of "params" and the settings that differ for them.

    In such a dict, "learning_rate" multiplies the optimiser's own.
    """

    _rule: ClassVar[Callable[..., Sequence[Tensor]]]
    _powers: ClassVar[tuple[str, ...]] = ()  # settings whose powers say how many steps were taken

    def __init__(
        self,
        learning_rate: Any,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        if parameters is None:
            raise AttributeError("an optimiser needs `parameters`, such as model.parameters()")
        if isinstance(parameters, Tensor | dict):
            raise TypeError(f"parameters must be a list, not a {type(parameters).__name__}")
        if not (grad_clip is None or callable(grad_clip)):
            raise TypeError(f"grad_clip must be like nn.ClipGradByNorm(1.0), not {grad_clip!r}")
        is_schedule = isinstance(learning_rate, LRScheduler)
        self._learning_rate = learning_rate if is_schedule else float(learning_rate)
        self._grad_clip = grad_clip
        self._defaults = {"weight_decay": weight_decay, **settings}
        self._param_groups: list[Settings] = []
        self._parameter_list: list[Any] = []
        self._states: dict[int, dict[str, Tensor]] = {}  # by the position in that list
        self._steps: dict[int, int] = {}
        self._batches: list[Batch] = []
        given = list(parameters)
        for group in given if given and isinstance(given[0], dict) else [{"params": given}]:
            self._add_param_group(group)

    def _add_param_group(self, group: Settings) -> None:
        if unknown := group.keys() - {
            "params",
            "learning_rate",
            "grad_clip",
            "name",
            *self._defaults,
        }:
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        listed = [group["params"]] if isinstance(group["params"], Tensor) else list(group["params"])
        for each in listed:
            if not isinstance(each, Tensor):
                raise TypeError(f"only tensors can be optimised, not a {type(each).__name__}")
        members = list({id(each): each for each in listed}.values())
        if not set(map(id, members)).isdisjoint(map(id, self._parameter_list)):
            raise ValueError("a parameter is in more than one group")
        self._param_groups.append({**self._defaults, **group, "params": members})
        self._parameter_list += members
        self._forget_batches()

    def get_lr(self) -> float:
        rate = self._learning_rate
        return rate if isinstance(rate, float) else float(rate())

    def set_lr(self, value: float) -> None:
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("the learning rate follows a schedule, so it cannot be set")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"an LRScheduler is needed, not {type(scheduler).__name__}")
        self._learning_rate = scheduler

    def clear_grad(self, set_to_zero: bool = True) -> None:
        refuse_recording("gradients are cleared", reasons.TRAINING_STEP)
        clear_gradients(self._parameter_list, set_to_zero)

    clear_gradients = clear_grad

    def step(self) -> None:
        """Update each parameter that has a gradient."""
        refuse_recording("an optimiser takes a step", reasons.TRAINING_STEP)
        grads = [None if p._stop_gradient else p._node.grad for p in self._parameter_list]
        kinds = list(map(type, grads))
        if object in kinds:  # a cleared gradient, whose zeros are made when it is read
            grads = [None if p._stop_gradient else p.grad for p in self._parameter_list]
            kinds = list(map(type, grads))
        if kinds != self._kinds or self._watched != self._as_planned:
            self._plan(kinds)
        if self._clips or self._grad_clip is not None:
            self._clip(grads)
        if self._order is not None:
            grads = [grads[position] for position in self._order]
        rate = self.get_lr()
        for batch in self._batches:
            numbers = self._numbers(batch.settings, rate * batch.factor, batch.steps + 1)
            batch.compiled(*batch.tensors, *grads[batch.place], *numbers)
            batch.steps += 1

    def minimize(self, loss: Tensor) -> tuple[None, list[tuple[Any, Any]]]:
        """Only `step`: as in Paddle, it neither calls `backward` nor clears."""
        self.step()
        return None, [(p, p.grad) for p in self._parameter_list if p.grad is not None]

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        """The last arguments of the rule, which may change with each step."""
        return (rate,)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {}

    def _settings_for(self, p: Any, group: Settings) -> tuple[Settings, Any, float]:
        """Its settings, its regulariser, and what its learning rate is multiplied by."""
        settings = {name: group[name] for name in self._defaults if name != "weight_decay"}
        decay = getattr(p, "regularizer", None) or group["weight_decay"]
        if not (decay is None or callable(decay)):
            decay = L2Decay(float(decay)) if decay else None
        own = getattr(p, "optimize_attr", {}).get("learning_rate", 1.0)
        return settings, decay, float(group.get("learning_rate", own))

    def _members(self) -> list[tuple[Any, Settings]]:
        return [(p, group) for group in self._param_groups for p in group["params"]]

    def _states_of(self, position: int, p: Tensor, group: Settings) -> dict[str, Tensor]:
        dtype, states = (
            "float32" if p.element_size() < 4 else p.dtype,
            self._states.setdefault(position, {}),
        )
        for name, value in self._first_states(group).items():
            if name not in states:
                states[name] = full_like(p, value, dtype)
        return states

    def _forget_batches(self) -> None:
        positions = {id(p): position for position, p in enumerate(self._parameter_list)}
        for batch in self._batches:
            self._steps.update({positions[id(p)]: batch.steps for p in batch.parameters})
        self._batches = []
        self._kinds: list[type] | None = None

    def _plan(self, kinds: list[type]) -> None:
        """Sort the parameters that have a gradient into batches."""
        self._forget_batches()
        alike: dict[tuple[Recipe, float, int], list[int]] = {}
        rows, order = {}, list[int]()
        for position, (p, group) in enumerate(self._members()):
            if issubclass(kinds[position], Tensor):
                settings, regularizer, factor = self._settings_for(p, group)
                rows[position] = [p, *self._states_of(position, p, group).values()]
                recipe = Recipe(
                    type(self)._rule, (*settings.items(),), regularizer, len(rows[position]) - 1
                )
                alike.setdefault((recipe, factor, self._steps.get(position, 0)), []).append(
                    position
                )
        for (recipe, factor, steps), positions in alike.items():
            positions.sort(key=lambda position: -self._parameter_list[position].size)
            for start in range(0, len(positions), BATCH_SIZE):
                chosen = sorted(positions[start : start + BATCH_SIZE])
                self._batches.append(
                    Batch(recipe, [rows[i] for i in chosen], len(order), factor, steps)
                )
                order += chosen
        self._order = None if order == list(range(len(order))) else order
        self._clips = any(group.get("grad_clip") for group in self._param_groups)
        self._watched = [
            *self._param_groups,
            *(getattr(p, "optimize_attr", {}) for p in self._parameter_list),
        ]
        self._as_planned, self._kinds = list(map(dict, self._watched)), kinds

    def _clip(self, grads: list[Any]) -> None:
        start = 0
        for group in self._param_groups:
            place = slice(start, start := start + len(group["params"]))
            if (clip := group.get("grad_clip", self._grad_clip)) is not None:
                pairs = [
                    (p, g)
                    for p, g in zip(group["params"], grads[place], strict=True)
                    if g is not None
                ]
                with no_grad():
                    clipped = {id(p): g for p, g in clip(pairs)}
                grads[place] = [clipped.get(id(p)) for p in group["params"]]

    def _names(self) -> list[str]:
        """Each parameter's name. Its position tells it from an earlier one of that name."""
        names: dict[str, None] = {}
        for position, p in enumerate(self._parameter_list):
            name = p.name or f"tensor_{position}"
            while name in names:
                name = f"{name}_{position}"
            names[name] = None
        return list(names)

    def state_dict(self) -> dict[str, Any]:
        """The live states, each under the `name` of its parameter."""
        self._forget_batches()
        state: dict[str, Any] = {}
        owners = self._names()
        for position, (_, group) in enumerate(self._members()):
            if position in self._states:
                state |= {_key(owners[position], k): x for k, x in self._states[position].items()}
                for name in self._powers:
                    power = group[name] ** (self._steps.get(position, 0) + 1)
                    state[_key(owners[position], f"{name}_pow_acc")] = to_tensor([power], "float64")
        if isinstance(self._learning_rate, LRScheduler):
            state[_SCHEDULE_KEY] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Nothing changes unless every entry fits a parameter."""
        members, owners = self._members(), self._names()
        places = {
            _key(owners[position], name): (position, name)
            for position, (_, group) in enumerate(members)
            for name in (*self._first_states(group), *(f"{x}_pow_acc" for x in self._powers))
        }
        entries = {
            k: x
            for k, x in state_dict.items()
            if k not in (_SCHEDULE_KEY, "StructuredToParameterName@@")
        }
        for key, value in entries.items():
            if key not in places:
                raise ValueError(f"the state {key!r} belongs to no parameter of this optimiser")
            shape = [1] if key.endswith("_pow_acc_0") else members[places[key][0]][0].shape
            if list(value.shape) != shape:
                raise ValueError(
                    f"the state {key!r} has the shape {list(value.shape)}, not {list(shape)}"
                )
        self._forget_batches()
        for key, value in entries.items():
            position, name = places[key]
            states = self._states_of(position, *members[position])
            if name in states:
                states[name].set_value(value)
            elif (base := members[position][1][name.removesuffix("_pow_acc")]) > 0:
                self._steps[position] = round(math.log(max(value.item(), 1e-320), base)) - 1
        if _SCHEDULE_KEY in state_dict and isinstance(self._learning_rate, LRScheduler):
            self._learning_rate.set_state_dict(state_dict[_SCHEDULE_KEY])

    def __getstate__(self) -> dict[str, Any]:
        self._forget_batches()
        return vars(self)
