"""The bodies of `try` statements, whose handlers are not there when the program runs."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

from ..program.errors import refusal, user_place
from .trace import current_trace

Kinds = Callable[[], Any]  # gives the classes of exception

_STAND_INS = re.compile(r"\b(Number|Placeholder|TracedArray|Items|Sequence)\b")
_FROM_SIZES = (ValueError, IndexError, ZeroDivisionError)


class catching:
    """Surrounds the body. `recovered` are the classes whose handlers do not end by raising."""

    def __init__(self, caught: Kinds, recovered: Kinds) -> None:
        self.trace, self.caught, self.recovered = current_trace(), caught, recovered

    def __enter__(self) -> None:
        if trace := self.trace:
            self.free_uses, self.place = trace.free_uses, user_place()
            trace.handlers.append(self.caught)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not (trace := self.trace):
            return
        trace.handlers.remove(self.caught)
        if isinstance(error, TypeError | AttributeError) and _STAND_INS.search(str(error)):
            if isinstance(error, self.recovered()):
                reason = f"`except` would catch an error that only tracing causes ({error}):"
                raise refusal(reason, "Keep traced sizes and numbers out of that call", self.place)
        elif (
            trace.has_free_sizes
            and trace.free_uses > self.free_uses
            and any(issubclass(kind, self.recovered()) for kind in _FROM_SIZES)
        ):
            reason = "whether `except` catches an error here may depend on a size that is free:"
            raise refusal(reason, "Test the size with `if`, or fix it in the spec", self.place)


class suppress(contextlib.suppress):
    """Stands in for `contextlib.suppress`."""

    def __init__(self, *kinds: type[BaseException]) -> None:
        super().__init__(*kinds)
        self._body = catching(lambda: kinds, lambda: kinds)

    def __enter__(self) -> None:
        self._body.__enter__()

    def __exit__(self, *details: Any) -> bool:
        self._body.__exit__(*details)
        return super().__exit__(*details)
