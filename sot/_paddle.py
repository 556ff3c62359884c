"""The names that `sot` has in common with `paddle`."""

from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from . import autograd, base, device, fft, linalg, nn, signal
from ._alias import install_as_paddle
from ._unavailable import needing_gpu as _needing_gpu
from .amp import (
    autocast,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_enabled,
)
from .device import (
    disable_signal_handler,
    get_cuda_rng_state,
    get_cudnn_version,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_cuda_rng_state,
    set_device,
)
from .jit.switches import disable_static, enable_static, in_dynamic_mode
from .nn.parameter import LazyGuard, ParamAttr, create_parameter
from .tensor import dtypes as _dtypes
from .tensor import methods as _methods  # noqa: F401
from .tensor.autograd.engine import grad
from .tensor.autograd.modes import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from .tensor.core import Size, Tensor
from .tensor.dtypes import dtype, finfo, get_default_dtype, iinfo, set_default_dtype
from .tensor.functions.registry import FUNCTIONS as _FUNCTIONS
from .tensor.places import CPUPlace
from .tensor.random import Generator, get_rng_state, seed, set_rng_state

if TYPE_CHECKING:
    from . import io, metric, optimizer, regularizer
    from .files.checkpoints import load, save
    from .io.samplers import batch

# No graph holds a use of these that could be their first, so they can wait for it.
DEFERRED = {
    **{name: f".{name}" for name in ("io", "metric", "optimizer", "regularizer")},
    **{"batch": ".io.samplers", "load": ".files.checkpoints", "save": ".files.checkpoints"},
}

newaxis = None
manual_seed = seed

__all__ = [
    "CPUPlace",
    "Generator",
    "LazyGuard",
    "ParamAttr",
    "Size",
    "Tensor",
    "autocast",
    "autograd",
    "base",
    "batch",
    "create_parameter",
    "device",
    "disable_signal_handler",
    "disable_static",
    "dtype",
    "e",
    "enable_grad",
    "enable_static",
    "fft",
    "finfo",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "get_cuda_rng_state",
    "get_cudnn_version",
    "get_default_dtype",
    "get_device",
    "get_rng_state",
    "grad",
    "iinfo",
    "in_dynamic_mode",
    "inf",
    "install_as_paddle",
    "io",
    "is_autocast_enabled",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_grad_enabled",
    "linalg",
    "load",
    "manual_seed",
    "metric",
    "nan",
    "newaxis",
    "nn",
    "no_grad",
    "optimizer",
    "pi",
    "regularizer",
    "save",
    "seed",
    "set_cuda_rng_state",
    "set_default_dtype",
    "set_device",
    "set_grad_enabled",
    "set_rng_state",
    "signal",
]

if not TYPE_CHECKING:
    _PLACES = _needing_gpu("CUDAPinnedPlace CUDAPlace CustomPlace IPUPlace XPUPinnedPlace XPUPlace")
    globals().update(_PLACES)
    __all__ += [*_PLACES]
    _OF_NN = "adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm"
    _OTHERS = {name: getattr(nn.functional, name) for name in _OF_NN.split()}
    _OTHERS |= _dtypes.BY_NAME | _dtypes.BY_C_NAME | _FUNCTIONS
    globals().update(_OTHERS)
    __all__ += [*_OTHERS]
