"""The ways to run a workload. Each module imports its own library, so load only the one in use."""

import importlib

from .engine import Engine

PEERS = ("numba", "numexpr", "jax", "torch")


def load_engine(name: str, threads: int) -> Engine:
    module = importlib.import_module(f"{__name__}.{name}_engine")
    engine: Engine = module.ENGINE(threads)
    return engine
