"""The data-parallel part of Paddle's `fleet`."""

from . import utils
from .facade import Fleet, HybridCommunicateGroup, UtilBase
from .strategy import DistributedStrategy

fleet = Fleet()
init, util = fleet.init, fleet.util
distributed_model, distributed_optimizer = fleet.distributed_model, fleet.distributed_optimizer
get_hybrid_communicate_group = fleet.get_hybrid_communicate_group
worker_index = rank = fleet.worker_index
worker_num = nranks = world_size = fleet.worker_num
local_rank, barrier_worker = fleet.local_rank, fleet.barrier_worker
is_first_worker, is_worker, is_server = fleet.is_first_worker, fleet.is_worker, fleet.is_server
init_worker, stop_worker = fleet.init_worker, fleet.stop_worker

__all__ = [
    "DistributedStrategy",
    "Fleet",
    "HybridCommunicateGroup",
    "UtilBase",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "get_hybrid_communicate_group",
    "init",
    "init_worker",
    "is_first_worker",
    "is_server",
    "is_worker",
    "local_rank",
    "nranks",
    "rank",
    "stop_worker",
    "util",
    "utils",
    "worker_index",
    "worker_num",
    "world_size",
]
