"""Compiles a function of tensors by running it on placeholders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..._cfast.tensors.tensors import TensorBase
from ..._errors import Unsupported
from ...graph.graph import Build
from ...guards.sources import Source
from ..state import state, switched_to
from .ending import Ending
from .plans import Plans, Reader
from .recording import Recording, Traced
from .symbols import Dim, Scalar


class Compiled(Plans):
    """`function` takes tensors and numbers, uses no other tensor, and returns a sequence of both.

    A call gives eager's results, and is one node of the tape. Python runs `function` only to
    trace it, or where its writes to an argument's history cannot be followed.
    """

    def __init__(self, function: Callable[..., Sequence[Any]], strategy: Any = None) -> None:
        super().__init__()
        self.function, self.strategy = function, strategy
        # If given, it has for each argument the axes that are symbolic from the first call on, as
        # a function of its array. Ints then are too.
        self.free_axes: Sequence[Callable[[Any], Iterable[int]]] = ()

    def __call__(self, *args: Any) -> tuple[Any, ...]:
        if state.recorder is None:
            try:
                return self.run(args)  # type: ignore[no-any-return]
            except Unsupported:
                pass
        return tuple(self.function(*args))

    def build(self, reader: Reader, roots: list[Source]) -> Any:
        recording, guards = Recording(reader), reader.guards
        args = []
        for root, axes in zip(roots, self.free_axes, strict=False):
            reader.expect_to_vary(root, axes)
        for root in roots:
            if isinstance(root.value, TensorBase):
                reader.check_tensor(root)
                args.append(recording.lift(root))
            else:
                args.append(recording.number(reader.number(root).value))
        with switched_to(recording, recording.setting(state, "grad_enabled")):
            results = self.function(*args)
        ending = Ending(recording)

        def operand(result: Any) -> Any:
            if isinstance(result, Traced):
                return ending.operand(result)
            if isinstance(result, Dim):
                return guards.boxed(result.value)
            return result.source if isinstance(result, Scalar) else guards.constant(result)

        returned = Build("tuple", *map(operand, results))
        return ending.finish(), returned
