"""What to try about a break or a recompile. The tests follow each hint and see the cause go."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._cfast.guards import GuardOp
from ..guards.wording import Failure
from ..opcode_executor.sites import RAISES


class Hint(NamedTuple):
    topic: str
    pattern: str
    advice: str


_INT_TESTS = (GuardOp.INT_EQUAL, GuardOp.INT_UNEQUAL, GuardOp.INT_AT_LEAST)
DOES_NOT_PAY = "does-not-pay"
_MOVE_OUT = (
    "Move this step out of the translated function: do it before the call and pass its result in,"
    " or return what it needs and do it afterwards."
)
# The first whose pattern is found in the reason applies.
BREAK_HINTS = (
    Hint(
        "raises",
        f"^{RAISES}",
        "Python is left to raise this. If it happens often, test for the case beforehand.",
    ),
    Hint(
        "array-branch",
        r"branch depends on the contents|`__bool__` reads",
        "If both sides are cheap and safe to compute, np.where(condition, a, b) keeps this in one"
        " graph; for tensors, sot.where. If it is a check, make it in the caller.",
    ),
    Hint(
        "tensor-contents",
        r"reads the contents of a tensor",
        "Keep it a tensor: compute with it as it is, or return it and read it in the caller.",
    ),
    Hint(
        "training-step",
        r"`backward` is called|an optimiser takes a step|gradients are cleared",
        "This runs compiled code of its own, and its break costs little. To keep it out of the"
        " report, translate only the function that computes the loss.",
    ),
    Hint(
        "changing-constant",
        r"must be a constant here, but keeps changing",
        "Use this value in the caller, and pass in the number or the array that it selects.",
    ),
    Hint(
        "array-kind",
        r"class, dtype or alignment|arrays of dtype",
        "Convert it before the call to a plain array of a native numeric dtype, as"
        " np.array(x, dtype=float) does.",
    ),
    Hint(
        "generator",
        r"is a generator or a coroutine",
        "Put the array work in an ordinary function that this one calls, and translate that.",
    ),
    Hint(
        "too-long",
        r"the budget of .* is used up",
        "This is too much for one trace. Translate the functions that it calls, and not this one.",
    ),
    Hint(
        "recompile-cap",
        r"already has \d+ translations",
        "Remove the commonest cause among this function's recompiles.",
    ),
    Hint(
        DOES_NOT_PAY,
        r"costs more time than it saves",
        "There is too little array work here for each call. Work on whole arrays, or translate a"
        " caller that does more.",
    ),
    Hint("sot-fault", r"internal error", f"This is a bug in sot; please report it. {_MOVE_OUT}"),
    Hint("not-captured", r"", _MOVE_OUT),
)
PYTHON_LOOP = Hint(
    "python-loop",
    r"",
    "Its body is still translated, a turn at a time, which is as good for large arrays. For short"
    " turns, move this step out of the loop.",
)
# These are matched against the guard that failed.
RECOMPILE_HINTS = (
    Hint("dtype", r"\.dtype == ", "Convert it to one dtype before the call, with astype."),
    Hint("rank", r"\.ndim == ", "Reshape it to one number of axes before the call."),
    Hint(
        "layout",
        r"\.strides == |\.flags\.",
        "Pass np.ascontiguousarray(x), if the function does not write to it.",
    ),
    Hint(
        "length",
        r"^len\(",
        "Each length of a list or tuple gets its own translation. Stack the items into one array.",
    ),
    Hint(
        "size",
        r"\.shape == | == -?\d+$",
        "A size or an int is a constant until it changes, and then a variable. This needs no fix.",
    ),
    Hint(
        "type",
        r"^type\(",
        "Pass one type: convert numbers with float(), and define a class once, not for each call.",
    ),
    Hint(
        "value",
        r"",
        "Each value, or each outcome of a test, gets its own translation. If there are many, make"
        " the choice in the caller.",
    ),
)


def for_break(reason: str) -> Hint:
    return next(hint for hint in BREAK_HINTS if re.search(hint.pattern, reason))


def for_recompile(failure: Failure) -> Hint:
    claim, guard = failure.claim, str(failure.claim)
    if claim.op in _INT_TESTS and not guard.startswith("len("):
        guard = "a test of an int"
    elif claim.expected.lstrip("-").isdecimal() and not failure.actual.lstrip("-").isdecimal():
        guard = f"type({claim.subject})"
    return next(hint for hint in RECOMPILE_HINTS if re.search(hint.pattern, guard))
