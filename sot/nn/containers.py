"""Layers that hold other layers, or parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Self

from .layer import Layer
from .parameter import Parameter


class _Series(Layer):
    """`_items` mirrors the attributes of one type, so that iterating costs one read."""

    _kind: type = Layer
    _items: tuple[Any, ...] = ()

    def __init__(self, items: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if items is None else items)

    def _is_item(self, name: str, value: Any) -> bool:
        """None may keep a numbered place."""
        return isinstance(value, self._kind) or (value is None and name.isdigit())

    def _names(self) -> list[str]:
        return [name for name, x in vars(self).items() if self._is_item(name, x)]

    def _refresh(self) -> None:
        vars(self)["_items"] = tuple(vars(self)[name] for name in self._names())

    def __setattr__(self, name: str, value: Any) -> None:
        matters = self._is_item(name, value) or isinstance(vars(self).get(name), self._kind)
        object.__setattr__(self, name, value)
        if matters:
            self._refresh()

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        self._refresh()

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def _like(self, items: Iterable[Any]) -> Any:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return vars(self)[index]
        return self._like(self._items[index]) if isinstance(index, slice) else self._items[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        self._register(index if isinstance(index, str) else self._names()[index], item, self._kind)

    def __delitem__(self, index: Any) -> None:
        items = list(self._items)
        del items[index]
        self._renumber(items)

    def _renumber(self, items: list[Any]) -> None:
        for name in self._names():
            del vars(self)[name]
        self._refresh()
        self.extend(items)

    def append(self, item: Any) -> Self:
        number = len(self._items)
        while str(number) in vars(self):
            number += 1
        self._register(str(number), item, self._kind)
        return self

    def extend(self, items: Iterable[Any]) -> Self:
        for item in items:
            self.append(item)
        return self

    __iadd__ = extend

    def insert(self, index: int, item: Any) -> None:
        self.append(item)
        items = list(self._items[:-1])
        items.insert(index, item)
        self._renumber(items)


class LayerList(_Series):
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__(sublayers)

    def _like(self, items: Iterable[Any]) -> Any:
        return LayerList(items)


class ParameterList(_Series):
    _kind = Parameter

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__(parameters)

    def _like(self, items: Iterable[Any]) -> Any:
        return ParameterList(items)


class Sequential(_Series):
    """Takes layers, pairs of a name and a layer, or one dict of them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        is_dict = len(layers) == 1 and isinstance(layers[0], dict)
        for each in layers[0].items() if is_dict else layers:
            if not isinstance(each, list | tuple):
                self.append(each)
            elif len(each) == 2 and isinstance(each[0], str):
                self.add_sublayer(*each)
            else:
                raise TypeError(
                    "Sequential takes layers, or pairs of a name and a layer. "
                    "For a list of them, write Sequential(*layers)."
                )

    def _like(self, items: Iterable[Any]) -> Any:
        return Sequential(*items)

    def __delitem__(self, index: Any) -> None:
        """The other layers keep their names."""
        names = index if isinstance(index, str) else self._names()[index]
        for name in names if isinstance(index, slice) else [names]:
            delattr(self, name)

    def forward(self, input: Any) -> Any:
        for layer in self._items:
            input = layer(input)
        return input


class LayerDict(Layer, MutableMapping[str, Layer]):
    """Its layers are no attributes, so any string may be a key."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, sublayers: Mapping[str, Layer] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self._items: dict[str, Layer] = {}
        self.update(sublayers or ())

    @property
    def _sub_layers(self) -> dict[str, Layer]:
        return self._items | super()._sub_layers

    def add_sublayer(self, name: str, sublayer: Any) -> Any:
        self[name] = sublayer
        return sublayer

    def __getitem__(self, key: str) -> Layer:
        return self._items[key]

    def __setitem__(self, key: str, layer: Layer) -> None:
        if not (isinstance(key, str) and isinstance(layer, Layer)):
            raise TypeError(f"a LayerDict maps strings to layers, not {key!r} to {layer!r}")
        self._items[key] = layer

    def __delitem__(self, key: str) -> None:
        del self._items[key]

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def keys(self) -> Any:
        return self._items.keys()

    def values(self) -> Any:
        return self._items.values()

    def items(self) -> Any:
        return self._items.items()
