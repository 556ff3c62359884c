"""A tensor primitive, and the table of them all.

A primitive is a function that adds nodes to a graph. Eager code runs a cached plan of that one
function, so eager and compiled results have the same bits. Its positional parameters are its
inputs: arrays, or `Weak` Python numbers. Its keyword parameters are its attributes: hashable
constants and tuples of them, in which an int may be symbolic.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph, Maker
from ..operands import Operand
from .layout import contiguous, is_fresh, own_copy

OPS: dict[str, Op] = {}


class Rule(NamedTuple):
    """A gradient function, and the names of the parameters after its first."""

    function: Callable[..., Any]
    asks: tuple[str, ...]


def _rule(function: Callable[..., Any]) -> Rule:
    return Rule(function, function.__code__.co_varnames[1 : function.__code__.co_argcount])


class Op:
    """Calling it applies it to tensors. Of several outputs only the first has a gradient.

    `numpy` does the same to real arrays. Eager code calls it instead of a plan, which suits an
    operation that only moves data or whose attributes keep changing. With `any_layout` the inputs
    come as they lie in memory, and otherwise in C order, so that no bit depends on their layout.
    A `view` returns a window on its first input where it can. An `effect` changes its first input.
    """

    apply: ClassVar[Callable[[Op, tuple[Any, ...], dict[str, Any]], Any]]  # the tensor layer's

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        outputs: Sequence[str] = ("out",),
        numpy: Callable[..., Any] | None = None,
        any_layout: bool = False,
        view: bool = False,
        effect: bool = False,
    ) -> None:
        assert name not in OPS, f"{name} is defined twice"
        OPS[name] = self
        self.name, self.function, self.outputs, self.numpy = name, function, outputs, numpy
        self.any_layout, self.is_view, self.is_effect = any_layout or view or effect, view, effect
        code = function.__code__
        self.inputs = code.co_varnames[1 : code.co_argcount]
        self.rest = None  # the name of its `*inputs`
        if code.co_flags & inspect.CO_VARARGS:
            self.rest = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
        self.rules: tuple[Rule | None, ...] = ()
        self.is_joint = False

    def __call__(self, *inputs: Any, **attrs: Any) -> Any:
        return Op.apply(self, inputs, attrs)

    def __repr__(self) -> str:
        return self.name

    def gradient(self, *rules: Callable[..., Any] | None) -> Op:
        """Give a function for each input, or None for one that has no gradient.

        It takes the output's gradient, then by name whatever else it needs: inputs, outputs,
        attributes, and the shape of an input `x` as `x_shape`. Just those are saved for it.
        It uses only operations on tensors. Broadcasting and promotion are undone for it.
        """
        self.rules = tuple(None if rule is None else _rule(rule) for rule in rules)
        return self

    def gradients(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        """Give one function for all the inputs. It may also ask for `needs`, a bool for each."""
        self.rules, self.is_joint = (_rule(rule),), True
        return rule

    def lower(
        self, graph: Graph, inputs: Sequence[Operand], attrs: dict[str, Any]
    ) -> tuple[Array, ...]:
        """Add its nodes. Each result is new, in any order in memory, unless this is a view."""
        outer, graph.maker = graph.maker, Maker(self.name)
        try:
            if not self.any_layout:
                inputs = [contiguous(graph, x) if isinstance(x, Array) else x for x in inputs]
            results = self.function(graph, *inputs, **attrs)
            if not isinstance(results, tuple):
                results = () if results is None else (results,)
            if self.is_view:
                return results  # type: ignore[no-any-return]
            return tuple(x if is_fresh(x, inputs) else own_copy(graph, x) for x in results)
        except WillRaise as error:  # from the rules for NumPy, which leave the message to NumPy
            raise ValueError(f"{self.name}: {error}; {describe(*inputs)}") from None
        finally:
            graph.maker = outer


def primitive(**options: Any) -> Callable[[Callable[..., Any]], Op]:
    return lambda function: Op(function.__name__.rstrip("_"), function, **options)


def describe(*inputs: Any) -> str:
    """The dtypes and shapes of an operation's inputs, for its error message."""
    shown = [
        f"{x.dtype} of shape {[getattr(dim, 'hint', dim) for dim in x.shape]}"
        for x in inputs
        if hasattr(x, "shape")
    ]
    return "it was given " + (" and ".join(shown) or "no tensor")
