"""The kernels of one plan, which go native together once they have done enough work."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ... import _flags
from ..._cfast.kernels.kernels import Kernel, Work
from ..._cfast.machine.native import Counted, Heat, use_rows
from ..passes.dataflow import Dataflow
from .nests import Nest, nest_of
from .warming import safely

if TYPE_CHECKING:
    from ..._cfast.machine.linking import Library
    from .kernels import Function
    from .unit import Unit

# In additions, of which a kernel does about twenty in a nanosecond.
_WARM, _HOT, _BETWEEN_LOOKS = 4_000_000, 400_000_000, 40_000_000
_MAX_FUNCTIONS = 48


def _gains(nest: Nest) -> bool:
    """Tier 1 has tiles for what is transposed, and is as fast at a lone copy or loop."""
    operands = (*nest.loads, *nest.stores)
    if not nest.shape or any(
        x.strides[-1] not in (0, x.itemsize) and x.itemsize in x.strides for x in operands
    ):
        return False
    has_rows = any(len({*x.strides}) > 1 for x in operands)
    return bool(nest.reductions) or len(nest.steps) > (not has_rows)


class Kernels(Heat):
    def __init__(self) -> None:
        self.members: list[tuple[Kernel, Nest]] = []
        is_urgent = _flags.get_flags()["FLAGS_sot_native"] == "always"
        self.next_look = 0 if is_urgent else _WARM

    def counted(self, work: Work, kernels: Sequence[Kernel], flows: Sequence[Dataflow]) -> Work:
        """What the plan is to run in place of `work`, which has these kernels."""
        pairs = zip(kernels, flows, strict=True)
        nests = [(kernel, nest_of(flow)) for kernel, flow in pairs]
        found = [pair for pair in nests if _gains(pair[1])]
        self.members += found
        return Counted(work, [kernel for kernel, _ in found], self) if found else work

    @functools.cached_property
    def _functions(self) -> dict[Function, list[Kernel]]:
        from .kernels import write  # most programs never need the rest of this package

        found: dict[Function, list[Kernel]] = {}
        for kernel, nest in self.members:
            if (function := write(nest)) and (function in found or len(found) < _MAX_FUNCTIONS):
                found.setdefault(function, []).append(kernel)
        return found

    @functools.cached_property
    def source(self) -> str:
        from . import kernels, text

        functions = (each.named(f"kernel{i}") for i, each in enumerate(self._functions))
        return "\n".join([text.PRELUDE, kernels.PRELUDE, *functions, ""])

    @functools.cached_property
    def unit(self) -> Unit:
        from .unit import Unit

        return Unit(lambda: self.source, self._use)

    @property
    def status(self) -> str:
        """Why it is in tier 1, once it has done enough work for that to matter."""
        return self.unit.status if "unit" in vars(self) else ""

    def warm(self) -> None:
        asks_again = safely(lambda: bool(self._functions) and self.unit.advance(self.work >= _HOT))
        self.next_look = max(_HOT, self.work + _BETWEEN_LOOKS) if asks_again else 2**62

    def _use(self, library: Library) -> None:
        for i, (function, kernels) in enumerate(self._functions.items()):
            for kernel in kernels:
                use_rows(kernel, library, library.find(f"kernel{i}"), *function[1:])
        self.is_native = True
