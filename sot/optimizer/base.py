"""What all optimisers share: groups, the learning rate, states, and the step itself."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ..nn.parameter import REGULARIZERS_SET
from ..regularizer import L2Decay
from ..tensor import methods as _methods  # noqa: F401
from ..tensor.autograd.modes import no_grad
from ..tensor.autograd.tape import clear_gradients, gradients_to_apply, in_order_of
from ..tensor.core import Tensor
from ..tensor.state import refuse_recording
from . import checkpoints, regrouping
from .extending import Extensible
from .fused import BATCH_SIZE, Batch, Recipe
from .lr import LRScheduler
from .states import Settings as Settings
from .states import Stateful

Pairs = list[tuple[Any, Any]]

_OF_PYTORCH = {"lr", "betas", "eps"}  # which Paddle would keep in a group, and never use


def setting(name: str) -> Any:
    """The attribute under which Paddle keeps a setting. Writing it changes the later steps."""

    def write(optimizer: Optimizer, value: Any) -> None:
        if "_defaults" not in vars(optimizer) or name not in optimizer._defaults:
            vars(optimizer)[f"own {name}"] = value  # a subclass's, which no rule of ours uses
            return
        for group in optimizer._param_groups:
            if group[name] is optimizer._defaults[name]:
                group[name] = value
        optimizer._defaults[name] = value

    def read(optimizer: Optimizer) -> Any:
        own = vars(optimizer)
        return (
            own["_defaults"][name] if name in own.get("_defaults", ()) else own.get(f"own {name}")
        )

    return property(read, write)


def _as_regularizer(decay: Any) -> Any:
    if decay is None or callable(decay):
        return decay
    return L2Decay(float(decay)) if decay else None


class Optimizer(Stateful, Extensible):
    """`parameters` lists tensors, or dicts of "params" and the settings that differ for them.

    In such a dict, "learning_rate" multiplies the optimiser's own. As in Paddle, a dict overrides
    the `learning_rate` and the `regularizer` that its parameters got from a `ParamAttr`.
    """

    _rule: ClassVar[Callable[..., Sequence[Tensor]]]
    _varying: ClassVar[tuple[str, ...]] = ()  # settings that reach the rule only through `_numbers`
    _decays_gradients: ClassVar[bool] = True
    _as_listed: tuple[list[Any], list[Settings], tuple[Any, ...]]  # see `regrouping`
    regularization = setting("weight_decay")
    _multi_precision = setting("multi_precision")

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
        self._grad_clip, self._name = grad_clip, name
        self._defaults = {"weight_decay": weight_decay, **settings}
        self._param_groups: list[Settings] = []
        self._parameter_list: list[Any] = []
        self._states = {}  # by the position in that list
        self._steps: dict[int, int] = {}
        self._unused = set()  # whose states were made for a step that may never come
        self._batches: list[Batch] = []
        self._accumulators_holder: dict[
            str, Any
        ] = {}  # loaded states that await `_add_accumulator`
        self._group_rates: dict[int, float] = {}  # as last written to each group's parameters
        given = list(parameters)
        self._has_groups = bool(given) and isinstance(given[0], dict)
        for group in given if self._has_groups else [{"params": given}]:
            self._add_param_group(group)

    def _add_param_group(self, group: Settings) -> None:
        if unknown := group.keys() & _OF_PYTORCH:
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        listed = [group["params"]] if isinstance(group["params"], Tensor) else list(group["params"])
        for each in listed:
            if not isinstance(each, Tensor):
                raise TypeError(f"only tensors can be optimised, not a {type(each).__name__}")
        members: list[Any] = list({id(each): each for each in listed}.values())
        if not set(map(id, members)).isdisjoint(map(id, self._parameter_list)):
            raise ValueError("a parameter is in more than one group")
        self._param_groups.append({**self._defaults, **group, "params": members})
        self._parameter_list += members
        if self._has_groups or len(self._param_groups) > 1:
            self._group_rates[len(self._param_groups) - 1] = math.nan
            for each in members if self._decays_gradients else ():
                each.regularizer = None
        self._hand_out_rates()
        self._forget_batches()
        regrouping.note(self)

    def _hand_out_rates(self) -> None:
        """A group's rate is kept by its parameters, where it can be changed for each."""
        for number, before in self._group_rates.items():
            group = self._param_groups[number]
            if (rate := group.get("learning_rate", 1.0)) != before:
                self._group_rates[number] = rate
                for each in group["params"]:
                    getattr(each, "optimize_attr", {})["learning_rate"] = rate

    def get_lr(self) -> float:
        rate = self._learning_rate
        return rate if isinstance(rate, float) else float(rate() if callable(rate) else rate)

    def set_lr(self, value: float) -> None:
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("the learning rate follows a schedule, so it cannot be set")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"an LRScheduler is needed, not {type(scheduler).__name__}")
        self._learning_rate = scheduler

    def clear_grad(self, set_to_zero: bool = True) -> None:
        clear_gradients(self._parameter_list, set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_grad(not set_to_none)

    def step(self) -> None:
        """Update each parameter that has a gradient."""
        self._follow_lists()
        self._update(gradients_to_apply(self._parameter_list))

    def _follow_lists(self) -> None:
        if regrouping.is_stale(self):
            regrouping.regroup(self)

    def _update(self, grads: list[Any]) -> None:
        """There is a gradient or None for each parameter."""
        if self._is_extended:
            self._hand_out_rates()
            self._update_each(self._clipped(grads))
        else:
            self._apply(self._clipped(grads), self.get_lr())

    def _apply(self, grads: list[Any], rate: float) -> None:
        """The tracer stands in for this method, and simulates the rest of a step."""
        for batch in self._planned([g is not None for g in grads]):
            numbers = self._numbers(batch.settings, rate * batch.factor, batch.steps + 1)
            batch.compiled(*batch.tensors, *[grads[i] for i in batch.positions], *numbers)
            batch.steps += 1

    def _planned(self, present: list[bool]) -> list[Batch]:
        """The batches for a step in which these parameters have a gradient."""
        if present != self._present or self._watched != self._as_planned:
            self._plan(present)
        return self._batches

    def _update_one(self, p: Any, g: Tensor, rate: float) -> None:
        """By a gradient that is clipped and regularised already."""
        position, group = self._position_of(p), self._group_of(p)
        settings, steps = self._settings_for(p, group)[0], self._steps.get(position, 0) + 1
        row = self._row(position, p, group, settings)
        batch = Batch(self._recipe(settings, None, row), settings, [row], [position], 1.0, steps)
        batch.compiled(*row, g, *self._numbers(settings, rate, steps))
        self._steps[position] = steps

    def backward(
        self,
        loss: Tensor,
        startup_program: None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
        callbacks: None = None,
    ) -> Pairs:
        """Each parameter that has a gradient, with it. As in Paddle, it computes none."""
        listed = parameters or self._parameter_list
        return [(p, p.grad) for p in listed if not p.stop_gradient and p.grad is not None]

    def apply_gradients(self, params_grads: Pairs) -> None:
        """Take a step with these gradients, instead of the parameters' own."""
        refuse_recording("an optimiser is given gradients")
        self._follow_lists()
        grads: list[Any] = [None] * len(self._parameter_list)
        for p, g in params_grads:
            grads[self._position_of(p)] = None if p.stop_gradient else g
        self._update(grads)

    def _apply_optimize(
        self, loss: Any, startup_program: None, params_grads: Any, param_group_idx: int = 0
    ) -> None:
        is_group = isinstance(params_grads, dict)
        self.apply_gradients(params_grads["params"] if is_group else params_grads)

    def minimize(
        self,
        loss: Tensor,
        startup_program: None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[None, Pairs]:
        """Only `step`: as in Paddle, it neither calls `backward` nor clears."""
        if parameters:
            self.apply_gradients(self.backward(loss, parameters=parameters))
        else:
            self.step()
        return None, self.backward(loss, parameters=parameters)

    def append_regularization_ops(
        self, parameters_and_grads: Pairs, regularization: Any = None
    ) -> Pairs:
        """The pairs, with each parameter's own weight decay, or else this one, in the gradient."""
        with no_grad():
            return [
                (p, g if g is None else self._decayed(p, g, _as_regularizer(own or regularization)))
                for p, g in parameters_and_grads
                for own in [getattr(p, "regularizer", None)]
            ]

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        """The last arguments of the rule, which may change with each step."""
        return (rate,)

    def _settings_for(self, p: Any, group: Settings) -> tuple[Settings, Any, float]:
        """Its settings, its regulariser, and what its learning rate is multiplied by."""
        settings = {name: group[name] for name in self._defaults if name != "weight_decay"}
        settings["multi_precision"] = bool(group.get("multi_precision")) and p._dtype.char == "e"
        settings["lazy_mode"] = bool(group.get("lazy_mode") and getattr(p, "_is_sparse", False))
        shared = group["weight_decay"] if self._decays_gradients else None
        factor = getattr(p, "optimize_attr", group).get("learning_rate", 1.0)
        return settings, _as_regularizer(getattr(p, "regularizer", None) or shared), float(factor)

    def _members(self) -> list[tuple[Any, Settings]]:
        return [(p, group) for group in self._param_groups for p in group["params"]]

    def _position_of(self, p: Any) -> int:
        for position, each in enumerate(self._parameter_list):
            if each is p:
                return position
        raise ValueError(f"{p.name or 'the tensor'} is not a parameter of this optimiser")

    def _group_of(self, p: Any) -> Settings:
        return self._group_at(self._position_of(p))

    def _group_at(self, position: int) -> Settings:
        ends = itertools.accumulate(len(group["params"]) for group in self._param_groups)
        return self._param_groups[bisect.bisect_right(list(ends), position)]

    def _recipe(self, settings: Settings, regularizer: Any, row: list[Tensor]) -> Recipe:
        if not hasattr(self, "_rule"):
            name = type(self).__name__
            raise NotImplementedError(f"{name} must define `step` or `_append_optimize_op`")
        fixed = tuple((k, bool(x) if k in self._varying else x) for k, x in settings.items())
        return Recipe(type(self)._rule, fixed, regularizer, len(row) - 1)

    def _forget_batches(self) -> None:
        if steps := {id(p): batch.steps for batch in self._batches for p in batch.parameters}:
            listed = enumerate(map(id, self._parameter_list))
            self._steps.update({position: steps[key] for position, key in listed if key in steps})
        self._batches = []
        self._layout: tuple[Any, Any] = None, None  # the tracer's name for those batches
        self._present: list[bool] | None = None

    def _plan(self, present: list[bool]) -> None:
        """Sort the parameters that have a gradient into batches."""
        self._forget_batches()
        self._hand_out_rates()
        alike: dict[tuple[Recipe, Any, float, int], list[int]] = {}
        rows = {}
        for position, (p, group) in enumerate(self._members()):
            if present[position]:
                settings, regularizer, factor = self._settings_for(p, group)
                is_unused = position in self._unused or position not in self._states
                rows[position] = self._row(position, p, group, settings)
                if is_unused:
                    self._unused.add(position)
                recipe = self._recipe(settings, regularizer, rows[position])
                key = recipe, tuple(settings.items()), factor, self._steps.get(position, 0)
                alike.setdefault(key, []).append(position)
        for (recipe, items, factor, steps), positions in alike.items():
            positions.sort(key=lambda position: -self._parameter_list[position].size)
            for start in range(0, len(positions), BATCH_SIZE):
                chosen = sorted(positions[start : start + BATCH_SIZE])
                self._batches.append(
                    Batch(recipe, dict(items), [rows[i] for i in chosen], chosen, factor, steps)
                )
        self._watched = [
            *self._param_groups,
            REGULARIZERS_SET,
            *(getattr(p, "optimize_attr", {}) for p in self._parameter_list),
        ]
        self._as_planned, self._present = list(map(dict, self._watched)), present

    def _clipped(self, grads: list[Any]) -> list[Any]:
        clipped: list[Any] = []
        for group in self._param_groups:
            own = grads[len(clipped) : len(clipped) + len(members := group["params"])]
            if (clip := group.get("grad_clip", self._grad_clip)) is not None:
                pairs = [(p, g) for p, g in zip(members, own, strict=True) if g is not None]
                with no_grad():
                    own = in_order_of(members, list(clip(pairs)))
            clipped += own
        return clipped

    def state_dict(self) -> dict[str, Any]:
        """The live states, each under the `name` of its parameter."""
        self._follow_lists()
        return checkpoints.saved(self)

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Nothing changes unless every entry fits a parameter."""
        self._follow_lists()
        self._forget_batches()
        checkpoints.load(self, state_dict)

    load_state_dict = set_state_dict

    def get_opti_var_name_list(self) -> list[str]:
        return [key for key, value in self.state_dict().items() if isinstance(value, Tensor)]

    def __getstate__(self) -> dict[str, Any]:
        self._follow_lists()
        self._forget_batches()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_group_rates" not in state:  # pickled by release 0.1
            groups = enumerate(state["_param_groups"])
            rates = {number: math.nan for number, group in groups if "learning_rate" in group}
            added = {"_group_rates": rates, "_has_groups": bool(rates), "_name": None}
            state = {"_accumulators_holder": {}, "_unused": set(), **added, **state}
        vars(self).update(state)
        regrouping.note(self)
        self._forget_batches()
