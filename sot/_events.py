"""Counts and records what the tracer did."""

import sys
import warnings
from collections import deque
from typing import NamedTuple

_LABELS = {
    "translations": "translated",
    "graph_breaks": "graph break",
    "fallbacks": "fallback",
    "internal_errors": "internal error",
}


class Event(NamedTuple):
    counter: str
    reason: str
    filename: str
    line: int
    function: str

    def __str__(self) -> str:
        place = f"{self.filename}:{self.line}"
        if self.counter == "translations":
            return f"translated {self.function} at {place}: {self.reason}"
        return f"{_LABELS[self.counter]} in {self.function} at {place}: {self.reason}"


counts = dict.fromkeys(_LABELS, 0)
recent: deque[Event] = deque(maxlen=1000)


def record(event: Event) -> None:
    counts[event.counter] += 1
    recent.append(event)
    # Nobody listens unless somebody imported logging, and importing it here would slow start-up.
    if logging := sys.modules.get("logging"):
        logging.getLogger("sot").info("%s", event)


def record_fault(error: Exception, where: tuple[str, int, str]) -> None:
    """Count a fault in sot itself, and warn of the first."""
    import traceback

    event = Event("internal_errors", "".join(traceback.format_exception(error)), *where)
    record(event)
    if counts["internal_errors"] == 1:
        try:
            warnings.warn(f"sot ran plain Python after an {event}", stacklevel=2)
        except UserWarning as warning:  # a filter must not make our fault the program's
            print(warning, file=sys.stderr)


def clear() -> None:
    counts.update(dict.fromkeys(counts, 0))
    recent.clear()
