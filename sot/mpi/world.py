"""This process's place among the ranks of a job.

It is read from what `mpiexec` puts in the environment, so asking for it never starts MPI. A
data loader's worker, which must not start MPI, gets the answer of the rank that made it.
"""

from __future__ import annotations

import os

# The variables that hold the rank and the number of ranks, under MPICH, Open MPI and Slurm.
_IN_THE_JOB = (
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
)
_ON_THIS_MACHINE = (
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("SLURM_LOCALID", "SLURM_NTASKS_PER_NODE"),
    *_IN_THE_JOB,  # a launcher that says nothing of machines is taken to use one
)
FOLDER_VARIABLE = "SOT_JOB_FOLDER"  # where our own launcher's ranks leave word for each other


def _read(pairs: tuple[tuple[str, str], ...]) -> tuple[int, int]:
    for rank, size in pairs:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


RANK, SIZE = _read(_IN_THE_JOB)
LOCAL_RANK, LOCAL_SIZE = _read(_ON_THIS_MACHINE) if SIZE > 1 else (0, 1)
