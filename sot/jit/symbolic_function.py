"""`to_static` in SOT mode."""

from __future__ import annotations

import operator
import types
from typing import Any, NoReturn

from .._cfast.frames import wrapper
from .._errors import Unsupported
from ..opcode_executor.cache import sites
from ..opcode_executor.interpreter.tracer import Tracer
from ..opcode_executor.interpreter.values import Method, Value, type_of
from ..opcode_executor.library.registry import handles
from ..opcode_executor.protocols import attributes, calls
from ..program.steps import leaves_of
from .input_spec import InputSpec
from .static_function import StaticFunction
from .translate import Translated


class _Private(Translated):
    """Has caches of its own, so that models which share their code do not crowd each other out."""

    _family: sites.Family

    def _find_site(self, code: types.CodeType) -> sites.CodeSite:
        return self._family.root_site(code)


wrapper.enable_fast_calls(_Private, False)


class SymbolicStaticFunction(StaticFunction):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        translated = _Private(self._function, strict=False)
        translated._family = sites.Family(strategy=self._strategy)
        specs = leaves_of(list(self._input_spec or ()))
        translated._family.has_free_sizes = any(
            isinstance(spec, InputSpec) and -1 in spec.shape[1:] for spec in specs
        )
        vars(self)["_run"] = translated

    def _needs_a_full_graph(self, name: str) -> NoReturn:
        raise RuntimeError(
            f"Can't call {name} when full_graph=False. Convert with to_static(full_graph=True)."
        )

    @property
    def code(self) -> str:
        self._needs_a_full_graph("code")

    @property
    def concrete_program(self) -> Any:
        self._needs_a_full_graph("concrete_program")

    def get_concrete_program(self, *args: Any, **kwargs: Any) -> Any:
        self._needs_a_full_graph("get_concrete_program")

    def concrete_program_specify_input_spec(self, *args: Any, **kwargs: Any) -> Any:
        self._needs_a_full_graph("concrete_program_specify_input_spec")

    def get_traced_count(self) -> int:
        self._needs_a_full_graph("get_traced_count")


@handles(StaticFunction.__call__)
def _inline(t: Tracer, converted: Value, /, *args: Value, **kwargs: Value) -> Value:
    """Within a trace, another function in SOT mode is just its original."""
    if type_of(t.resolve(converted)) is not SymbolicStaticFunction:
        raise Unsupported("a function in AST mode is called")
    reference = attributes.require(t, converted, "_instance")
    if not t.guards.same(reference, t.guards.constant(None)):
        instance = t.guards.call(operator.call, reference)
        if t.guards.same(instance, t.guards.constant(None)):
            raise Unsupported("a converted method has outlived its layer")
        args = (instance, *args)
    return calls.call(t, attributes.require(t, converted, "_function"), list(args), kwargs)


@handles(StaticFunction.__get__)
def _bind(t: Tracer, converted: Value, instance: Value, owner: Value = None) -> Value:
    return converted if t.resolve(instance) is None else Method(converted, instance)
