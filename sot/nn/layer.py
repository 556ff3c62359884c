"""The base of every model.

Parameters, buffers and sublayers are ordinary attributes, told apart by their types.
"""

from __future__ import annotations

import re
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ..tensor.core import Tensor
from ..tensor.dtypes import get_default_dtype
from ..tensor.functions.conversion import dtype_among
from ..tensor.functions.creation import zeros
from ..tensor.functions.inplace import change_dtype
from . import names
from .hooks import HookHandle, Hooks
from .parameter import Parameter, create_parameter


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer:
    __module__ = "sot.nn"
    _scope = "layer"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._scope = re.sub(
            r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__
        ).lower()

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        # Models make layers such as ReLU within `forward`, so all this has to be easy to trace.
        self.training = True
        self._hooks: Hooks | None = None
        scope = name_scope or self._scope
        self._numbered = scope, names.next_number(scope)
        self._dtype = dtype or get_default_dtype()
        self._saved_buffers: set[str] = set()

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._hooks is None:
            return self.forward(*inputs, **kwargs)
        return self._hooks.call(self, inputs, kwargs)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `forward`")

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookHandle:
        """Call `hook(layer, inputs)` before `forward`. A result replaces the inputs."""
        self._hooks = self._hooks or Hooks()
        return HookHandle(self._hooks.before, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookHandle:
        """Call `hook(layer, inputs, output)` after `forward`. A result replaces the output."""
        self._hooks = self._hooks or Hooks()
        return HookHandle(self._hooks.after, hook, prepend, with_kwargs)

    def full_name(self) -> str:
        return "{}_{}".format(*self._numbered)

    def create_parameter(
        self,
        shape: Any,
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        """A new parameter, or None if `attr` is False."""
        if attr is False:
            return None
        name = names.generate(f"{self.full_name()}.{'b' if is_bias else 'w'}")
        dtype = dtype or self._dtype
        return create_parameter(shape, dtype, name, attr, is_bias, default_initializer)

    def create_tensor(
        self, name: str | None = None, persistable: bool | None = None, dtype: Any = None
    ) -> Tensor:
        return zeros([0], dtype or self._dtype)

    def _register(self, name: str, value: Any, kind: type) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {type(name).__name__}")
        if not name or hasattr(type(self), name):
            raise KeyError(f"{name!r} cannot name a part of a {type(self).__name__}")
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
        setattr(self, name, value)
        return value

    def add_parameter(self, name: str, parameter: Parameter | None) -> Any:
        return self._register(name, parameter, Parameter)

    def add_sublayer(self, name: str, sublayer: Layer | None) -> Any:
        return self._register(name, sublayer, Layer)

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Any tensor attribute is a buffer, but only a persistable one is in the state dict."""
        self._register(name, tensor, Tensor)
        (self._saved_buffers.add if persistable else self._saved_buffers.discard)(name)

    @property
    def _sub_layers(self) -> dict[str, Layer]:
        return {name: x for name, x in vars(self).items() if isinstance(x, Layer)}

    @property
    def _parameters(self) -> dict[str, Parameter]:
        return {name: x for name, x in vars(self).items() if isinstance(x, Parameter)}

    @property
    def _buffers(self) -> dict[str, Tensor]:
        tensors = ((name, x) for name, x in vars(self).items() if isinstance(x, Tensor))
        return {name: x for name, x in tensors if not isinstance(x, Parameter)}

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        return _distinct(iter(self._sub_layers.items()))

    def children(self) -> Iterator[Layer]:
        return (layer for _, layer in self.named_children())

    def _walk(self, prefix: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, Layer]]:
        """Every path to a layer, but for those that lead back to a layer `above`."""
        if id(self) not in above:
            yield prefix, self
            for name, layer in self._sub_layers.items():
                yield from layer._walk(_joined(prefix, name), (*above, id(self)))

    def named_sublayers(
        self, prefix: str = "", include_self: bool = False, *, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        found = (pair for pair in self._walk(prefix) if include_self or pair[1] is not self)
        return _distinct(found) if remove_duplicate else found

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named(
        self, members: Callable[[Layer], dict[str, Any]], prefix: str, deep: bool, distinct: bool
    ) -> Iterator[tuple[str, Any]]:
        layers = self._walk(prefix) if deep else [(prefix, self)]
        found = ((_joined(path, k), x) for path, each in layers for k, x in members(each).items())
        return _distinct(found) if distinct else found

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named(lambda x: x._parameters, prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        return [each for _, each in self.named_parameters("", include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named(lambda x: x._buffers, prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        return [each for _, each in self.named_buffers("", include_sublayers)]

    def _saved(self) -> dict[str, Tensor]:
        buffers = {name: x for name, x in self._buffers.items() if name in self._saved_buffers}
        return {**self._parameters, **buffers}

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
    ) -> dict[str, Tensor]:
        """The live parameters and persistable buffers, by their paths."""
        state = OrderedDict() if destination is None else destination
        for name, tensor in self._named(Layer._saved, "", include_sublayers, False):
            state[structured_name_prefix + name] = tensor
        return state

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy in what fits, and warn of the rest. Returns the missing and the unexpected keys."""
        missing, used, problems = [], {"StructuredToParameterName@@"}, []
        for path, tensor in self.state_dict().items():
            key = path if use_structured_name else tensor.name
            if key not in state_dict:
                missing.append(path)
                problems.append(f"{key} is missing")
            elif (shape := list(state_dict[key].shape)) != tensor.shape:
                missing.append(path)
                problems.append(f"{key} has the shape {shape}, not {list(tensor.shape)}")
            else:
                tensor.set_value(state_dict[key])
                used.add(key)
        unexpected = [key for key in state_dict if key not in used]
        problems += [f"{key} is unexpected" for key in unexpected if key not in missing]
        if problems:
            warnings.warn("set_state_dict skipped entries: " + "; ".join(problems), stacklevel=2)
        return missing, unexpected

    set_dict = load_dict = set_state_dict

    def train(self, mode: bool = True) -> Self:
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self) -> Self:
        return Layer.train(self, False)

    def apply(self, fn: Callable[[Layer], Any]) -> Self:
        """Call `fn` on each sublayer, the innermost first, and then on this one."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_gradients(not set_to_none)

    def to(self, *targets: Any, **options: Any) -> Self:
        """Given a dtype, convert the floating-point parameters and buffers in place."""
        if (dtype := dtype_among(*targets, **options)) is not None:
            for tensor in (*self.parameters(), *self.buffers()):
                if tensor.is_floating_point():
                    change_dtype(tensor, dtype)
            for layer in self.sublayers(include_self=True):
                layer._dtype = dtype
        return self

    def astype(self, dtype: Any) -> Self:
        return self.to(dtype=dtype)

    def float(self) -> Self:
        return self.to(dtype="float32")

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        inside = "".join(f"\n{line}" for line in lines).replace("\n", "\n  ")
        return f"{type(self).__name__}({self.extra_repr()}{inside}{inside and chr(10)})"


def _distinct(pairs: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, value in pairs:
        if id(value) not in seen:
            seen.add(id(value))
            yield name, value
