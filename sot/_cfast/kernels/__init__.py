"""The loops over the elements of arrays. The C of `name.pyx` is in `../c/name/`."""

from ... import _flags, _threads  # noqa: F401 (they apply the environment's settings)
