"""Chooses the hint for a recompile, from the guard that failed."""

from __future__ import annotations

import re

from .. import _reasons as reasons
from .._cfast.machine.guards import GuardOp
from ..guards.wording import Failure

_INT_TESTS = (GuardOp.INT_EQUAL, GuardOp.INT_UNEQUAL, GuardOp.INT_AT_LEAST)
# The first pattern that is found in the guard's text applies.
_BY_PATTERN = {
    r"\.dtype == ": reasons.DTYPE,
    r"\.ndim == ": reasons.RANK,
    r"\.strides == |\.flags\.": reasons.LAYOUT,
    r"^len\(": reasons.LENGTH,
    r"\.shape == | == -?\d+$": reasons.SIZE,
    r"^type\(": reasons.TYPE,
}


def for_recompile(failure: Failure) -> reasons.Reason:
    claim, guard = failure.claim, str(failure.claim)
    if claim.op in _INT_TESTS and not guard.startswith("len("):
        return reasons.VALUE
    if claim.expected.lstrip("-").isdecimal() and not failure.actual.lstrip("-").isdecimal():
        return reasons.TYPE
    found = (reason for pattern, reason in _BY_PATTERN.items() if re.search(pattern, guard))
    return next(found, reasons.VALUE)
