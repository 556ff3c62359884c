"""Opens the layers that release 0.1 pickled, which kept their settings under other names."""

from __future__ import annotations

from typing import Any

from .functional._arguments import ints
from .hooks import Hooks
from .layer import Layer
from .layers.activations import PReLU
from .layers.common import Embedding
from .layers.configured import Configured
from .layers.convolution import _ConvNd
from .layers.norms import BatchNorm
from .layers.padding import _PadnD
from .layers.recurrent import LSTMCell, RNNBase

State = dict[str, Any]


def _hooks(old: Any) -> Hooks:
    hooks = Hooks()
    for table, entries in (hooks.before, old.before), (hooks.after, old.after):
        for hook, with_kwargs in entries:
            hooks.add(table, hook, with_kwargs=with_kwargs)
    return hooks


def _convolution(rank: int, state: State) -> None:
    for name in "_stride", "_dilation":
        state[name] = list(ints("pickle", name, state[name], rank))
    sides, mode, *_ = state.pop("_border") or (None, "zeros")
    state.update(_reversed_padding_repeated_twice=sides, _padding_mode=mode)


def _settings(layer: Layer, state: State) -> None:
    if isinstance(layer, Configured):
        for name, attribute, default in layer._sot_settings:
            state[attribute] = state.pop(name, default)
    elif isinstance(layer, _ConvNd):
        _convolution(layer._sot_rank, state)
    elif isinstance(layer, Embedding):
        names = "_padding_idx", "_max_norm", "_norm_type", "_sparse", "_scale_grad_by_freq"
        state.update(zip(names, state.pop("_settings"), strict=True))
    elif isinstance(layer, BatchNorm):
        activation = state.pop("_activation")
        state.update(_act=activation and activation.__name__, _data_layout=state["_data_format"])
        state["_trainable_statistics"] = state["_use_global_stats"] is False
    elif isinstance(layer, _PadnD):
        state.update(_mode=state.pop("mode"), _data_format=state.pop("data_format"))
    elif isinstance(layer, PReLU):
        state["_data_format"] = state.pop("data_format")
    elif isinstance(layer, LSTMCell | RNNBase):
        state["proj_size"] = 0


def restore(layer: Layer, state: State) -> None:
    hooks, items = state.pop("_hooks"), None
    state.update(_sot_hooks=hooks and _hooks(hooks), _sot_name=state.pop("_numbered"))
    state["_sot_saved"] = state.pop("_saved_buffers")
    if hasattr(layer, "_sot_kind"):
        items = state.pop("_items", None)
    _settings(layer, state)
    vars(layer).update(state)
    if isinstance(items, dict):
        layer._sub_layers.update(items)
    layer._sot_refresh()
