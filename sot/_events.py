"""Counts and records what the tracer did."""

import sys
import warnings
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from . import _reasons as reasons
from ._reasons import Reason

Where = tuple[str, int, str]  # a file, a line and a function
Span = tuple[int, int, int, int]  # first and last line, then first and last column

_INFO = 20  # logging.INFO
_LABELS = {
    "translations": "translated",
    "graph_breaks": "graph break",
    "fallbacks": "fallback",
    "internal_errors": "internal error",
}


class RecompileWarning(UserWarning):
    """A function has as many translations as it may, so other inputs will run plain."""

    __module__ = "sot"


class Blame(NamedTuple):
    """The step of the user's code that a reason is about."""

    filename: str
    line: int
    function: str
    span: Span | None = None
    package: str = ""  # the third party's that this step called, if the trace stopped in there


class Event(NamedTuple):
    """Its last fields are those of a `Blame`."""

    counter: str
    cause: Reason | str
    filename: str
    line: int
    function: str
    span: Span | None = None
    package: str = ""

    @property
    def where(self) -> Where:
        return self.filename, self.line, self.function

    def explain(self) -> tuple[Reason, str]:
        """The reason for a break, a fallback or a Python loop, and its sentence."""
        from ._wording import word

        assert isinstance(self.cause, Reason)
        reason = reasons.THIRD_PARTY.of(self.package) if self.package else self.cause
        return word(reason, self.filename, self.span, self.function)

    @property
    def reason(self) -> str:
        return self.cause if isinstance(self.cause, str) else self.explain()[1]

    def __str__(self) -> str:
        place = f"{self.filename}:{self.line}"
        if self.counter == "translations":
            return f"translated {self.function} at {place}: {self.reason}"
        return (
            f"{_LABELS.get(self.counter, 'handover')} in {self.function} at {place}: {self.reason}"
        )


# If it does not, as under `sot run`, the level of its root logger is not meant for our records.
program_knows_of_sot = True
counts = dict.fromkeys(_LABELS, 0)
recent: deque[Event] = deque(maxlen=1000)


def record(event: Event) -> None:
    counts[event.counter] += 1
    recent.append(event)
    log(event.__str__)


def log(message: Callable[[], str]) -> None:
    # Nobody listens unless somebody imported logging, and importing it here would slow start-up.
    logging = sys.modules.get("logging")
    logger = logging and logging.getLogger("sot")
    if logger and (logger.level or program_knows_of_sot) and logger.isEnabledFor(_INFO):
        logger.info("%s", message())


def warn(message: str, category: type[Warning], where: Where) -> None:
    try:
        warnings.warn_explicit(message, category, *where[:2], module="sot")
    except category as warning:  # a filter must not make our trouble the program's
        print(warning, file=sys.stderr)


def record_fault(error: Exception, where: Where) -> None:
    """Count a fault in sot itself, and warn of the first."""
    import traceback

    event = Event("internal_errors", "".join(traceback.format_exception(error)), *where)
    record(event)
    if counts["internal_errors"] == 1:
        warn(f"sot ran plain Python after an {event}", UserWarning, where)


def clear() -> None:
    counts.update(dict.fromkeys(counts, 0))
    recent.clear()
