"""The private methods through which Paddle lets a subclass change how a parameter is updated."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from .._unavailable import NEEDS_GPU, UnavailableError
from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.creation import full
from . import checkpoints

_HOOKS = "_create_accumulators", "_append_optimize_op", "_finish_update", "_create_param_lr"


class Extensible:
    """A subclass that overrides a hook has its parameters updated one by one, and not fused.

    A `block` is part of a static program, so here it is always None.
    """

    _is_extended = False
    helper = None
    # Paddle can keep all states in one buffer on a GPU. This is how it answers when it does not.
    fused_buffer_version = 0
    fused_states_buffer = fused_states_buffer_ipc_meta = None
    fused_states_accumulators_meta = fused_states_master_weights_meta = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._is_extended = any(getattr(cls, x) is not getattr(Extensible, x) for x in _HOOKS)

    def use_fusion_storage(self) -> None:
        raise UnavailableError(f"use_fusion_storage {NEEDS_GPU}")

    def set_merged_model_params(self, merged_model_params: Any) -> None:
        raise UnavailableError(f"set_merged_model_params {NEEDS_GPU}")

    def need_refuse(self) -> None:
        """Ask for that buffer to be fused again. There is none."""

    def reset_need_refuse(self) -> None:
        """Take `need_refuse` back."""

    def _update_each(self: Any, grads: list[Any]) -> None:
        """The gradients are clipped already. As in Paddle, a group's settings come in a dict."""
        remaining = iter(grads)
        for group in self._param_groups:
            given = zip(group["params"], remaining, strict=False)
            pairs = [(p, g) for p, g in given if g is not None]

            def packed(params: Any, group: Any = group) -> Any:
                return group | {"params": params} if self._has_groups else params

            with no_grad():
                pairs = [
                    (p, self._decayed(p, g, self._settings_for(p, group)[1])) for p, g in pairs
                ]
                self._create_accumulators(None, packed([p for p, _ in pairs]))
                for pair in pairs:
                    self._append_optimize_op(None, packed(pair))
                self._finish_update(None, packed(pairs))

    @staticmethod
    def _decayed(p: Tensor, g: Tensor, regularizer: Any) -> Tensor:
        return g if regularizer is None else regularizer(p, g)

    def _update_param_group(self, parameters: dict[str, Any]) -> Any:
        return parameters["params"]

    def _create_accumulators(self: Any, block: None, parameters: Any) -> None:
        for p in parameters["params"] if isinstance(parameters, dict) else parameters:
            self._states_of(self._position_of(p), p, self._group_of(p))

    def _append_optimize_op(self: Any, block: None, param_and_grad: Any) -> None:
        pair = param_and_grad["params"] if isinstance(param_and_grad, dict) else param_and_grad
        self._update_one(*pair, float(self._create_param_lr(pair)))

    def _finish_update(self, block: None, parameters_and_grads: Any) -> None:
        pass

    def _global_learning_rate(self: Any, program: None = None) -> Tensor:
        return to_tensor(self.get_lr(), "float64")

    def _create_global_learning_rate(self) -> None:
        """The rate is read afresh at each step, so there is nothing to prepare."""

    def _create_param_lr(self: Any, param_and_grad: Any) -> Tensor:
        p = param_and_grad[0]
        rate = self.get_lr() * self._settings_for(p, self._group_of(p))[2]
        return to_tensor(rate, "float64" if p.element_size() == 8 else "float32")

    def _add_accumulator(
        self: Any,
        name: str,
        param: Tensor,
        dtype: Any = None,
        fill_value: float = 0.0,
        shape: Any = None,
        type: Any = None,
        device: Any = None,
    ) -> Tensor:
        states = self._states.setdefault(position := self._position_of(param), {})
        if name not in states:
            shape = param.shape if shape is None else shape
            states[name] = full(shape, fill_value, dtype or param.dtype)
            key = checkpoints.key_of(self, checkpoints.prefixes(self)[position], name)
            if key in self._accumulators_holder:
                states[name].set_value(self._accumulators_holder.pop(key))
        return states[name]

    def _get_accumulator(self: Any, name: str, param: Tensor) -> Tensor:
        if name not in (states := self._all_states(self._position_of(param))):
            raise KeyError(f"the parameter {param.name} has no accumulator {name!r}")
        return states[name]

    _get_accumulator_master = _get_accumulator

    @property
    def _accumulators(self: Any) -> dict[str, dict[str, Tensor]]:
        """The live states, by their own names and then by those of their parameters."""
        found = defaultdict[str, dict[str, Tensor]](dict)
        for position, p in enumerate(self._parameter_list):
            for name, tensor in self._all_states(position).items():
                found[name][p.name] = tensor
        return found

    @property
    def _master_weights(self) -> dict[str, Tensor]:
        return self._accumulators["master_weight"]

    @staticmethod
    def _is_dtype_fp16_or_bf16(dtype: Any) -> bool:
        return str(dtype).endswith("float16")
