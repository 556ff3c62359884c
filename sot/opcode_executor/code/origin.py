"""Whose code a code object is."""

from __future__ import annotations

import os
from types import CodeType

import numpy as np

_SOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep


def is_installed(code: CodeType) -> bool:
    return "site-packages" in code.co_filename or "dist-packages" in code.co_filename


def is_library(code: CodeType) -> bool:
    """Code of Python, NumPy or sot, which is captured whole or else called as it is."""
    filename = code.co_filename
    is_standard = filename.startswith((_STANDARD, "<frozen")) and not is_installed(code)
    return is_standard or filename.startswith((_NUMPY, _SOT))
