"""What `to_static` returns: a converted function, perhaps tied weakly to a layer."""

from __future__ import annotations

import copy
import functools
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any, Self

from .._cfast.frames import wrapper
from .._cfast.tensors.outlines import outline
from ..tensor.core import Tensor
from ..tensor.state import state
from .switches import switches

_BOUND = "_static_functions"  # where an instance keeps the wrappers of its decorated methods
# What a wrapper keeps to itself. Its other attributes are the original's.
_OWN = {"_function", "_input_spec", "_strategy", "_instance", "_is_method", "_is_rolled_back"}
_OWN.update(("_last_call", "_kept", "_programs", "__wrapped__", *functools.WRAPPER_ASSIGNMENTS))


class StaticFunction:
    """A subclass gives `_run`, which takes the original's arguments, the instance included."""

    __name__: str
    __qualname__: str

    def __init__(
        self,
        function: Callable[..., Any],
        input_spec: Any = None,
        build_strategy: Any = None,
        instance: Any = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._input_spec, self._strategy = function, input_spec, build_strategy
        self._instance = None if instance is None else weakref.ref(instance)
        self._is_method = False  # it stands in a class, and each instance gets its own
        self._is_rolled_back = False
        self._last_call: tuple[Any, Any] | None = None  # as outlines
        self._kept: Any = None

    def __init_subclass__(cls) -> None:
        # So that `Model().forward(x)` passes the model along, which a wrapper would not keep.
        wrapper.bind_like_a_function(cls)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)

    def _keeps(self, name: str) -> bool:
        """One instance's method must not change the function that all instances share."""
        if name in _OWN or self._instance is not None or hasattr(type(self), name):
            return True
        return isinstance(self._function, types.BuiltinFunctionType)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._keeps(name):
            object.__setattr__(self, name, value)
        else:
            setattr(self._function, name, value)

    def __delattr__(self, name: str) -> None:
        if self._keeps(name):
            object.__delattr__(self, name)
        else:
            delattr(self._function, name)

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The original, bound to the instance if there is one."""
        if self._instance is None:
            return self._function
        return types.MethodType(self._function, self.class_instance)

    @property
    def class_instance(self) -> Any:
        if self._instance is None:
            return None
        if (instance := self._instance()) is None:
            raise RuntimeError(
                "The instance of class has been deleted, please re-create the instance. "
                f"The converted {self.__name__} does not keep its layer alive."
            )
        return instance

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        own = self.__dict__  # `__getattr__` and `__setattr__` make each attribute slower
        if own["_is_method"] and args and _can_hold_wrappers(args[0]):
            return self.__get__(args[0])(*args[1:], **kwargs)
        given = args
        if (reference := own["_instance"]) is not None:
            instance = reference()
            given = (self.class_instance if instance is None else instance, *args)
        if not switches.to_static or state.recorder is not None:
            return self._function(*given, **kwargs)
        if switches.static_mode:
            raise RuntimeError(
                f"the converted {self.__name__} is called in static mode; "
                "call disable_static() first"
            )
        own["_last_call"] = outline(args), kwargs and outline(kwargs)
        return self._run(*given, **kwargs)

    def _for_a_copy(self, original: Any, copied: Any) -> Self:
        """What a shallow copy of a layer holds in the place of this."""
        return self._for(copied) if self._instance and self._instance() is original else self

    def _for(self, instance: Any) -> Self:
        twin = type(self)(self._function, self._input_spec, self._strategy, instance)
        twin._is_rolled_back = self._is_rolled_back
        return twin

    def __set_name__(self, owner: type, name: str) -> None:
        self._is_method = self._instance is None

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if not (self._is_method and _can_hold_wrappers(instance)):
            return types.MethodType(self, instance)
        wrappers, key = vars(instance).get(_BOUND, {}), (self.__module__, self.__qualname__)
        bound = wrappers.get(key)
        # A shallow copy of an instance starts out with the original's wrappers.
        if (
            bound is None
            or bound._instance() is not instance
            or bound._function is not self._function
        ):
            bound = self._for(instance)
            vars(instance)[_BOUND] = {**wrappers, key: bound}
        return bound.dygraph_function if bound._is_rolled_back else bound

    @property
    def concrete_program(self) -> Any:
        raise NotImplementedError

    inputs = property(lambda self: self.concrete_program.inputs)
    outputs = property(lambda self: self.concrete_program.outputs)
    main_program = property(lambda self: self.concrete_program.main_program)

    def train(self) -> None:
        """Paddle is told so whether to prepare a backward. Here each call's grad mode decides."""
        self._require_mode(training=True)

    def eval(self) -> None:
        self._require_mode(training=False)

    def _require_mode(self, training: bool) -> None:
        if getattr(self.class_instance, "training", training) != training:
            word = "train" if training else "eval"
            raise RuntimeError(
                f"{self.__name__} has the mode of its layer: call the layer's {word}()"
            )

    def rollback(self) -> Callable[..., Any]:
        """Return the original. A layer's method is plain again from now on."""
        if (instance := self.class_instance) is not None:
            self._is_rolled_back = True
            for name, value in list(vars(instance).items()):
                if value is self:
                    del vars(instance)[name]
                    if isinstance(beneath := getattr(instance, name, None), StaticFunction):
                        beneath._is_rolled_back = True
        return self.dygraph_function

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if (instance := self.class_instance) is None:
            return self._function
        is_alone = id(instance) not in memo
        twin = self._for(copied := copy.deepcopy(instance, memo))
        twin._kept = copied if is_alone else None  # nothing else holds that copy
        return twin

    def __reduce__(self) -> Any:
        owner = _find(self.__module__, self.__qualname__)
        if self._instance is None and owner is self:
            return self.__qualname__
        is_shadowed = isinstance(owner, StaticFunction) and owner._function is self._function
        details = self._input_spec, self._strategy, self.class_instance, self._is_rolled_back
        return _unpickle, (type(self), owner if is_shadowed else self._function, *details)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.__qualname__}>"


def _can_hold_wrappers(instance: Any) -> bool:
    cls = type(instance)
    return bool(cls.__dictoffset__ and cls.__weakrefoffset__) and not isinstance(
        instance, type | Tensor
    )


def _find(module: str, name: str) -> Any:
    return functools.reduce(
        lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module)
    )


def _unpickle(
    cls: Any, function: Any, spec: Any, strategy: Any, instance: Any, is_rolled_back: bool
) -> Any:
    if isinstance(function, StaticFunction):
        function = function._function
    made = cls(function, spec, strategy, instance)
    made._is_rolled_back = is_rolled_back
    return made
