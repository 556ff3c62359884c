"""`to_static` in AST mode."""

from __future__ import annotations

import functools
import inspect
import types
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _events
from .._cfast.tensors.outlines import outline
from .._cfast.tensors.regions import Dispatcher, Driver
from ..ast_transformer.calls import TracedCall, parameter_names, trace_call
from ..ast_transformer.convert import rewritten_source
from ..ast_transformer.trace import Wrappers
from ..opcode_executor.bytecode import origin
from ..program.errors import Dygraph2StaticException
from ..program.runner import Runner
from ..program.steps import If, Program, While, leaves_of, substitute
from ..tensor import dtypes
from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from .input_spec import InputSpec, Variable, described, example_of
from .like_paddle import stands_for_paddle, with_tensor_methods
from .main_program import MainProgram
from .static_function import StaticFunction
from .switches import switches
from .translate import Translated

_MAX_PROGRAMS = 64
_MAX_MISSES = 8


class ConcreteProgram(NamedTuple):
    """`parameters` are the other tensors that the program reads: parameters, buffers, globals."""

    inputs: list[InputSpec]
    outputs: list[InputSpec]
    parameters: list[Tensor]
    main_program: Program


def _unwrap(function: Any) -> Any:
    if isinstance(function, StaticFunction):
        return function.dygraph_function
    return function._plain if isinstance(function, Translated) else function


_WRAPPERS = Wrappers(_unwrap, origin.EXCLUDED)


def _trace(
    function: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    specs: Sequence[Any],
    is_saving: bool = False,
) -> TracedCall:
    """`specs` line up with the function's parameters."""
    by_name = dict(zip(parameter_names(function), specs, strict=False))
    shapes, names = {}, {}
    for spec, value in described([specs, by_name], [args, kwargs]):
        sizes = zip(spec.shape, value.shape, strict=True)
        shapes[id(value)] = tuple(None if wanted < 0 else size for wanted, size in sizes)
        names[id(value)] = spec.name
    call = trace_call((function, args, kwargs), shapes, _WRAPPERS, is_saving)
    inputs = tuple(
        each._replace(name=names.get(id(value)) or each.name)
        for each, value in zip(call.program.inputs, call.inputs, strict=True)
    )
    return call._replace(program=call.program._replace(inputs=inputs))


def trace_for_specs(function: Callable[..., Any], specs: Sequence[Any]) -> TracedCall:
    """The program of a function, a method or a layer, for arguments like these.

    Nothing runs. The specs may be nested in lists and dicts, and mixed with Python constants.
    """
    return _trace(_unwrap(function), tuple(example_of(list(specs))), {}, specs, is_saving=True)


