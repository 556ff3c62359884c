"""The node that matrix products and convolutions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ... import _onednn
from ..._cfast.kernels import dense
from ...graph.arrays import Array, DType
from ...graph.symbolic import Int
from ..primitives import Routine
from .op import describe


class Step(NamedTuple):
    """One step of an epilogue. `lane` counts the node's arrays from the third on."""

    kind: str
    lane: int = 0
    activation: int = 0
    label: str = ""


class Product(Routine):
    """A routine of `c/dense/routines.h`. Its epilogue works on each tile before it is stored.

    The node's inputs are the two operands and what the steps read, and its outputs what they store.
    The last setting says whether the second operand is packed.
    The last output may take the memory of an input whose position is in `overwritable`.
    """

    def __init__(
        self,
        name: str,
        settings: Sequence[Int],
        steps: Sequence[Step] = (Step("store"),),
        overwritable: Sequence[int] = (),
    ) -> None:
        codes = [n for step in steps for n in (dense.STEPS[step.kind], step.lane, step.activation)]
        super().__init__(
            name, dense.ROUTINES[name], (*settings, *codes), (RuntimeError, _onednn.MISSING)
        )
        self.settings, self.steps, self.overwritable = settings, steps, overwritable

    def __repr__(self) -> str:
        return "+".join([self.name, *(step.label or step.kind for step in self.steps[:-1])])


def common_dtype(name: str, a: Array, b: Array) -> DType:
    if a.dtype != b.dtype:
        raise TypeError(f"{name} needs two tensors of one dtype, so cast one; {describe(a, b)}")
    return a.dtype
