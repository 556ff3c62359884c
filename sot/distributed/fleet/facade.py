"""The object whose methods are `fleet`'s functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...mpi import world
from ...mpi.group import WORLD, Group
from ...nn.layer import Layer
from ..collectives import barrier
from ..groups import init_parallel_env
from ..parallel import DataParallel
from .strategy import DistributedStrategy

_ALONE = Group(-1, [world.RANK])


class HybridCommunicateGroup:
    """The ranks as a grid, of which only the data-parallel side is longer than 1."""

    nranks, global_rank = world.SIZE, world.RANK

    def get_global_rank(self) -> int:
        return world.RANK

    get_data_parallel_rank = get_global_rank

    def get_data_parallel_world_size(self) -> int:
        return world.SIZE

    def get_data_parallel_group(self) -> Group:
        return WORLD

    def get_data_parallel_group_src_rank(self) -> int:
        return 0

    def get_model_parallel_rank(self) -> int:
        return 0

    def get_model_parallel_world_size(self) -> int:
        return 1

    def get_model_parallel_group(self) -> Group:
        return _ALONE

    get_stage_id = get_sharding_parallel_rank = get_sep_parallel_rank = get_model_parallel_rank
    get_pipe_parallel_world_size = get_sep_parallel_world_size = get_model_parallel_world_size
    get_sharding_parallel_world_size = get_model_parallel_world_size
    get_pipe_parallel_group = get_sharding_parallel_group = get_model_parallel_group


class UtilBase:
    """Collectives on NumPy values. Every rank is a worker, so `comm_world` changes nothing."""

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> Any:
        if mode not in ("sum", "max", "min"):
            raise ValueError(f"the mode must be 'sum', 'max' or 'min', not {mode!r}")
        return getattr(np, mode)(self.all_gather(np.asarray(input)), axis=0)

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        return WORLD.exchange("fleet.util.all_gather", [input] * world.SIZE)

    def barrier(self, comm_world: str = "worker") -> None:
        barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """This rank's run of the files. The first ranks take what is left over."""
        size, extra = divmod(len(files), world.SIZE)
        start = world.RANK * size + min(world.RANK, extra)
        return files[start : start + size + (extra > world.RANK)]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        if rank_id == world.RANK:
            print(message)


class Fleet:
    def __init__(self) -> None:
        self._strategy, self.util = DistributedStrategy(), UtilBase()

    def init(
        self,
        role_maker: Any = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> Fleet:
        if world.SIZE > 1 and not (is_collective or getattr(role_maker, "_is_collective", False)):
            raise NotImplementedError("sot has no parameter servers: pass is_collective=True")
        self._adopt(strategy or DistributedStrategy())
        init_parallel_env()
        return self

    def _adopt(self, strategy: DistributedStrategy) -> None:
        strategy.check()
        self._strategy = strategy

    def distributed_model(self, model: Layer) -> Layer:
        """A `DataParallel`, or in a world of one the model itself."""
        if world.SIZE == 1:
            return model
        strategy = self._strategy
        sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
        return DataParallel(model, None, *sizes, strategy.find_unused_parameters)

    def distributed_optimizer(
        self, optimizer: Any, strategy: DistributedStrategy | None = None
    ) -> Any:
        """The optimiser itself, since `backward` leaves it the averaged gradients."""
        self._adopt(strategy or self._strategy)
        return optimizer

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        return HybridCommunicateGroup()

    def worker_index(self) -> int:
        return world.RANK

    def worker_num(self) -> int:
        return world.SIZE

    def local_rank(self) -> int:
        return world.LOCAL_RANK

    def is_first_worker(self) -> bool:
        return world.RANK == 0

    def is_worker(self) -> bool:
        return True

    def is_server(self) -> bool:
        return False

    def barrier_worker(self) -> None:
        barrier()

    def init_worker(self, scopes: Any = None) -> None:
        """There are no parameter servers to connect to."""

    def stop_worker(self) -> None:
        """There are no parameter servers to take leave of."""
