"""Makes a layer's state dict, and loads one."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..tensor.core import Tensor
from ..tensor.functions.inplace import change_dtype

if TYPE_CHECKING:
    from .layer import Layer

State = dict[str, Tensor]


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


@dataclass
class Collector:
    is_deep: bool
    uses_hooks: bool
    keeps_gradients: bool
    has_unsaved: bool

    def collect(
        self, layer: Layer, state: State, prefix: str, above: tuple[int, ...] = ()
    ) -> State:
        buffers = layer._buffers.items()
        saved = [pair for pair in buffers if self.has_unsaved or pair[0] in layer._sot_saved]
        for name, tensor in (*layer._parameters.items(), *saved):
            state[prefix + name] = tensor if self.keeps_gradients else tensor.detach()
        above = (*above, id(layer))
        for name, child in layer._sub_layers.items() if self.is_deep else ():
            if id(child) not in above:
                state.update(self.collect(child, {}, f"{prefix}{name}.", above))
        if self.uses_hooks and layer._sot_hooks is not None:
            for hook in list(layer._sot_hooks.of_state.values()):
                state = state if (result := hook(state)) is None else result
        return state


class Match:
    """Pairs a layer's tensors with the entries of a state dict."""

    def __init__(self, layer: Layer, given: Mapping[str, Any], by_path: bool) -> None:
        self.pairs: list[tuple[Tensor, Any]] = []
        self.missing: list[str] = []
        self.problems: list[str] = []
        used = {"StructuredToParameterName@@"}
        for path, tensor in Collector(True, False, True, False).collect(layer, {}, "").items():
            key = path if by_path else tensor.name
            if key not in given:
                self.missing.append(path)
                self.problems.append(f"{key} is missing")
            elif (shape := list(given[key].shape)) != tensor.shape:
                self.missing.append(path)
                self.problems.append(f"{key} has the shape {shape}, not {list(tensor.shape)}")
            else:
                self.pairs.append((tensor, given[key]))
                used.add(key)
        self.unexpected = [key for key in given if key not in used]
        self.problems += [f"{k} is unexpected" for k in self.unexpected if k not in self.missing]

    def copy(self, keeps_dtypes: bool = False) -> None:
        for tensor, value in self.pairs:
            if keeps_dtypes:
                change_dtype(tensor, value.dtype)
            tensor.set_value(value)

    def report(self) -> str:
        return "; ".join(self.problems)

    def warn(self) -> None:
        if self.problems:
            warnings.warn(f"set_state_dict skipped entries: {self.report()}", stacklevel=3)
