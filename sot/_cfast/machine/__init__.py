"""Runs translated code: guards, plans and loops, and links in the native tier."""

from ... import _flags, _threads  # noqa: F401 (they apply the environment's settings)
