"""What can be asked of a class without running any of the user's code."""

import types

LAZY_IMPORT = getattr(types, "LazyImportType", None)  # from Python 3.15
_IMMUTABLE_TYPE = 1 << 8
_FLAGS = type.__dict__["__flags__"].__get__


def is_static_type(cls: type) -> bool:
    """Whether it is written in C and cannot change, so that an entry may rely on it and keep it."""
    return bool(_FLAGS(cls) & _IMMUTABLE_TYPE)
