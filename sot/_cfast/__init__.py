"""The parts that run on every call: hook, dispatch, guards, plan runner and kernels."""
