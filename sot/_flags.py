"""Flags. Each starts from the environment variable of its name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from . import _onednn
from ._cfast.frames import dispatch, watcher
from ._cfast.kernels import kernels
from ._cfast.machine import native

_TRUTHS = {"1": True, "true": True, "on": True, "0": False, "false": False, "off": False}


class _WrongValue(ValueError, RuntimeError):
    """Paddle raises the second."""


def _boolean(name: str, value: object) -> bool:
    truth = _TRUTHS.get(str(value).strip().lower())
    if truth is None:
        raise _WrongValue(f"{name} must be true or false, not {value!r}")
    return truth


def _one_of(*choices: str) -> Callable[[str, object], str]:
    def parse(name: str, value: object) -> str:
        if value not in choices:
            raise _WrongValue(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return str(value)

    return parse


def _count(name: str, value: object) -> int:
    if isinstance(value, bool) or not str(value).strip().isdecimal():
        raise _WrongValue(f"{name} must be a whole number, 0 or more, not {value!r}")
    return int(str(value))


class _Flag(NamedTuple):
    default: Any
    parse: Callable[[str, object], Any]
    apply: Callable[[Any], None] = lambda value: None


_FLAGS = {
    "FLAGS_use_onednn": _Flag(False, _boolean, _onednn.use),
    "FLAGS_enable_pir_api": _Flag(True, _boolean),
    "FLAGS_max_inplace_grad_add": _Flag(0, _count),
    "FLAGS_sot_always_translate": _Flag(False, _boolean, watcher.set_always_translate),
    "FLAGS_sot_disable": _Flag(False, _boolean, dispatch.set_disabled),
    "FLAGS_sot_loader_workers": _Flag("auto", _one_of("auto", "threads", "processes")),
    "FLAGS_sot_native": _Flag(
        "auto", _one_of("auto", "off", "always"), lambda mode: native.allow_native(mode != "off")
    ),
    "FLAGS_sot_vector_level": _Flag(
        kernels.levels()[-1], _one_of(*kernels.levels()), kernels.use_level
    ),
}
# Paddle's flags for GPUs, for its allocator and for its executor. Programs set them as a matter of
# course, and they change no result on a CPU.
_IDLE = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_call_stack_level": 1,
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_fraction_of_gpu_memory_to_use": 0.92,
    "FLAGS_gemm_use_half_precision_compute_type": False,
    "FLAGS_use_stride_kernel": True,
}
_OLDER_NAMES = {"FLAGS_use_mkldnn": "FLAGS_use_onednn"}
_values = {name: flag.default for name, flag in _FLAGS.items()} | _IDLE


def _find(name: str) -> _Flag:
    if name in _IDLE:
        return _Flag(_IDLE[name], lambda name, value: value)
    if (name := _OLDER_NAMES.get(name, name)) not in _FLAGS:
        raise ValueError(f"there is no flag {name!r}; the flags are {', '.join(_FLAGS)}")
    return _FLAGS[name]


def set_flags(flags: Mapping[str, object]) -> None:
    """Set flags by name. If a name or a value is wrong, none is set."""
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags needs a dict of flags, not {type(flags).__name__}")
    parsed = {name: _find(name).parse(name, value) for name, value in flags.items()}
    for name, value in parsed.items():
        _find(name).apply(value)
    _values.update({_OLDER_NAMES.get(name, name): value for name, value in parsed.items()})


def get_flags(flags: str | Iterable[str] | None = None) -> dict[str, Any]:
    """The values of one flag, of several, or of all."""
    names = _FLAGS if flags is None else [flags] if isinstance(flags, str) else flags
    return {name: _values[_OLDER_NAMES.get(name, name)] for name in names if _find(name)}


set_flags({name: os.environ[name] for name in _FLAGS if os.environ.get(name)})
