"""Importing this fills the registry. It comes after the protocols, which the handlers use."""

from . import (  # noqa: F401
    array_creation,
    array_draws,
    array_methods,
    array_moving,
    array_padding,
    array_routines,
    array_shaping,
    python_builtins,
    python_caches,
    python_collections,
    python_containers,
    python_contexts,
    python_exceptions,
    python_iteration,
    python_objects,
    python_output,
    python_sets,
    ufuncs,
)
