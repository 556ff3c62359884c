"""Live mappings of a layer's sublayers, parameters and buffers.

A member is an ordinary attribute, known by its type, so reading one costs nothing extra and needs
no special guard. These mappings are windows on the attributes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping, MutableSet
from typing import TYPE_CHECKING, Any

from ..tensor.core import Tensor
from .parameter import Parameter

if TYPE_CHECKING:
    from .layer import Layer

# A member whose name is taken, say by a list or a method, is stored with this before its name.
HIDDEN = "hidden "


class Members(MutableMapping[str, Any]):
    """The attributes of `layer` for which `holds` is true. One of type `kind` can be added."""

    def __init__(self, layer: Layer, kind: type, holds: Callable[[Any], bool]) -> None:
        self.layer, self.kind, self.holds = layer, kind, holds

    def copy(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in vars(self.layer).items():
            if self.holds(value) and (
                (name := key.removeprefix(HIDDEN)) == key or name not in found
            ):
                found[name] = value
        return found

    def _key(self, name: str) -> str | None:
        own = vars(self.layer)
        if self.holds(own.get(name)):
            return name
        if isinstance(name, str) and self.holds(own.get(HIDDEN + name)):
            return HIDDEN + name
        return None

    def __contains__(self, name: Any) -> bool:
        return self._key(name) is not None

    def __getitem__(self, name: str) -> Any:
        """A member that was set to None is not listed, but can still be read."""
        key, own = self._key(name), vars(self.layer)
        if key is None and own.get(name, False) is not None:
            raise KeyError(name)
        return own[name if key is None else key]

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {type(name).__name__}")
        if not (value is None or isinstance(value, self.kind)):
            raise TypeError(f"{name} must be a {self.kind.__name__}, not {type(value).__name__}")
        own, key = vars(self.layer), self._key(name)
        if key is None:
            is_free = own.get(name) is None or isinstance(own[name], self.kind)
            key = name if is_free and not hasattr(type(self.layer), name) else HIDDEN + name
        own[key] = value
        if self.kind is Tensor and not isinstance(value, Parameter):
            self.layer._sot_saved.add(name)
        self.layer._sot_refresh()

    def __delitem__(self, name: str) -> None:
        self[name]
        key = self._key(name)
        del vars(self.layer)[name if key is None else key]
        self.layer._sot_saved.discard(name)
        self.layer._sot_refresh()

    def __len__(self) -> int:
        return len(self.copy())

    def __iter__(self) -> Iterator[str]:
        return iter(self.copy())

    def __reversed__(self) -> Iterator[str]:
        return reversed(self.copy())

    def keys(self) -> Any:
        return self.copy().keys()

    def values(self) -> Any:
        return self.copy().values()

    def items(self) -> Any:
        return self.copy().items()

    def popitem(self, last: bool = True) -> tuple[str, Any]:
        if not (names := list(self)):
            raise KeyError("there are no members")
        name = names[-1 if last else 0]
        return name, self.pop(name)

    def move_to_end(self, name: str, last: bool = True) -> None:
        own = vars(self.layer)
        for each in [name] if last else [name, *(other for other in self if other != name)]:
            if (key := self._key(each)) is None:
                raise KeyError(each)
            own[key] = own.pop(key)
        self.layer._sot_refresh()

    def replace(self, members: Any) -> None:
        wanted = dict(members)
        self.clear()
        self.update(wanted)

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> Any:
        """A copy stands alone, as that of a dict does."""
        return dict, (self.copy(),)


def is_parameter(value: Any) -> bool:
    return isinstance(value, Parameter)


def is_buffer(value: Any) -> bool:
    return isinstance(value, Tensor) and not isinstance(value, Parameter)


class UnsavedNames(MutableSet[str]):
    """Of the buffers that a state dict leaves out."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer

    def __contains__(self, name: Any) -> bool:
        return name in self.layer._buffers and name not in self.layer._sot_saved

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self.layer._buffers)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def add(self, value: str) -> None:
        self.layer._sot_saved.discard(value)

    def discard(self, value: str) -> None:
        self.layer._sot_saved.add(value)
