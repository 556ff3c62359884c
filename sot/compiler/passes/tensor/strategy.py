"""Which rewrites a converted function may use."""

from __future__ import annotations

import copy
import dataclasses


@dataclasses.dataclass(slots=True, kw_only=True)
class BuildStrategy:
    """Switches for the compiler's rewrites, with Paddle's names and defaults.

    None of them changes a result. `to_static` without a strategy has them all on.
    """

    fuse_elewise_add_act_ops: bool = False
    fuse_bn_act_ops: bool = False
    fuse_bn_add_act_ops: bool = True
    fuse_gemm_epilogue: bool = False
    enable_auto_fusion: bool = False
    enable_inplace: bool = True
    enable_addto: bool = False
    build_cinn_pass: bool = False
    fuse_relu_depthwise_conv: bool = False

    def __setattr__(self, name: str, value: object) -> None:
        if name not in (*FIELDS, *_IDLE):
            raise AttributeError(
                f"BuildStrategy has no field {name!r}; the fields are {', '.join(FIELDS)}"
            )
        if value not in (True, False):
            raise TypeError(f"BuildStrategy.{name} must be True or False, not {value!r}")
        object.__setattr__(self, name, bool(value))

    def copy(self) -> BuildStrategy:
        return copy.copy(self)


_IDLE = "build_cinn_pass", "fuse_relu_depthwise_conv"  # as they are in Paddle's build for CPUs
FIELDS = tuple(field.name for field in dataclasses.fields(BuildStrategy) if field.name not in _IDLE)
