"""Says which of the user's expressions stopped a trace, and what is unusual about a value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ... import _reasons as reasons
from ..._events import Blame
from ..._reasons import Reason
from ..bytecode.origin import package_of
from .values import Instance, Value, describe

if TYPE_CHECKING:
    from ..cache.sites import CodeCache

_CALLING_BACK = ("vectorize.", "apply_along_axis", "apply_over_axes")
# These are about what the caller has passed in or set up, wherever they are found.
_OF_THE_CALLER = (
    reasons.ARRAY_BRANCH,
    reasons.ARRAY_CONTENTS,
    reasons.ARRAY_KIND,
    reasons.RECORDS,
    reasons.NOT_AN_ARRAY,
    reasons.LARGE_CONTAINER,
    reasons.LOG_HANDLER,
)


class _Frame(Protocol):
    cache: CodeCache
    position: int


def blame(frames: Sequence[_Frame]) -> Blame:
    """The innermost step that the user can edit. The frames are given outermost first."""
    followed = [frame for frame in frames if not frame.cache.is_library] or [frames[0]]
    innermost = followed[-1]
    frame = next(
        (each for each in reversed(followed) if not package_of(each.cache.filename)), innermost
    )
    cache, package = frame.cache, "" if frame is innermost else package_of(innermost.cache.filename)
    line, span = cache.decoded.line(frame.position), cache.decoded.span(frame.position)
    return Blame(cache.filename, line, cache.name, span, package)


def unusual_array(value: Instance) -> Reason:
    """Why an array or a NumPy scalar is an opaque object to the tracer."""
    if value.source is None or value.cls.__module__ != "numpy" or value.cls is np.matrix:
        return reasons.ARRAY_KIND.of(f"an array of the class {describe(value.cls)}")
    real = value.source.value
    if real.dtype.names is not None:
        return reasons.RECORDS
    if not real.flags.aligned:
        return reasons.ARRAY_KIND.of("an array that is not aligned")
    return reasons.ARRAY_KIND.of(f"an array of dtype {real.dtype}")


def library_call(function: Value, inner: Reason) -> Reason:
    """What stopped the trace inside NumPy or the standard library means little to its caller."""
    name = describe(function)
    if name.startswith(_CALLING_BACK):
        return reasons.CALLBACK
    return inner if inner.of("") in _OF_THE_CALLER else reasons.CALL.of(name)
