"""The state that is older than the call being traced: as it was, and what the call did to it."""

from __future__ import annotations

import itertools
import types
from collections.abc import Iterable
from typing import Any

from .._cfast.machine.guards import instance_dict
from .._missing import MISSING
from ..nn.layer import Layer
from ..nn.parameter import Parameter
from .kinds import (
    BUFFERS,
    CONSTANTS,
    SEQUENCES,
    fingerprint,
    global_generators,
    has_fingerprint,
    has_state,
    is_generator,
)
from .state import Holder, Snapshot, changed_keys

_BYTES_TO_HASH = 256 << 20  # in one trace, since a whole data set may be within reach
_MAX_DEPTH = 8


class Outside(Snapshot):
    """It also has a hash of each array, set and random generator, which are no holders."""

    def __init__(self) -> None:
        self.hashes: dict[int, int] = {}
        self._budget = _BYTES_TO_HASH
        super().__init__(global_generators())

    def extend(self, roots: Iterable[Any]) -> None:
        known = len(self.objects)
        super().extend(roots)
        for value in itertools.islice(reversed(self.objects.values()), len(self.objects) - known):
            is_wanted = has_fingerprint(value) and (self._budget > 0 or is_generator(value))
            if is_wanted and (contents := fingerprint(value)) is not None:
                self._budget -= getattr(value, "nbytes", 0)
                self.hashes[id(value)] = hash(contents)

    def has_changed(self, value: Any) -> bool:
        """Whether the call has changed something that has a fingerprint."""
        return id(value) in self.hashes and self.hashes[id(value)] != hash(fingerprint(value))

    def has_drawn(self) -> bool:
        return any(self.has_changed(x) for x in self.objects.values() if is_generator(x))

    def changes(self, holder: Holder) -> dict[Any, tuple[Any, Any]]:
        """The old and the new value under each key where they differ in more than identity."""
        if (found := self.holders.get(holder.key)) is None:
            return {}
        old, new = found[1], holder.read()
        pairs = {k: (old.get(k, MISSING), new.get(k, MISSING)) for k in changed_keys(old, new)}
        return {key: pair for key, pair in pairs.items() if not self._is_like(*pair)}

    def _is_like(self, old: Any, new: Any, depth: int = 0) -> bool:
        if old is new:
            return True
        if isinstance(new, Layer | Parameter):  # one that the function makes is made only once
            return old is MISSING or (type(old) is type(new) and id(new) not in self.objects)
        if type(old) is not type(new) or depth > _MAX_DEPTH:
            return False
        if isinstance(new, CONSTANTS):
            return repr(old) == repr(new)
        if isinstance(new, (set, *BUFFERS)):
            return (contents := fingerprint(new)) is not None and contents == fingerprint(old)
        if isinstance(new, types.FunctionType | types.MethodType):
            return old.__code__ is new.__code__ and id(new) not in self.objects
        if isinstance(new, tuple):
            a, b = dict(enumerate(old)), dict(enumerate(new))
        elif isinstance(new, (dict, *SEQUENCES)):
            a, b = self.contents(old), Holder(new).read()
        elif has_state(new) and (attributes := instance_dict(new)) is not None:
            a, b = self.contents(instance_dict(old)), attributes
        else:
            return False
        return a.keys() == b.keys() and all(self._is_like(a[k], b[k], depth + 1) for k in a)
