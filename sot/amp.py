"""Mixed precision, which Paddle switches off on a CPU. Programs that ask for it run in float32."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

__all__ = [
    "GradScaler",
    "auto_cast",
    "autocast",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]
__dir__ = __all__.copy

T = TypeVar("T")


def _check(level: str, dtype: Any, *levels: str) -> None:
    if level.upper() not in levels:
        raise ValueError(f"the level must be one of {', '.join(levels)}, not {level!r}")
    if str(dtype).lower().removeprefix("paddle.") not in ("float16", "bfloat16"):
        raise ValueError(f"the dtype must be 'float16' or 'bfloat16', not {dtype!r}")


class _FullPrecision(contextlib.nullcontext[None]):
    def __call__(self, function: T) -> T:
        """As a decorator."""
        return function


def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: Any = "float16",
    use_promote: bool = True,
) -> _FullPrecision:
    _check(level, dtype if enable else "float16", "O0", "OD", "O1", "O2")
    return _FullPrecision()


def autocast(
    device_type: str | None = None,
    dtype: Any = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> _FullPrecision:
    return auto_cast(enabled, dtype=dtype)


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: Any = "float16",
    master_weight: bool | None = None,
    save_dtype: str | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """The models and the optimisers, as they are."""
    _check(level, dtype, "O1", "O2")
    return models if optimizers is None else (models, optimizers)


def is_autocast_enabled(device_type: str | None = None) -> bool:
    return False


def get_autocast_dtype(device_type: str | None = None) -> str:
    return "float16"


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: Any = None) -> bool:
    return False


is_bfloat16_supported = is_float16_supported


def _accessors(name: str) -> tuple[Any, Any]:
    def get(self: GradScaler) -> Any:
        return self._settings[name]

    def set(self: GradScaler, value: Any) -> None:
        self._settings[name] = value

    return get, set


class GradScaler:
    """Gradients in float32 need no scaling, so the scale is 1 and no step is skipped."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable, self._scale = False, None
        self._settings = {
            "scale": 1.0,
            "growth": incr_ratio,
            "backoff": decr_ratio,
            "good_steps": incr_every_n_steps,
            "bad_steps": decr_every_n_nan_or_inf,
        }

    get_init_loss_scaling, set_init_loss_scaling = _accessors("scale")
    get_incr_ratio, set_incr_ratio = _accessors("growth")
    get_decr_ratio, set_decr_ratio = _accessors("backoff")
    get_incr_every_n_steps, set_incr_every_n_steps = _accessors("good_steps")
    get_decr_every_n_nan_or_inf, set_decr_every_n_nan_or_inf = _accessors("bad_steps")

    def is_enable(self) -> bool:
        return False

    is_use_dynamic_loss_scaling = is_enable

    def scale(self, var: T) -> T:
        return var

    def unscale_(self, optimizer: Any) -> None:
        """The gradients were never scaled."""

    def step(self, optimizer: Any) -> None:
        optimizer.step()

    def minimize(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        return optimizer.minimize(*args, **kwargs)

    def update(self) -> None:
        """The scale never changes."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """The scale of a checkpoint from a GPU does not apply here."""
