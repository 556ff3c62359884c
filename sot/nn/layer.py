"""The base of every model.

Parameters, buffers and sublayers are ordinary attributes, told apart by their types. Subclasses
may use any private name that Paddle's `Layer` leaves free, so ours start with `_sot`.
"""

from __future__ import annotations

import copy
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Self

from .._cfast.frames.wrapper import skip_getattr
from ..tensor.core import Tensor
from ..tensor.dtypes import get_default_dtype
from ..tensor.functions.conversion import dtype_among
from ..tensor.functions.creation import zeros
from ..tensor.functions.inplace import change_dtype
from . import names, states, tree
from .hooks import HookHandle, Hooks
from .members import Members, UnsavedNames, is_buffer, is_parameter
from .parameter import Parameter, create_parameter
from .synonyms import with_synonyms


def _is_layer(value: Any) -> bool:
    return isinstance(value, Layer)


def _hooks_of(layer: Layer) -> Hooks:
    if layer._sot_hooks is None:
        layer._sot_hooks = Hooks()
    return layer._sot_hooks


def _refilled(table: dict[Any, Any], entries: Any) -> None:
    wanted = dict(entries)
    table.clear()
    table.update(wanted)


def _register(members: Members, name: str, tensor: Any, kind: type) -> None:
    if isinstance(name, str) and (not name or hasattr(type(members.layer), name)):
        raise KeyError(f"{name!r} cannot name a part of a {type(members.layer).__name__}")
    if not (tensor is None or isinstance(tensor, kind)):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(tensor).__name__}")
    members[name] = tensor


def _converted(root: Layer, dtype: Any, excluded: Any = None, floats_only: bool = True) -> Any:
    kinds = tuple(excluded) if isinstance(excluded, list | tuple) else excluded or ()
    for layer in root.sublayers(include_self=True):
        if not isinstance(layer, kinds):
            for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                if tensor.is_floating_point() or not floats_only:
                    change_dtype(tensor, dtype)
            layer._dtype = dtype
    return root


