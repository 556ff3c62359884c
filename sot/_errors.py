"""The error that users see, and the signals that end an attempt to capture something."""


class GraphBreakError(Exception):
    """A function translated with `strict=True` has a part that must run as plain Python."""

    __module__ = "sot"


class Unsupported(Exception):
    """This cannot be captured exactly, so Python will run it. The argument says why."""

    where: tuple[str, int, str] | None = None  # the user's file, line and function


class WillRaise(Unsupported):
    """The user's program raises here, and Python is left to do so."""


class RunPlain(Unsupported):
    """What follows is no more likely to be captured, so the rest of the frame runs plain."""
