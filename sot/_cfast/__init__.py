"""The parts that run on every call: hook, dispatch, guards, plan runner and kernels."""

from .. import _flags, _threads  # noqa: F401 (they apply the environment's settings to these parts)
