"""torch.compile, which traces NumPy code itself and takes and returns ndarrays."""

from typing import Any, ClassVar

import numpy as np
import torch
import torch._dynamo  # Imported here so that the first call is not charged for it.

from ..workloads import learning, stencils
from .engine import Engine, Function


def kmeans(points, centres, iterations):
    """Without boolean indexing, whose data-dependent shapes break the graph."""
    for _ in range(iterations):
        labels = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
        members = (labels[:, None] == np.arange(len(centres))).astype(np.float64)
        centres = members.T @ points / members.sum(axis=0)[:, None]
    return centres, labels


def jacobi_2d(a, b, sweeps):
    """Compiles two sweeps and loops in Python: all of them unrolled take far longer to compile."""
    compiled = torch.compile(stencils.jacobi_2d, dynamic=False)
    for _ in range(sweeps // 2):
        compiled(a, b, 2)
    return compiled(a, b, 1) if sweeps % 2 else a


class Torch(Engine):
    rewrites: ClassVar = {learning.kmeans: kmeans, stencils.jacobi_2d: jacobi_2d}

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        torch.set_num_threads(threads)

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        return function if function is jacobi_2d else torch.compile(function, dynamic=False)


ENGINE = Torch
