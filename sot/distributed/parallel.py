"""Data parallelism: each rank trains a replica of the model on its own share of every batch."""

from __future__ import annotations

import contextlib
import types
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from ..mpi.group import Group
from ..nn.layer import Layer
from ..tensor.autograd.modes import is_grad_enabled
from ..tensor.core import Tensor
from .buckets import BUCKET_MEGABYTES, Reducer
from .collectives import broadcast
from .groups import (
    ParallelEnv,
    checked,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_initialized,
)

__all__ = ["DataParallel", "ParallelEnv", "get_rank", "get_world_size", "init_parallel_env"]

# Projects ask this private function of Paddle's whether they still have to initialise.
parallel_helper = types.SimpleNamespace(_is_parallel_ctx_initialized=is_initialized)
# A reducer lives as long as its model, since the wrapper may be gone by the time of `backward`.
_REDUCERS: weakref.WeakKeyDictionary[Layer, Reducer] = weakref.WeakKeyDictionary()


def sync_params_buffers(model: Layer, comm_group: Group | None = None, src_rank: int = 0) -> None:
    """Give every replica the parameters and buffers of one rank."""
    group, state = checked(comm_group), model.state_dict()
    group.agree("DataParallel", f"{len(state)} parameters and buffers")
    for tensor in state.values():
        broadcast(tensor, src_rank, group)


class DataParallel(Layer):
    """Starts every replica from the first rank's state, and averages their gradients in `backward`.

    The buffer sizes are those of the buckets, in MB. A parameter that some ranks leave unused
    counts as zeros there, whatever `find_unused_parameters` says.
    """

    __module__ = "sot"

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = BUCKET_MEGABYTES,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel needs a Layer, not {type(layers).__name__}")
        if min(comm_buffer_size, last_comm_buffer_size) <= 0:
            raise ValueError("DataParallel: the buffer sizes must be positive")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self.group = layers, checked(group)
        self.find_unused_parameters, self.grad_need_sync = find_unused_parameters, True
        self._reducer: Reducer | None = None
        if self.group.nranks > 1:
            sync_params_buffers(layers, self.group, self.group.ranks[0])
            sizes = comm_buffer_size, last_comm_buffer_size
            self._reducer = _REDUCERS[layers] = Reducer(layers.parameters(), self.group, *sizes)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        outputs = self._layers(*inputs, **kwargs)
        if self._reducer is not None and self.grad_need_sync and is_grad_enabled():
            self._reducer.follow_so_far()
        return outputs

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of a `forward` in here add up locally, and go with the next one outside."""
        before, self.grad_need_sync = self.grad_need_sync, False
        try:
            yield
        finally:
            self.grad_need_sync = before

    def scale_loss(self, loss: Tensor) -> Tensor:
        """From Paddle's older API. `backward` already averages."""
        return loss

    def apply_collective_grads(self) -> None:
        """From Paddle's older API. `backward` already averages."""

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """The model's own, so that a checkpoint does not depend on how it was trained."""
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        return self._layers.set_state_dict(state_dict, use_structured_name)

    set_dict = load_dict = set_state_dict
