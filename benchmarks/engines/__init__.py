"""The ways to run a workload. Each module imports its own library, so load only the one in use."""

import importlib

from .engine import Engine

PEERS = ("numba", "pythran", "numexpr", "jax", "torch")
PEERS_FOR_LOOPS = ("numba", "pythran", "jax")  # the others have no loops, or would unroll them


def load_engine(name: str, threads: int) -> Engine:
    module = importlib.import_module(f"{__name__}.{name}_engine")
    engine: Engine = module.ENGINE(threads)
    return engine
