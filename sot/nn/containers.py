"""Layers that hold other layers, or parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Self

from .layer import Layer
from .members import HIDDEN, Members
from .parameter import Parameter
from .synonyms import with_synonyms


def _is_item(series: _Series, name: str, value: Any) -> bool:
    """None may keep a numbered place."""
    return isinstance(value, series._sot_kind) or (value is None and name.isdigit())


def _keys(series: _Series) -> list[str]:
    return [key for key, value in vars(series).items() if _is_item(series, key, value)]


def _put(holder: Any, name: str, item: Any) -> None:
    (holder.add_sublayer if holder._sot_kind is Layer else holder.add_parameter)(name, item)


def _renumber(series: _Series, items: list[Any]) -> None:
    for key in _keys(series):
        del vars(series)[key]
    series._sot_refresh()
    series.extend(items)


class _Series(Layer):
    """`_sot_items` mirrors the attributes of one type, so that iterating costs one read."""

    _sot_kind: type = Layer
    _sot_items: tuple[Any, ...] = ()

    def _sot_refresh(self) -> None:
        vars(self)["_sot_items"] = tuple([vars(self)[key] for key in _keys(self)])

    def _sot_like(self, items: Iterable[Any]) -> Any:
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        matters = _is_item(self, name, value) or isinstance(vars(self).get(name), self._sot_kind)
        object.__setattr__(self, name, value)
        if matters:
            self._sot_refresh()

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        self._sot_refresh()

    def __len__(self) -> int:
        return len(self._sot_items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sot_items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return (self._sub_layers if self._sot_kind is Layer else self._parameters)[index]
        found = self._sot_items[index]
        return self._sot_like(found) if isinstance(index, slice) else found

    def __setitem__(self, index: Any, item: Any) -> None:
        _put(
            self, index if isinstance(index, str) else _keys(self)[index].removeprefix(HIDDEN), item
        )

    def __delitem__(self, index: Any) -> None:
        items = list(self._sot_items)
        del items[index]
        _renumber(self, items)

    def pop(self, key: Any = -1) -> Any:
        item = self[key]
        del self[key]
        return item

    @with_synonyms
    def append(self, sublayer: Any) -> Self:
        number = len(self._sot_items)
        while str(number) in vars(self):
            number += 1
        _put(self, str(number), sublayer)
        return self

    @with_synonyms
    def extend(self, sublayers: Iterable[Any]) -> Self:
        for item in list(sublayers):
            self.append(item)
        return self

    __iadd__ = extend

    def __add__(self, other: Iterable[Any]) -> Any:
        return self._sot_like([*self, *other])

    @with_synonyms
    def insert(self, index: int, sublayer: Any) -> None:
        self.append(sublayer)
        items = list(self._sot_items[:-1])
        items.insert(index, sublayer)
        _renumber(self, items)


class LayerList(_Series):
    @with_synonyms
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        _Series.extend(self, () if sublayers is None else sublayers)

    def _sot_like(self, items: Iterable[Any]) -> Any:
        return LayerList(items)


class ParameterList(_Series):
    _sot_kind = Parameter

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        self.extend(() if parameters is None else parameters)

    def append(self, parameter: Any) -> Self:
        return super().append(parameter)

    def _sot_like(self, items: Iterable[Any]) -> Any:
        return ParameterList(items)


class Sequential(_Series):
    """Takes layers, pairs of a name and a layer, or one dict of them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        is_dict = len(layers) == 1 and isinstance(layers[0], Mapping)
        for each in layers[0].items() if is_dict else layers:
            if not isinstance(each, list | tuple):
                _Series.append(self, each)
            elif len(each) == 2 and isinstance(each[0], str):
                self.add_sublayer(*each)
            else:
                raise TypeError(
                    "Sequential takes layers, or pairs of a name and a layer. "
                    "For a list of them, write Sequential(*layers)."
                )

    def _sot_like(self, items: Iterable[Any]) -> Any:
        return Sequential(*items)

    def __delitem__(self, index: Any) -> None:
        """The other layers keep their names."""
        keys = index if isinstance(index, str) else _keys(self)[index]
        for key in keys if isinstance(index, slice) else [keys]:
            del self._sub_layers[key.removeprefix(HIDDEN)]

    def forward(self, input: Any) -> Any:
        for layer in self._sot_items:
            input = layer(input)
        return input


class _Table(Layer, MutableMapping[str, Any]):
    """Any string may be a key."""

    __eq__, __hash__ = object.__eq__, object.__hash__
    _sot_kind: type = Layer

    @property
    def _sot_members(self) -> Members:
        return self._sub_layers if self._sot_kind is Layer else self._parameters

    def __getitem__(self, key: str) -> Any:
        return self._sot_members[key]

    def __setitem__(self, key: str, item: Any) -> None:
        if not (isinstance(key, str) and isinstance(item, self._sot_kind)):
            kind = self._sot_kind.__name__
            raise TypeError(f"a {kind}Dict maps a string to a {kind}, not {key!r} to {item!r}")
        self._sot_members[key] = item

    def __delitem__(self, key: str) -> None:
        del self._sot_members[key]

    def __contains__(self, key: object) -> bool:
        return key in self._sot_members

    def __len__(self) -> int:
        return len(self._sot_members)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sot_members)

    def keys(self) -> Any:
        return self._sot_members.keys()

    def values(self) -> Any:
        return self._sot_members.values()

    def items(self) -> Any:
        return self._sot_members.items()


class LayerDict(_Table):
    @with_synonyms
    def __init__(self, sublayers: Mapping[str, Layer] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(sublayers or ())


class ParameterDict(_Table):
    _sot_kind = Parameter

    def __init__(self, parameters: Mapping[str, Parameter] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(parameters or ())
