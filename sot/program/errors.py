"""The error for what cannot be one program, and tracebacks that show the user's lines."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType, TracebackType

import numpy as np

from ..tensor.state import state
from .steps import Place

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep


class Dygraph2StaticException(Exception):
    """A function converted with `full_graph=True` does something that one program cannot."""

    __module__ = "sot.jit.dy2static.utils"


def is_ours(filename: str) -> bool:
    return filename.startswith(_PACKAGE)


def is_asked_by_sot() -> bool:
    """Whether sot's own code called the function that calls this."""
    return is_ours(sys._getframe(2).f_code.co_filename)


def user_place() -> Place | None:
    """The innermost line that is not sot's own or NumPy's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith((_PACKAGE, _NUMPY)):
        frame = frame.f_back
    return frame and Place(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


def show(place: Place | None) -> str:
    if place is None:
        return ""
    text = linecache.getline(place.filename, place.line).strip()
    return f'\n  File "{place.filename}", line {place.line}, in {place.function}\n    {text}'


def refusal(reason: str, advice: str, place: Place | None = None) -> Dygraph2StaticException:
    error = Dygraph2StaticException(
        f"{reason}{show(place or user_place())}\n"
        f"{advice}, or use full_graph=False, which runs such code as Python."
    )
    # An `except` of the user's must not turn this into a program that does something else.
    if getattr(state.recorder, "refusal", ...) is None:
        vars(state.recorder)["refusal"] = str(error)
    return error


def add_frame(error: BaseException, place: Place) -> None:
    """Extend the traceback outwards with a frame that stands at the user's line."""
    code = compile("\n" * (place.line - 1) + "raise KeyError", place.filename, "exec")
    try:
        exec(code.replace(co_name=place.function), {})
    except KeyError as marker:
        assert marker.__traceback__ and marker.__traceback__.tb_next
        frame = marker.__traceback__.tb_next.tb_frame
        # Without an instruction there are no carets, which would be for other text.
        error.__traceback__ = TracebackType(error.__traceback__, frame, -1, place.line)
