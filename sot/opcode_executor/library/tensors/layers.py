"""`parameters()` of a large model, as one guard.

Simulating the walk through hundreds of layers would use up most of a trace's budget.
"""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from ...._cfast.machine.guards import class_attribute
from ...interpreter.values import ListValue, Value, type_of
from ...protocols import attributes, calls, containers, operators
from ..registry import handles, once_imported

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_MANY = 16  # parameters; for fewer, the guards of a simulated walk are quicker than a real one


def _listed(layer: Any) -> tuple[Any, ...]:
    return tuple([parameter for _, parameter in layer.named_parameters()])


def _may_change_members(t: Tracer, real: Any, entries: dict[Any, Value]) -> bool:
    """Whether writing these entries to a real dict could change what a walk finds."""
    from ....nn.layer import Layer
    from ....nn.parameter import Parameter

    kinds = [
        *(type(real.get(key)) for key in entries),
        *map(type_of, map(t.resolve, entries.values())),
    ]
    return any(issubclass(kind, Layer | Parameter) for kind in kinds)


def _parameters(t: Tracer, self: Value, include_sublayers: Value = True) -> Value:
    from ....nn.layer import Layer

    layer, is_deep = t.resolve(self), operators.truth(t, include_sublayers)
    walk = class_attribute(layer.cls, "named_parameters", None)
    if is_deep and layer.source is not None and walk is vars(Layer)["named_parameters"]:
        own = {id(vars(each)) for each in Layer.sublayers(layer.source.value, include_self=True)}
        written = [(x, table) for x, table in t.inputs.changed_tables() if id(x) in own]
        is_as_found = not any(_may_change_members(t, x, table.entries) for x, table in written)
        if is_as_found and len(_listed(layer.source.value)) > _MANY:
            return ListValue(t.inputs.read_items(t.guards.call(_listed, layer.source)))
    method = attributes.require(t, layer, "named_parameters")
    pairs = calls.call(t, list, [calls.call(t, method, [], {"include_sublayers": is_deep})])
    return ListValue(tuple(t.resolve(pair)[1] for pair in containers.items(t, pairs)))


@once_imported("sot.nn.layer")
def _register() -> None:
    from ....nn.layer import Layer

    handles(inspect.unwrap(Layer.parameters))(_parameters)
