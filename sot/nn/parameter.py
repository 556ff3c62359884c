"""Trainable tensors, and the description of how to make one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..tensor.core import Tensor
from ..tensor.functions.creation import zeros
from . import names
from .initializer import Constant, XavierUniform, global_initializers

REGULARIZERS_SET = {"count": 0}  # which optimisers watch, instead of each parameter


@dataclass
class ParamAttr:
    """`learning_rate` multiplies the optimiser's, and `regularizer` replaces its weight decay."""

    name: str | None = None
    initializer: Any = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True


class Parameter(Tensor):
    """A tensor that its layer lists and saves. It starts as a copy of `data`."""

    __module__ = "sot.nn"
    persistable = True
    need_clip = do_model_average = True
    is_distributed = False
    block = None  # of a static program, which callers hand on to initialisers

    def __init__(self, data: Any = (), requires_grad: bool = True, name: str | None = None) -> None:
        super().__init__(data, stop_gradient=not requires_grad)  # type: ignore[call-arg]
        self.name = name or names.generate("param")
        self.optimize_attr = {"learning_rate": 1.0}

    @classmethod
    def from_tensor(
        cls, tensor: Tensor, trainable: bool = True, name: str | None = None
    ) -> Parameter:
        return cls(tensor, trainable, name)

    @property
    def regularizer(self) -> Any:
        return vars(self).get("regularizer")

    @regularizer.setter
    def regularizer(self, regularizer: Any) -> None:
        if regularizer is not self.regularizer:
            REGULARIZERS_SET["count"] += 1
        vars(self)["regularizer"] = regularizer

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def initialize(self) -> None:
        """Give its first values to a parameter that was made under `LazyGuard`."""
        if (initializer := vars(self).pop("_init_func", None)) is None:
            raise AssertionError(f"{self.name} has been initialised already")
        initializer(self)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        twin: Parameter = super().__deepcopy__(memo)  # type: ignore[misc]
        twin.name = names.generate(f"{self.name}_deepcopy")
        return twin


class LazyGuard:
    """Parameters that are made within it are zeros until their `initialize` is called."""

    depth = 0

    def __enter__(self) -> None:
        LazyGuard.depth += 1

    def __exit__(self, *exception: object) -> None:
        LazyGuard.depth -= 1


def as_attr(attr: Any) -> ParamAttr:
    """Takes a ParamAttr, a name, an initialiser or None."""
    if isinstance(attr, ParamAttr):
        return attr
    if attr is None or attr is True or isinstance(attr, str):
        return ParamAttr(attr if isinstance(attr, str) else None)
    if callable(attr):
        return ParamAttr(initializer=attr)
    raise TypeError(f"a ParamAttr, a name or an initialiser is needed, not {type(attr).__name__}")


def create_parameter(
    shape: Any,
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Parameter:
    """Unless something says otherwise, a bias starts at 0 and a weight is `XavierUniform`."""
    attr = as_attr(attr)
    parameter = Parameter(zeros(shape, dtype=dtype), attr.trainable, attr.name or name)
    parameter.optimize_attr["learning_rate"] = attr.learning_rate
    parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
    parameter.do_model_average = attr.do_model_average
    initializer = attr.initializer or global_initializers[is_bias] or default_initializer
    is_zero = is_bias or not parameter.is_floating_point()
    vars(parameter)["_init_func"] = initializer or (Constant() if is_zero else XavierUniform())
    if not LazyGuard.depth:
        parameter.initialize()
    return parameter
