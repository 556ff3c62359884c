"""Lists, tuples and dicts within each other. A dict's values come in the order of its keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any


def flatten(nest: Any) -> list[Any]:
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    if isinstance(nest, list | tuple):
        return [leaf for each in nest for leaf in flatten(each)]
    return [nest]


def _filled(nest: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(nest, dict):
        values = {key: _filled(nest[key], leaves) for key in sorted(nest)}
        return type(nest)([(key, values[key]) for key in nest])
    if isinstance(nest, list | tuple):
        parts = [_filled(each, leaves) for each in nest]
        return type(nest)(*parts) if hasattr(nest, "_fields") else type(nest)(parts)
    return next(leaves)


def pack_sequence_as(structure: Any, flat_sequence: list[Any]) -> Any:
    """The reverse of `flatten`."""
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(f"the structure has {count} leaves, not {len(flat_sequence)}")
    return _filled(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    leaves = zip(*[flatten(each) for each in structure], strict=True)
    return pack_sequence_as(structure[0], [func(*each) for each in leaves])
