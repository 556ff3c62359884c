"""How `fleet` is to train. Only data parallelism can be chosen."""

from __future__ import annotations

from typing import Any

from ...mpi import world
from ..buckets import BUCKET_MEGABYTES

# Switches that would change how a model is split or updated.
_REFUSED = """
    a_sync adaptive_localsgd asp auto auto_search dgc elastic fp16_allreduce gradient_merge
    heter_ccl_mode is_fl_ps_mode lamb lars localsgd pipeline qat semi_auto sharding
    tensor_parallel
"""
# Switches for GPUs and static programs, which do nothing to Paddle's eager code on a CPU either.
_IDLE = """
    amp cudnn_batchnorm_spatial_persistent cudnn_exhaustive_search fuse_all_reduce_ops
    fuse_grad_merge recompute sync_batch_norm sync_nccl_allreduce use_hierarchical_allreduce
    without_graph_optimization
"""
_DEGREES = "mp_degree", "pp_degree", "sep_degree", "sharding_degree"


class DistributedStrategy:
    fuse_grad_size_in_MB: float
    last_comm_group_size_MB: float
    find_unused_parameters: bool
    hybrid_configs: dict[str, Any]

    def __init__(self) -> None:
        switches = (_REFUSED + _IDLE).split()
        vars(self).update(
            dict.fromkeys(switches, False),
            **{f"{name}_configs": {} for name in switches},
            fuse_grad_size_in_MB=BUCKET_MEGABYTES,
            last_comm_group_size_MB=1,
            find_unused_parameters=False,
            hybrid_configs={"dp_degree": -1, **dict.fromkeys(_DEGREES, 1)},
            nccl_comm_num=1,
            hierarchical_allreduce_inter_nranks=1,
            conv_workspace_size_limit=512,
            build_strategy=None,
            execution_strategy=None,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise AttributeError(f"a DistributedStrategy has no setting {name!r}")
        if name in _REFUSED.split() and value:
            raise NotImplementedError(f"sot's fleet is data-parallel only, and has no {name}")
        vars(self)[name] = self.hybrid_configs | value if name == "hybrid_configs" else value

    def check(self) -> None:
        degrees = self.hybrid_configs
        for name in _DEGREES:
            if degrees[name] not in (-1, 1):
                raise NotImplementedError(f"sot's fleet is data-parallel only: {name} must be 1")
        if degrees["dp_degree"] not in (-1, world.SIZE):
            raise ValueError(f"dp_degree is {degrees['dp_degree']}, but {world.SIZE} ranks run")