def _build_once(layer: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """A subclass may put off making its parameters until it sees its first inputs."""
    if not getattr(layer, "_built", False):
        layer._build_once(*inputs, **kwargs)
        layer._built = True


class _Helper:
    """What subclasses ask of Paddle's `_helper` outside static mode."""

    get_default_dtype = staticmethod(get_default_dtype)


class Layer:
    __module__ = "sot.nn"
    _sot_scope = "layer"
    _helper: Any = _Helper()
    _cast_to_low_precision = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._sot_scope = re.sub(
            r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", cls.__name__
        ).lower()
        # Our `__getattr__` finds nothing new, and would keep Python from passing the model to
        # a converted method in `Model().forward(x)`.
        others = (vars(base) for base in cls.__mro__ if base not in (Layer, object))
        if not any("__getattr__" in each or "__getattribute__" in each for each in others):
            skip_getattr(cls)

    def __init__(self, name_scope: str | None = None, dtype: Any = "float32") -> None:
        """As in Paddle, "float32" here yields to the default dtype."""
        # Models make layers such as ReLU within `forward`, so all this has to be easy to trace.
        self.training = True
        self._sot_hooks: Hooks | None = None
        scope = name_scope or self._sot_scope
        self._sot_name: tuple[Any, ...] = scope, names.next_number(scope)
        self._dtype = get_default_dtype() if dtype in (None, "float32") else dtype
        self._sot_saved: set[str] = set()  # the names of the persistable buffers
        if hasattr(type(self), "_build_once"):
            self.register_forward_pre_hook(_build_once, with_kwargs=True)

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._sot_hooks is None:
            return self.forward(*inputs, **kwargs)
        return self._sot_hooks.call(self, inputs, kwargs)

    if not TYPE_CHECKING:  # which would take every name for an attribute

        def __getattr__(self, name):
            """Paddle's finds the members, so models call it by name. A mixin's has its turn too."""
            try:
                return object.__getattribute__(self, name)
            except AttributeError:
                if not hasattr(super(), "__getattr__"):
                    raise
            return super().__getattr__(name)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `forward`")

    def backward(self, *inputs: Any) -> NoReturn:
        raise ValueError("a Layer has no `backward`: call that of its loss, or write a PyLayer")

    def full_name(self) -> str:
        return self._full_name

    @property
    def _full_name(self) -> str:
        return "_".join(map(str, self._sot_name))

    @_full_name.setter
    def _full_name(self, name: str) -> None:
        self._sot_name = (name,)

    def _get_name(self) -> str:
        return type(self).__name__

    # Hooks

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookHandle:
        """Call `hook(layer, inputs)` before `forward`. A result replaces the inputs."""
        return _hooks_of(self).add(self._forward_pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookHandle:
        """Call `hook(layer, inputs, output)` after `forward`. A result replaces the output."""
        options = prepend, with_kwargs, always_call
        return _hooks_of(self).add(self._forward_post_hooks, hook, *options)

    register_forward_hook = register_forward_post_hook

    def register_state_dict_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(state)` once this layer's entries are in it. A result replaces the state."""
        return _hooks_of(self).add(self._state_dict_hooks, hook)

    _forward_pre_hooks: Any = property(
        lambda self: _hooks_of(self).before, lambda self, x: _refilled(_hooks_of(self).before, x)
    )
    _forward_post_hooks: Any = property(
        lambda self: _hooks_of(self).after, lambda self, x: _refilled(_hooks_of(self).after, x)
    )
    _state_dict_hooks: Any = property(
        lambda self: _hooks_of(self).of_state,
        lambda self, x: _refilled(_hooks_of(self).of_state, x),
    )

    # Adding members

    @property
    def _sub_layers(self) -> Members:
        return Members(self, Layer, _is_layer)

    @_sub_layers.setter
    def _sub_layers(self, members: Any) -> None:
        self._sub_layers.replace(members)

    @property
    def _parameters(self) -> Members:
        return Members(self, Tensor, is_parameter)

    @_parameters.setter
    def _parameters(self, members: Any) -> None:
        self._parameters.replace(members)

    @property
    def _buffers(self) -> Members:
        return Members(self, Tensor, is_buffer)

    @_buffers.setter
    def _buffers(self, members: Any) -> None:
        self._buffers.replace(members)

    _modules = _sub_layers
    _non_persistable_buffer_names_set = _non_persistent_buffers_set = property(UnsavedNames)

    def _sot_refresh(self) -> None:
        """Called after a write through one of those mappings."""

    def create_parameter(
        self,
        shape: Any,
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        device: Any = None,
    ) -> Any:
        """A new parameter, or None if `attr` is False."""
        if attr is False:
            return None
        name = names.generate(f"{self.full_name()}.{'b' if is_bias else 'w'}")
        dtype = dtype_among(device, dtype=dtype) or self._dtype
        return create_parameter(shape, dtype, name, attr, is_bias, default_initializer)

    def create_tensor(
        self, name: str | None = None, persistable: bool | None = None, dtype: Any = None
    ) -> Tensor:
        tensor = zeros([0], dtype=dtype or self._dtype)
        prefix = f"{self.full_name()}."
        tensor.name = prefix + name if name else names.generate(prefix + "_generated_var")
        tensor.persistable = bool(persistable)
        return tensor

    create_variable = create_tensor

    def add_parameter(self, name: str, parameter: Parameter | None) -> Any:
        _register(self._parameters, name, parameter, Parameter)
        return parameter

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self.add_parameter(name, param)

    def add_sublayer(self, name: str, sublayer: Layer | None) -> Any:
        """An attribute of that name stays as it is, unless it is a layer or None."""
        self._sub_layers[name] = sublayer
        return sublayer

    def add_module(self, name: str, module: Layer | None) -> None:
        self.add_sublayer(name, module)

    register_module = add_module

    @with_synonyms
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Any tensor attribute is a buffer, but only a persistable one is in the state dict."""
        name = "None" if name is None else name  # which PaddleDetection gives for its anchors
        _register(self._buffers, name, tensor, Tensor)
        (self._sot_saved.add if persistable else self._sot_saved.discard)(name)

    @with_synonyms
    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """`target` is a path such as "body.0". If `strict`, a layer must be there already."""
        if not (target and isinstance(layer, Layer)):
            raise ValueError(f"set_sublayer needs a path and a Layer, not {target!r} and {layer!r}")
        path, _, name = target.rpartition(".")
        parent = self.get_sublayer(path)
        if strict or getattr(parent, name, None) is not None:
            parent.get_sublayer(name)
        parent._sub_layers[name] = layer

    set_submodule = set_sublayer

    # Finding members

    def get_sublayer(self, target: str) -> Layer:
        return tree.member(self, target, "_sub_layers", "layer") if target else self

    get_submodule = get_sublayer

    def get_parameter(self, target: str) -> Parameter:
        return tree.member(self, target, "_parameters", "parameter")

    def get_buffer(self, target: str) -> Tensor:
        return tree.member(self, target, "_buffers", "buffer")

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        return tree.distinct(self._sub_layers.items())

    def children(self) -> Iterator[Layer]:
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """`layers_set` holds layers to leave out, and gains those that are found."""
        found = (pair for pair in tree.walk(self, prefix) if include_self or pair[1] is not self)
        for path, layer in tree.distinct(found) if remove_duplicate else found:
            if layers_set is None or layer not in layers_set:
                if layers_set is not None and remove_duplicate:
                    layers_set.add(layer)
                yield path, layer

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Layer] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Layer]:
        return iter(self.sublayers(include_self=True))

    @with_synonyms
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return tree.named(self, "_parameters", prefix, include_sublayers, remove_duplicate)

    @with_synonyms
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        return [each for _, each in self.named_parameters(include_sublayers=include_sublayers)]

    @with_synonyms
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return tree.named(self, "_buffers", prefix, include_sublayers, remove_duplicate)

    @with_synonyms
    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        return [each for _, each in self.named_buffers(include_sublayers=include_sublayers)]

    # State

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> dict[str, Tensor]:
        """The live parameters and persistable buffers, by their paths.

        `prefix` is PyTorch's word, and with it they are detached unless `keep_vars`.
        """
        keeps = prefix is None if keep_vars is None else keep_vars
        collector = states.Collector(include_sublayers, use_hook, keeps, has_unsaved=False)
        state = OrderedDict() if destination is None else destination
        return collector.collect(self, state, prefix or structured_name_prefix)

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """The same, with every buffer."""
        collector = states.Collector(include_sublayers, use_hook, keep_vars, has_unsaved=True)
        state = OrderedDict() if destination is None else destination
        return collector.collect(self, state, structured_name_prefix)

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy in what fits, and warn of the rest. Returns the missing and the unexpected keys."""
        match = states.Match(self, state_dict, use_structured_name)
        match.copy()
        match.warn()
        return match.missing, match.unexpected

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> states.IncompatibleKeys:
        """If `strict`, everything must fit. With `assign`, entries keep their own dtypes."""
        match = states.Match(self, state_dict, True)
        if strict and match.problems:
            raise RuntimeError(f"the state does not fit {self._get_name()}: {match.report()}")
        match.copy(keeps_dtypes=assign)
        return states.IncompatibleKeys(match.missing, match.unexpected)

    # Changing every sublayer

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

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        for parameter in self.parameters():
            parameter.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_gradients(not set_to_none)

    def to(
        self,
        device: Any = None,
        dtype: Any = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """Given a dtype, convert the floating-point parameters and buffers in place."""
        dtype = dtype_among(device, dtype=dtype)
        return self if dtype is None else _converted(self, dtype)

    def astype(self, dtype: Any = None) -> Self:
        return self.to(dtype=dtype)

    def type(self, dst_type: Any) -> Self:
        """Convert all the parameters and buffers, ints too."""
        return _converted(self, dst_type, floats_only=False)

    def float(self, excluded_layers: Any = None) -> Self:
        return _converted(self, "float32", excluded_layers)

    def float16(self, excluded_layers: Any = None) -> Self:
        """As Paddle does on a CPU, it leaves the layer as it is. `half` converts it."""
        return self

    def double(self) -> Self:
        return self.to(dtype="float64")

    def half(self) -> Self:
        return self.to(dtype="float16")

    def cpu(self) -> Self:
        return self

    def cuda(self, device: Any = None) -> Self:
        return self.to("gpu")

    def xpu(self, device: Any = None) -> Self:
        return self.to("xpu")

    def __copy__(self) -> Self:
        """As Python would make it, except that a converted `forward` becomes the copy's own."""
        twin: Self = copy._reconstruct(self, None, *self.__reduce_ex__(4))  # type: ignore[attr-defined]
        if for_a_copy := getattr(vars(twin).get("forward"), "_for_a_copy", None):
            vars(twin)["forward"] = for_a_copy(self, twin)
        return twin

    def __setstate__(self, state: Any) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        if "_saved_buffers" in attributes and "_sot_saved" not in attributes:
            from .pickles import restore

            restore(self, attributes)
        else:
            vars(self).update(attributes)
        for name, value in slots.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        inside = "".join(f"\n{line}" for line in lines).replace("\n", "\n  ")
        return f"{self._get_name()}({self.extra_repr()}{inside}{inside and chr(10)})"