class _Programs(Dispatcher):
    """Calls like the function. It knows nothing of its wrapper, so that they make no cycle."""

    def __init__(self, function: Any, specs: Sequence[Any], strategy: Any) -> None:
        super().__init__(function)
        self.specs, self.strategy, self.traces = specs, strategy, 0
        self.outline: Any = None  # of the arguments that were traced last
        self.has_warned, self.takes_free_sizes = False, True

    def add(self, args: tuple[Any, ...], kwargs: dict[str, Any], use_specs: bool = True) -> Any:
        """Trace a call. Returns the program, and its inputs for that call."""
        if use_specs and self._is_tracing_in_vain(outline([args, kwargs])):
            return None
        specs = self.specs if use_specs and self.takes_free_sizes else ()
        try:
            call = _trace(self.function, args, kwargs, specs)
        except Dygraph2StaticException:
            if not any(isinstance(x, InputSpec) and -1 in x.shape for x in leaves_of(list(specs))):
                raise
            # What cannot be one program for all sizes may be one for each.
            call, self.takes_free_sizes = _trace(self.function, args, kwargs, ()), False
        others = call.inputs[call.arguments :]
        tensors = [weakref.ref(value) for value in others if isinstance(value, Tensor)]
        runner = _runner(call, self.strategy)
        self.latest = call.entry, runner, call._replace(inputs=tuple(tensors))
        if call.entry is not None:
            self.programs = (self.latest, *self.programs[: _MAX_PROGRAMS - 1])
        self.traces += 1
        _log(self.function, call.program)
        code = getattr(self.function, "__code__", self.add.__code__)
        place = code.co_filename, code.co_firstlineno, code.co_name
        _events.record(_events.Event("translations", "a program in AST mode", *place))
        return self.latest, call.inputs

    def _is_tracing_in_vain(self, arguments: Any) -> bool:
        """Whether the same call keeps missing, because what it reads changes every time.

        It is then traced ever more seldom, in case that has stopped.
        """
        if arguments != self.outline:
            self.outline, self.misses = arguments, 1
        misses = self.misses
        if misses <= _MAX_MISSES or misses & (misses - 1) == 0:
            return False
        if not self.has_warned and self.latest is not None:
            self.has_warned = True
            cause = self.latest[2].unsteady or "a value from outside"
            name = getattr(self.function, "__qualname__", "the function")
            text = f"{name} reads {cause}, which changes with every call, so it runs unconverted"
            advice = "Keep that value in a tensor, or use full_graph=False"
            warnings.warn(f"{text}. {advice}.", _events.RecompileWarning, stacklevel=4)
        return True

    def run_plain(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if np.ndarray in map(type, leaves_of((args, kwargs))):  # else keep the caller's containers
            args, kwargs = substitute((args, kwargs), _as_traced)
        return self.function(*args, **kwargs)


def _runner(call: TracedCall, strategy: Any) -> Driver:
    has_regions = any(isinstance(step, If | While) for step in call.program.body.steps)
    if has_regions or not call.trains or call.entry is None:
        return Runner(call.program, strategy)
    from .whole_step import WholeStep  # which loads the bytecode tracer

    return WholeStep(call.program, strategy)


def _log(function: Any, program: Program) -> None:
    """As `set_code_level` and `set_verbosity` ask."""
    if switches.code_log and isinstance(function := inspect.unwrap(function), types.FunctionType):
        switches.code_log(rewritten_source(function))
    if switches.program_log:
        switches.program_log(str(program))


def _as_traced(argument: Any) -> Any:
    is_array = type(argument) is np.ndarray and argument.dtype in dtypes.BY_NUMPY
    return to_tensor(argument) if is_array else argument


def _as_in_paddle(programs: _Programs, /, *args: Any, **kwargs: Any) -> Any:
    result = programs(*args, **kwargs)
    has_numbers = programs.latest is not None and programs.latest[2].returns_numbers
    return with_tensor_methods(result) if has_numbers else result


class ASTStaticFunction(StaticFunction):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        specs = [None] * (self._instance is not None) + list(self._input_spec or ())
        vars(self)["_run"] = self._programs = _Programs(self._function, specs, self._strategy)
        if stands_for_paddle():
            vars(self)["_run"] = functools.partial(_as_in_paddle, self._programs)

    @property
    def code(self) -> str:
        """The function's source as it is rewritten."""
        function = inspect.unwrap(self._function)
        if not isinstance(function, types.FunctionType):
            raise TypeError(f"only a function has code, not a {type(function).__name__}")
        return rewritten_source(function)

    def get_traced_count(self) -> int:
        return self._programs.traces

    @property
    def concrete_program(self) -> ConcreteProgram:
        """The program of the latest call, or before any call that of the `input_spec`."""
        if self._programs.latest is None:
            if self._input_spec is None:
                raise ValueError(
                    f"{self.__name__} has no program yet. Call it, or give to_static an input_spec."
                )
            self._programs.add((*self._own(), *example_of(list(self._input_spec))), {})
        assert self._programs.latest is not None
        call: TracedCall = self._programs.latest[2]
        return _concrete(call, [reference() for reference in call.inputs])

    def concrete_program_specify_input_spec(
        self, input_spec: Any = None, with_hook: bool = False, is_prim_infer: bool = False
    ) -> ConcreteProgram:
        """The program for these specs. `with_hook` includes the hooks of the layer itself."""
        if input_spec is None and not with_hook:
            return self.concrete_program
        specs = list(input_spec or self._input_spec or ())
        target = self.class_instance if with_hook and self._own() else self.dygraph_function
        call = _trace(target, tuple(example_of(specs)), {}, specs)
        return _concrete(call, call.inputs[call.arguments :])

    def get_concrete_program(self, *args: Any, **kwargs: Any) -> tuple[ConcreteProgram, Self]:
        """The program for these arguments, which may be specs, and what to call to run it."""
        names = parameter_names(self.dygraph_function)[len(args) :]
        specs = [*args, *(kwargs.get(name) for name in names)]
        call = _trace(self.dygraph_function, example_of(args), example_of(kwargs), specs)
        return _concrete(call, call.inputs[call.arguments :]), self

    def _own(self) -> tuple[Any, ...]:
        return () if self._instance is None else (self.class_instance,)


def _concrete(call: TracedCall, others: Sequence[Any]) -> ConcreteProgram:
    arguments = call.program.inputs[: call.arguments]
    return ConcreteProgram(
        [Variable(x.type.shape, x.type.dtype, x.name, None) for x in arguments if x.type],
        [Variable(x.shape, x.dtype, None, position) for position, x in call.outputs.items()],
        [x for x in others if isinstance(x, Tensor) and not vars(x).get("_is_permanent")],
        MainProgram(*call.program),
    )
