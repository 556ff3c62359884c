"""The table of primitives: each has a rule in `rules/`, or a reason why it has none.

A rule takes the recorder `g`, which makes nodes when it is called, and the placeholder of the first
output. Then come the primitive's own arguments. It gives the name of each output, or a tensor if it
is written in other primitives.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

RULES: dict[str, Callable[..., Any]] = {}
_REFUSED: dict[str, str] = {}


def rule(names: str) -> Callable[[Any], Any]:
    def enter(function: Any) -> Any:
        for name in names.split():
            assert name not in RULES, f"{name} has two rules"
            RULES[name] = function
        return function

    return enter


def refuse(names: str, reason: str) -> None:
    _REFUSED.update(dict.fromkeys(names.split(), reason))


def reason_against(name: str) -> str | None:
    """For a primitive without a rule. None means that nobody has decided."""
    is_backward = name.endswith(("_gradient", "_gradients", "_grad"))
    return "only a backward pass needs it" if is_backward else _REFUSED.get(name)
