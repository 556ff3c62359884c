"""Who this process is in the job, and the groups that it can talk within."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Iterable
from typing import Any

from ..mpi import world
from ..mpi.group import GROUPS, WORLD, Group
from ..tensor.state import refuse_recording

_is_initialized = False


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    """Whether `init_parallel_env` has joined several ranks. As in Paddle, one alone is not."""
    return _is_initialized


def init_parallel_env(nccl_config: Any = None) -> Group | None:
    """Wait for all the ranks, and return their group. In a world of one there is none."""
    global _is_initialized
    if world.SIZE == 1:
        return None
    if not _is_initialized:
        WORLD.agree("init_parallel_env")
        _is_initialized = True
    return WORLD


def get_rank(group: Group | None = None) -> int:
    return world.RANK if group is None else group.rank


def get_world_size(group: Group | None = None) -> int:
    return world.SIZE if group is None else group.world_size


def get_backend(group: Group | None = None) -> str:
    return checked(group).backend


def get_group(id: int = 0) -> Group | None:
    group = GROUPS.get(id)
    return None if group is None or group.is_destroyed else group


def new_group(
    ranks: Iterable[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = datetime.timedelta(minutes=30),
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """Every rank of the job must call this, in the same order, whether it is a member or not."""
    members = WORLD.ranks if ranks is None else sorted(map(operator.index, ranks))
    if not members or len(set(members)) < len(members) or not set(members) <= set(WORLD.ranks):
        raise ValueError(f"a group needs distinct ranks from 0 to {world.SIZE - 1}, not {members}")
    if backend is not None and backend.lower() not in ("mpi", "gloo", "auto"):
        raise ValueError(f"the backend {backend!r} is for other devices; sot runs on MPI")
    return WORLD.subgroup(members, timeout.total_seconds())


def destroy_process_group(group: Group | None = None) -> None:
    """Forget one group, or all of them."""
    global _is_initialized
    if group is None or group is WORLD:
        _is_initialized = False
    for each in GROUPS.values() if group is None else [checked(group)]:
        each.is_destroyed = each is not WORLD


def checked(group: Group | None) -> Group:
    if group is None:
        return WORLD
    if not isinstance(group, Group):
        raise TypeError(f"a group from new_group() is needed, not {type(group).__name__}")
    if group.is_destroyed:
        raise ValueError(f"{group.name} has been destroyed")
    return group


def for_a_call(group: Group | None) -> Group:
    """A traced call would talk to the other ranks once, and not each time that it runs."""
    refuse_recording("it talks to other ranks")
    return checked(group)


def place_in(group: Group, rank: int, what: str) -> int:
    """Paddle's calls name a peer by its rank in the job, and MPI's by its place in the group."""
    if rank not in group.ranks:
        raise ValueError(f"{what}: there is no rank {rank!r} among {group.ranks}")
    return group.get_group_rank(rank)


class ParallelEnv:
    """The older way to ask. As in Paddle, `local_rank` is the rank in the whole job."""

    def __init__(self) -> None:
        self.rank = self.local_rank = world.RANK
        self.world_size = self.nranks = world.SIZE
        self.device_id = self.dev_id = world.LOCAL_RANK
        self.device_type, self.nrings = "", 1
        # Projects use these to elect one rank on each machine, by the text before the colon.
        self.current_endpoint = f"rank-{world.RANK - world.LOCAL_RANK}:{world.LOCAL_RANK}"

    @property
    def trainer_endpoints(self) -> list[str]:
        """It takes each machine to have as many ranks as this one, in a run."""
        places = (divmod(rank, world.LOCAL_SIZE) for rank in range(world.SIZE))
        return [f"rank-{machine * world.LOCAL_SIZE}:{local}" for machine, local in places]
