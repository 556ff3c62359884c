"""Walks through a layer and its sublayers, with paths such as "body.0.weight"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .layer import Layer


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def walk(layer: Layer, prefix: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Layer]]:
    """Every path to a layer, but for those that lead back to a layer `above`."""
    if id(layer) not in above:
        yield prefix, layer
        for name, child in layer._sub_layers.items():
            yield from walk(child, _joined(prefix, name), (*above, id(layer)))


def distinct(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, value in pairs:
        if id(value) not in seen:
            seen.add(id(value))
            yield name, value


def named(
    root: Layer, table: str, prefix: str, is_deep: bool, is_distinct: bool
) -> Iterator[tuple[str, Any]]:
    """The members in each layer's mapping `table`, by their paths."""
    found = (
        (_joined(path, name), value)
        for path, layer in (walk(root, prefix) if is_deep else [(prefix, root)])
        for name, value in getattr(layer, table).items()
    )
    return distinct(found) if is_distinct else found


def member(root: Layer, path: str, table: str, noun: str) -> Any:
    above, _, name = path.rpartition(".")
    owner = root.get_sublayer(above)
    if name not in (members := getattr(owner, table)):
        raise AttributeError(f"{type(owner).__name__} has no {noun} {name!r}")
    return members[name]
