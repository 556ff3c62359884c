"""The error that users see, and the signals that end an attempt to capture something."""

import opcode
import sys

from . import _reasons as reasons
from ._events import Blame
from ._reasons import Reason

_CALLED_BY_SOT = sys.stdlib_module_names | {"numpy", "scipy", "sot"}
_RAISED_BARE_BY_C = (MemoryError, NotImplementedError, StopIteration)


class GraphBreakError(Exception):
    """A function translated with `strict=True` has a part that must run as plain Python."""

    __module__ = "sot"


class Unsupported(Exception):
    """This cannot be captured exactly, so Python will run it.

    The argument says why. It is a `Reason`, or for a rare case a clause in the user's terms.
    """

    where: Blame | None = None

    @property
    def reason(self) -> Reason:
        why = self.args[0]
        return why if isinstance(why, Reason) else reasons.NOT_CAPTURED.of(why)


class WillRaise(Unsupported):
    """The user's program raises here.

    Given `kind`, an error of exactly that class is certain in every call that passes the guards,
    so a handler may be traced. Without it, Python is left to raise.
    """

    def __init__(self, reason: str, kind: type[BaseException] | None = None) -> None:
        super().__init__(reason)
        self.kind = kind
        self.arguments: object = None  # the error's `args`, where they are known

    @property
    def reason(self) -> Reason:
        """Not the error's text: it may come from values that were only guessed."""
        return reasons.RAISES


class Handover(Unsupported):
    """Python runs this one step by design, which is no failure to capture and so no break."""


class Cut(Handover):
    """The translation ends, and the next begins at the same place with no Python in between.

    Any further arguments are values that the next must be given as real objects.
    """


class Routine(Handover):
    """A block calls this function of NumPy's as it is, which is all that a graph could do."""


class BulkWork(Exception):
    """Blocks have met what whole graphs do better: tensors, or sweeps of very large arrays."""


class FirstUse(Handover):
    """Python fills a cache here, after which the step can be captured."""


class RunPlain(Unsupported):
    """What follows is no more likely to be captured, so the rest of the frame runs plain."""


class OverBudget(RunPlain):
    """The trace has reached one of its limits."""


class OutOfTime(BaseException):
    """A trace has taken longer than the budget allows. It is tried again when there is more."""


def _comes_from_nowhere(error: BaseException) -> bool:
    """Another thread can throw only a class, so there is no message and no `raise` behind it."""
    if error.args or isinstance(error, _RAISED_BARE_BY_C) or not (entry := error.__traceback__):
        return False
    while entry.tb_next:
        entry = entry.tb_next
    instruction = entry.tb_frame.f_code.co_code[entry.tb_lasti :][:1]
    return instruction != bytes([opcode.opmap["RAISE_VARARGS"]])


def is_interruption(error: BaseException) -> bool:
    """Whether it was thrown at this thread from outside, since nothing that sot calls raises it."""
    is_known = str(type(error).__module__).partition(".")[0] in _CALLED_BY_SOT
    is_foreign = isinstance(error, TimeoutError) or not (is_known and isinstance(error, Exception))
    return is_foreign or (type(error).__module__ == "builtins" and _comes_from_nowhere(error))
